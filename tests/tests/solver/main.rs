//! The Poisson solver, through its public API, on every executor.

mod convergence;
mod gaps;
mod inputs;
mod properties;
mod small_lanes;
mod user_cases;

use lanegrid::Device;
use lanegrid::poisson::{LaneReport, Status};
use lanegrid_tests::problem::{Batch, Problem};
use ndarray::{Array2, ArrayView2, Axis};

const TOLERANCE: f64 = 1e-8;

/// Solves one lane with the default options.
fn solve(device: &Device, problem: &Problem) -> (Array2<f64>, LaneReport) {
    let (x, report) = Batch::of([problem]).solve(device).expect("the problem is valid");
    (x.index_axis_move(Axis(0), 0), report.lanes()[0])
}

/// Holds a lane's reported residual to that of the CSR matrix.
#[track_caller]
fn assert_true_residual(problem: &Problem, x: ArrayView2<f64>, report: LaneReport) {
    let (residual, rounding) = problem.residual(x);
    let gap = (report.residual - residual).abs();
    assert!(gap <= rounding + 1e-12 * residual, "{report:?}, but CSR gives {residual:e}");
}

/// Solves one lane, which must converge by the CSR matrix's account too.
#[track_caller]
fn solve_converged(device: &Device, problem: &Problem) -> (Array2<f64>, LaneReport) {
    let (x, report) = solve(device, problem);
    assert!(
        report.status == Status::Converged && report.residual <= TOLERANCE,
        "{report:?} on {device:?}"
    );
    assert_true_residual(problem, x.view(), report);
    (x, report)
}

/// Every value is within `tolerance` times the largest expected one.
#[track_caller]
fn assert_close(found: ArrayView2<f64>, expected: ArrayView2<f64>, tolerance: f64) {
    let allowed = tolerance * expected.fold(0.0, |peak: f64, value| peak.max(value.abs()));
    assert_eq!(found.dim(), expected.dim());
    for (cell, &value) in found.indexed_iter() {
        assert!(
            (value - expected[cell]).abs() <= allowed,
            "{value} at {cell:?}, not {}",
            expected[cell]
        );
    }
}
