//! Six kinds of three-dimensional medium.

use crate::families::smooth_noise;
use lanegrid::poisson::{Boundary, Direction, Equation, Medium, Side};
use ndarray::Array3;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// The names that [`conductivity`] takes.
pub const VOLUMES: [&str; 6] =
    ["uniform3", "bubbles3", "lognormal3", "porous3", "layered3", "checker3"];

/// The cell conductivities of one member of a family.
pub fn conductivity(family: &str, shape: [usize; 3], seed: u64) -> Array3<f64> {
    let rng = &mut SmallRng::seed_from_u64(seed);
    match family {
        "uniform3" | "layered3" => Array3::ones(shape),
        "bubbles3" => bubbles(shape, rng),
        "lognormal3" => smooth_noise(shape, 3.0, rng).mapv(|g| 10_f64.powf(g.clamp(-3.0, 3.0))),
        // 30% of a normal distribution lies below −0.524.
        "porous3" => smooth_noise(shape, 1.5, rng).mapv(|g| f64::from(g < -0.524)),
        "checker3" => {
            Array3::from_shape_fn(shape, |(z, y, x)| [1e2, 1e-2][(z / 13 + y / 13 + x / 13) % 2])
        }
        _ => panic!("{family} is none of {VOLUMES:?}"),
    }
}

/// A family's cells and walls around a medium.
pub fn equation<'a>(family: &str, medium: Medium<'a>) -> Equation<'a> {
    let wall = || Boundary::value(0.0);
    match family {
        "bubbles3" => Equation::new(medium),
        "lognormal3" | "porous3" => {
            Equation::new(medium).side(Side::West, wall()).side(Side::East, wall())
        }
        "layered3" => Equation::new(medium.cell_size(Direction::Z, 0.1)).all_sides(wall()),
        _ => Equation::new(medium).all_sides(wall()),
    }
}

fn bubbles(shape: [usize; 3], rng: &mut SmallRng) -> Array3<f64> {
    let (mut k, shortest) = (Array3::ones(shape), shape.into_iter().min().unwrap_or(0) as f64);
    for _ in 0..40 {
        let centre = shape.map(|extent| rng.random::<f64>() * extent as f64);
        let radius = rng.random_range(0.03..0.12) * shortest;
        for ((z, y, x), k) in k.indexed_iter_mut() {
            let squares =
                [z, y, x].into_iter().zip(centre).map(|(at, centre)| (at as f64 - centre).powi(2));
            if squares.sum::<f64>() < radius * radius {
                *k = 1000.0;
            }
        }
    }
    k
}
