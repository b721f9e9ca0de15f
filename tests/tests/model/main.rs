//! Equations on media, in two and three dimensions, through the public API on every executor.

mod accuracy;
mod convergence;
mod fuzz;
mod gaps;
mod inputs;
#[cfg(feature = "cuda")]
mod interop;
mod properties;
mod reuse;
mod slices;

use lanegrid::poisson::{Equation, LaneReport, Model};
use lanegrid::{Device, Field};
use ndarray::ArrayD;

/// Solves one lane of `shape`, which must converge.
#[track_caller]
fn solve<'f>(
    device: &Device,
    equation: &Equation,
    f: impl Into<Field<'f>>,
    shape: &[usize],
) -> (ArrayD<f64>, LaneReport) {
    let mut u = ArrayD::from_elem(shape, f64::NAN);
    let mut model = Model::builder(equation).tolerance(1e-10).build(device).unwrap();
    let report = model.solve(f, &mut u).unwrap();
    assert!(report.converged(), "{report:?} on {device:?}");
    (u, report.lanes()[0])
}

/// Every value is within `tolerance` of the expected one.
#[track_caller]
fn assert_near<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let (found, expected): (Vec<_>, Vec<_>) =
        (found.into_iter().collect(), expected.into_iter().collect());
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "{found} at {index}, not {expected}");
    }
}
