//! Mostly masked planes, whose steps pass over the gaps.

use crate::solve_converged;
use lanegrid::Result;
use lanegrid::poisson::{Run, Solver};
use lanegrid_tests::devices;
use lanegrid_tests::families::with_noise;
use lanegrid_tests::problem::{Batch, Problem};
use ndarray::{Array2, Axis};

const SHAPE: (usize, usize) = (130, 171);

/// A slanting channel from the west side, and an island that floats.
fn channel() -> Problem {
    let is_open = |(y, x): (usize, usize)| y.abs_diff(x / 3) < 7 || (y > 120 && x > 160);
    let k = Array2::from_shape_fn(SHAPE, |cell| f64::from(is_open(cell)) * (1 + cell.1 % 5) as f64);
    with_noise(Problem::medium(&k, 1.0).with_wall(1, 0.0, |_| 2.0), 0)
}

fn skips_gaps(solver: &Solver) -> bool {
    format!("{solver:?}").contains("skips_gaps: true")
}

/// Among enough open lanes, nothing is passed over.
#[test]
fn passing_over_gaps_changes_no_bit() -> Result<()> {
    let open = with_noise(Problem::open_box(SHAPE.0, SHAPE.1).with_unit_drop(), 0);
    // An `f32` cycle stalls on this one.
    let mut barely_anchored = channel();
    barely_anchored.sink *= 1e-13;
    let masked = [channel(), barely_anchored];
    let crowd = Batch::of(masked.iter().chain([&open; 12]));
    let solver = Solver::builder(&crowd.operator()).build(&lanegrid::Device::cpu())?;
    assert!(!skips_gaps(&solver));
    let (expected_x, expected) = crowd.solve_with(solver)?;

    let pair = Batch::of(&masked);
    for device in devices() {
        let solver = Solver::builder(&pair.operator()).build(device)?;
        assert!(skips_gaps(&solver));
        let (x, report) = pair.solve_with(solver)?;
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
    let (problem, other) = (channel(), with_noise(channel(), 1));
    let (one, sources) = (Batch::of([&problem]), Batch::of([&problem, &other]).b);
    for device in devices() {
        let mut solver = Solver::builder(&one.operator()).build(device)?;
        let alone = [&problem, &other].map(|lane| solve_converged(device, lane).0);
        for run in [Run::new(), Run::new().warm_start()] {
            let mut x = sources.mapv(|_| 1e30);
            assert!(solver.solve_with(&sources, &mut x, run)?.converged());
            assert!(x.axis_iter(Axis(0)).zip(&alone).all(|(x, alone)| x == alone), "on {device:?}");
        }
    }
    Ok(())
}
