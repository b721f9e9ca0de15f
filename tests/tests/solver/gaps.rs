//! Mostly masked planes, whose steps pass over the gaps.

use crate::{assert_true_residual, solve_converged};
use lanegrid::Result;
use lanegrid::poisson::{Run, Solver};
use lanegrid_tests::families::with_noise;
use lanegrid_tests::problem::{Batch, Problem};
use lanegrid_tests::{another, devices};
use ndarray::{Array2, Axis};

const SHAPE: (usize, usize) = (130, 171);

/// A slanting channel from the west side, and an island that floats. Every other stretch of it
/// conducts better by `contrast`.
fn channel(contrast: f64) -> Problem {
    let is_open = |(y, x): (usize, usize)| y.abs_diff(x / 3) < 7 || (y > 120 && x > 160);
    let k = |cell: (usize, usize)| f64::from(is_open(cell)) * [1.0, contrast][cell.1 / 11 % 2];
    Problem::medium(&Array2::from_shape_fn(SHAPE, k), 1.0).with_wall(1, 1.0, |_| 2.0)
}

fn skips_gaps(solver: &Solver) -> bool {
    format!("{solver:?}").contains("skips_gaps: true")
}

/// Among enough open lanes, nothing is passed over.
#[test]
fn passing_over_gaps_changes_no_bit() -> Result<()> {
    let open = with_noise(Problem::open_box(SHAPE.0, SHAPE.1).with_unit_drop(), 0);
    // An `f32` cycle stalls on the second.
    let masked = [with_noise(channel(5.0), 0), channel(1e16)];
    let crowd = Batch::of(masked.iter().chain([&open; 12]));
    let solver = Solver::builder(&crowd.operator()).build(&lanegrid::Device::cpu())?;
    assert!(!skips_gaps(&solver));
    let (expected_x, expected) = crowd.solve_with(solver)?;
    assert!(expected.converged(), "{expected:?}");

    let pair = Batch::of(&masked);
    for device in devices() {
        let device = &another(device);
        let mut solver = Solver::builder(&pair.operator()).build(device)?;
        let (mut x, before) = (pair.b.clone(), device.memory_in_use());
        let report = solver.solve(&pair.b, &mut x)?;
        let has_retried = device.memory_in_use() > before + 3 * size_of::<f64>() * x.len();
        assert!(skips_gaps(&solver) && has_retried, "on {device:?}");
        assert_eq!(report.lanes(), &expected.lanes()[..2], "on {device:?}");
        assert!(
            x.iter().zip(&expected_x).all(|(a, b)| a.to_bits() == b.to_bits()),
            "on {device:?}"
        );
    }
    Ok(())
}

#[test]
fn lanes_that_share_gaps_start_cold_or_from_any_guess() -> Result<()> {
    let (problem, other) = (with_noise(channel(5.0), 0), with_noise(channel(5.0), 1));
    let (one, sources) = (Batch::of([&problem]), Batch::of([&problem, &other]).b);
    for device in devices() {
        let mut solver = Solver::builder(&one.operator()).build(device)?;
        assert!(skips_gaps(&solver));
        let alone = [&problem, &other].map(|lane| solve_converged(device, lane));
        let mut x = sources.clone();
        for run in [Run::new(), Run::new().warm_start()] {
            x.fill(1e30);
            assert!(solver.solve_with(&sources, &mut x, run)?.converged());
            assert!(x.outer_iter().zip(&alone).all(|(x, alone)| x == alone.0), "on {device:?}");
        }

        // A good guess, whatever it holds where there is no unknown.
        x.zip_mut_with(&one.mask, |x, &is_open| *x *= if is_open { 1.000_001 } else { f64::NAN });
        let report = solver.solve_with(&sources, &mut x, Run::new().warm_start())?;
        assert!(report.converged());
        for (lane, given) in [&problem, &other].into_iter().enumerate() {
            let warm = report.lanes()[lane];
            assert!((1..alone[lane].1.iterations).contains(&warm.iterations), "{warm:?}");
            assert_true_residual(given, x.index_axis(Axis(0), lane), warm);
        }
    }
    Ok(())
}
