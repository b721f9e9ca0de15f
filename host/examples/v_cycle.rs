//! Composes a V-cycle from `lanegrid::levels`, and solves for the heat in three plates with it.
//!
//! Each plate has its own size and a round, insulated hole. Its rim is held at zero. The
//! lengths halve evenly several times: odd ones slow a plain 2×2 cycle down.

use lanegrid::levels::{Coefficients, Colour, Level, Vector};
use lanegrid::ndarray::Array2;
use lanegrid::{Device, Result};
use std::process::ExitCode;

const SWEEPS: usize = 2;
const COARSEST_UNKNOWNS: usize = 4;
const COARSEST_SWEEPS: u32 = 4;
const MAX_CYCLES: usize = 10;
/// The vectors are `f32`, so `‖r‖ / ‖b‖` cannot fall much further on these grids.
const TOLERANCE: f32 = 1e-4;

/// Improves `x` on the first level, with all the others below it.
fn v_cycle(levels: &mut [Level]) -> Result<()> {
    let (fine, below) = match levels {
        [] => return Ok(()),
        [coarsest] => return coarsest.solve_coarsest(COARSEST_SWEEPS),
        [fine, below @ ..] => (fine, below),
    };
    smooth(fine, [Colour::Red, Colour::Black])?;
    fine.residual()?;
    fine.restrict_to(&mut below[0])?;
    below[0].zero()?;
    v_cycle(below)?;
    fine.prolong_from(&below[0])?;
    // The reverse order makes the cycle symmetric, as a preconditioner for CG must be.
    smooth(fine, [Colour::Black, Colour::Red])
}

fn smooth(level: &mut Level, order: [Colour; 2]) -> Result<()> {
    (0..SWEEPS).flat_map(|_| order).try_for_each(|colour| level.half_sweep(colour))
}

struct Plate {
    mask: Array2<bool>,
    faces: [Array2<f32>; 4],
    diagonal: Array2<f32>,
}

impl Plate {
    fn new(shape: (usize, usize), radius: f32) -> Self {
        let mask = Array2::from_shape_fn(shape, |(y, x)| {
            (y as f32 - 0.5 * shape.0 as f32).hypot(x as f32 - 0.4 * shape.1 as f32) > radius
        });
        let mut diagonal = Array2::zeros(shape);
        let faces = [(0, 1), (0, -1), (1, 0), (-1, 0)].map(|(dy, dx)| {
            Array2::from_shape_fn(shape, |(y, x)| {
                let (face, to_rim) =
                    match mask.get((y.wrapping_add_signed(dy), x.wrapping_add_signed(dx))) {
                        Some(&open) => (f32::from(open), 0.0),
                        // The rim is half a cell away, which doubles the conductance.
                        None => (0.0, 2.0),
                    };
                diagonal[(y, x)] += face + to_rim;
                face
            })
        });
        Self { mask, faces, diagonal }
    }

    fn coefficients(&self) -> Coefficients<'_> {
        let [ae, aw, an, as_] = self.faces.each_ref().map(|face| face.view());
        Coefficients { ae, aw, an, as_, ap: self.diagonal.view() }
    }
}

fn norms(level: &Level, vector: Vector) -> Result<Vec<f32>> {
    Ok(level.download(vector)?.iter().map(|lane| lane.pow2().sum().sqrt()).collect())
}

fn main() -> Result<ExitCode> {
    let device = Device::auto();
    let plates = [Plate::new((64, 64), 8.0), Plate::new((48, 96), 12.0), Plate::new((64, 32), 6.0)];
    let lanes = plates.each_ref().map(|plate| (plate.mask.view(), plate.coefficients()));

    let mut levels = vec![Level::with_own_masks(&device, &lanes)?];
    while let Some(level) = levels.last().filter(|level| level.most_unknowns() > COARSEST_UNKNOWNS)
    {
        levels.push(level.coarsen()?);
    }
    println!("{} lanes and {} levels on {}", plates.len(), levels.len(), device.description());

    let heating: Vec<_> = levels[0].shapes().map(Array2::ones).collect();
    levels[0].upload(Vector::B, &heating)?;
    let initial = norms(&levels[0], Vector::B)?;
    for cycle in 1..=MAX_CYCLES {
        v_cycle(&mut levels)?;
        levels[0].residual()?;
        let residuals = norms(&levels[0], Vector::R)?;
        let relative: Vec<f32> = residuals.iter().zip(&initial).map(|(r, b)| r / b).collect();
        let columns: Vec<String> = relative.iter().map(|value| format!("{value:9.1e}")).collect();
        println!("cycle {cycle:2}: |r|/|b| = {}", columns.concat());
        if relative.iter().all(|&value| value <= TOLERANCE) {
            return Ok(ExitCode::SUCCESS);
        }
    }
    eprintln!("not every lane reached {TOLERANCE:e} in {MAX_CYCLES} cycles");
    Ok(ExitCode::FAILURE)
}
