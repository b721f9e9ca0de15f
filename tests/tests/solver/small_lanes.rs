//! Planes that one block solves, whose levels may be far from regular.

use crate::solve_converged;
use lanegrid::poisson::{Run, Solver};
use lanegrid::{Device, Result};
use lanegrid_tests::devices;
use lanegrid_tests::families::{generate, with_noise};
use lanegrid_tests::problem::{Batch, Problem};
use ndarray::{Array2, Axis};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// The nodes on each coarse level, as a solver's debugging text gives them.
fn levels(problem: &Problem) -> Result<Vec<usize>> {
    let solver = Solver::builder(&Batch::of([problem]).operator()).build(&Device::cpu())?;
    let text = format!("{solver:?}");
    let list = text.split_once("coarse_nodes: [").and_then(|(_, rest)| rest.split_once(']'));
    Ok(list.expect("it lists them").0.split(", ").flat_map(str::parse).collect())
}

/// Noise from cell to cell, strong anisotropy, one row of cells, and a uniform medium.
fn irregular_lanes(shape: (usize, usize)) -> [Problem; 4] {
    let rng = &mut SmallRng::seed_from_u64(0);
    let noise = Array2::from_shape_simple_fn(shape, || 1e4_f64.powf(rng.random()));
    let row = Array2::from_shape_fn(shape, |(y, _)| f64::from(y == 0));
    let [noise, row] = [noise, row].map(|k| with_noise(Problem::medium(&k, 1.0), 0));
    [noise, generate("anisotropic", shape, 0), row, generate("uniform", shape, 0)]
}

#[test]
fn those_lanes_have_many_levels_and_levels_of_several_tiles() -> Result<()> {
    let [noise, anisotropic, ..] = irregular_lanes((64, 64));
    let (deep, large) = (levels(&anisotropic)?, levels(&noise)?);
    assert!(deep.len() > 4 && large[0] > 1024, "{deep:?} and {large:?}");
    Ok(())
}

#[test]
fn a_small_lane_has_the_same_bits_alone_in_a_batch_and_step_by_step() -> Result<()> {
    for shape in [(64, 64), (17, 23), (3, 1021)] {
        let lanes = irregular_lanes(shape);
        let alone = lanes.each_ref().map(|lane| solve_converged(&Device::cpu(), lane));
        let batch = Batch::of(&lanes);
        for device in devices() {
            let (mut solver, mut x) =
                (Solver::builder(&batch.operator()).build(device)?, batch.b.clone());
            for run in [Run::new(), Run::new().history()] {
                let report = solver.solve_with(&batch.b, &mut x, run)?;
                for (lane, (expected_x, expected)) in alone.iter().enumerate() {
                    assert_eq!(&report.lanes()[lane], expected, "{shape:?} on {device:?}");
                    assert!(x.index_axis(Axis(0), lane) == expected_x, "{shape:?} on {device:?}");
                }
            }
        }
    }
    Ok(())
}
