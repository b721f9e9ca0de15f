//! Eight kinds of medium, from easy to those on which a fixed 2 × 2 coarsening fails.

use crate::problem::Problem;
use ndarray::{Array, Array2, Axis, IntoDimension, s};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

/// The names that [`generate`] takes.
pub const FAMILIES: [&str; 8] =
    ["uniform", "cylinders", "bubbles", "lognormal", "porous", "maze", "anisotropic", "checker"];

const ALL_SIDES: &[usize] = &[0, 1, 2, 3];
const EAST_AND_WEST: &[usize] = &[0, 1];
const EAST: &[usize] = &[0];

/// One problem of a family, with `f32` values as coefficients and compatible white noise as `b`.
pub fn generate(family: &str, shape: (usize, usize), seed: u64) -> Problem {
    let rng = &mut SmallRng::seed_from_u64(seed);
    let (k, walls) = match family {
        "uniform" | "anisotropic" => (Array2::ones(shape), ALL_SIDES),
        "cylinders" => (cylinders(shape, rng), EAST),
        "bubbles" => (bubbles(shape, rng), &[][..]),
        "lognormal" => {
            (smooth_noise(shape, 4.0, rng).mapv(|g| 10_f64.powf(g.clamp(-3.0, 3.0))), EAST_AND_WEST)
        }
        // 65% of a normal distribution lies below 0.385.
        "porous" => (smooth_noise(shape, 1.5, rng).mapv(|g| f64::from(g < 0.385)), EAST_AND_WEST),
        "maze" => (maze(shape, rng), EAST),
        "checker" => {
            (Array2::from_shape_fn(shape, |(y, x)| [1e2, 1e-2][(y / 13 + x / 13) % 2]), ALL_SIDES)
        }
        _ => panic!("{family} is none of {FAMILIES:?}"),
    };
    let y_scale = if family == "anisotropic" { 0.01 } else { 1.0 };
    let mut problem = Problem::medium(&k, y_scale);
    for &face in walls {
        problem = problem
            .with_wall(face, 0.0, |cell| k[cell] * if face < 2 { 2.0 } else { 2.0 * y_scale });
    }
    for array in problem.faces.iter_mut().chain([&mut problem.sink]) {
        array.mapv_inplace(|value| f64::from(value as f32));
    }
    with_noise(problem, seed)
}

/// The problem with compatible white noise as `b`.
pub fn with_noise(mut problem: Problem, seed: u64) -> Problem {
    let rng = &mut SmallRng::seed_from_u64(!seed);
    problem.b = problem.mask.mapv(|open| f64::from(open) * rng.random_range(-1.0..1.0));
    problem.made_compatible()
}

/// Noise of unit variance, smoothed by a periodic Gaussian of `sigma` cells.
pub fn smooth_noise<S: IntoDimension>(
    shape: S,
    sigma: f64,
    rng: &mut SmallRng,
) -> Array<f64, S::Dim> {
    let mut field =
        Array::from_shape_simple_fn(shape.into_dimension(), || rng.random_range(-1.0..1.0));
    let reach = (3.0 * sigma) as usize;
    let weight = |k: usize| (-0.5 * ((k as f64 - reach as f64) / sigma).powi(2)).exp();
    let weights: Vec<f64> = (0..=2 * reach).map(weight).collect();
    for axis in (0..field.ndim()).map(Axis) {
        for mut line in field.lanes_mut(axis) {
            let wrapped: Vec<f64> =
                line.iter().copied().cycle().take(line.len() + 2 * reach).collect();
            for (value, window) in line.iter_mut().zip(wrapped.windows(weights.len())) {
                *value = window.iter().zip(&weights).map(|(value, weight)| value * weight).sum();
            }
        }
    }
    (&field - field.mean().unwrap_or(0.0)) / field.std(0.0).max(f64::MIN_POSITIVE)
}

/// Paints a disc whose centre and radius are shares of the grid and of its shorter side.
fn paint_disc(k: &mut Array2<f64>, centre: (f64, f64), radius: f64, value: f64) {
    let (ny, nx) = (k.nrows() as f64, k.ncols() as f64);
    let (cy, cx, radius) = (centre.0 * ny, centre.1 * nx, radius * ny.min(nx));
    let span = |centre: f64, end: f64| {
        (centre - radius) as usize..(centre + radius + 1.0).min(end) as usize
    };
    for y in span(cy, ny) {
        for x in span(cx, nx) {
            if (y as f64 + 0.5 - cy).hypot(x as f64 + 0.5 - cx) < radius {
                k[(y, x)] = value;
            }
        }
    }
}

fn cylinders(shape: (usize, usize), rng: &mut SmallRng) -> Array2<f64> {
    let mut k = Array2::ones(shape);
    for index in 0..16 {
        let [row, column] =
            [index / 4, index % 4].map(|k| f64::from(k) + rng.random_range(-0.1..0.1));
        paint_disc(
            &mut k,
            ((row + 0.5) / 4.0, (column + 0.8) / 5.0),
            rng.random_range(0.045..0.075),
            0.0,
        );
    }
    k
}

fn bubbles(shape: (usize, usize), rng: &mut SmallRng) -> Array2<f64> {
    let mut k = Array2::ones(shape);
    for _ in 0..40 {
        paint_disc(&mut k, rng.random(), rng.random_range(0.015..0.06), 1000.0);
    }
    k
}

/// Rooms of 6 × 6 cells, joined into a random tree by Kruskal's rule.
fn maze((ny, nx): (usize, usize), rng: &mut SmallRng) -> Array2<f64> {
    let (rows, columns) = (ny.div_ceil(7), nx.div_ceil(7));
    let mut k =
        Array2::from_shape_fn((7 * rows, 7 * columns), |(y, x)| f64::from(y % 7 > 0 && x % 7 > 0));
    let rooms = || 0..rows * columns;
    let to_west = rooms().filter(|room| room % columns > 0).map(|room| (room, room - 1));
    let mut doors: Vec<_> =
        to_west.chain(rooms().skip(columns).map(|room| (room, room - columns))).collect();
    doors.shuffle(rng);
    let mut groups: Vec<usize> = rooms().collect();
    for (room, other) in doors {
        let [a, b] = [room, other].map(|mut room| {
            while groups[room] != room {
                groups[room] = groups[groups[room]];
                room = groups[room];
            }
            room
        });
        if a != b {
            groups[a] = b;
            let (y, x) = (room / columns * 7, room % columns * 7);
            let door = if other + columns == room {
                s![y..=y, x + 1..x + 7]
            } else {
                s![y + 1..y + 7, x..=x]
            };
            k.slice_mut(door).fill(1.0);
        }
    }
    k.slice(s![7 * rows - ny.., 7 * columns - nx..]).to_owned()
}
