//! Effective conductivity, with a bound on its error.
//!
//! A small `‖r‖ / ‖b‖` says little about the flux `Q`: a good conductor at the inlet makes `b`
//! as large as it likes while a poor one further on sets `Q`. So the answer is bracketed instead.
//! For any potential `u` with residual `r`, and the exact one `u*`:
//!
//! - the dissipation of `u` is at least `Q`, since `u*` minimises it;
//! - `Q = outflow(u) + Σ (1 − u*) r ≥ outflow(u) + Σ min(r, 0)`, since `0 ≤ u* ≤ 1`.
//!
//! Each pass solves `A e = r` and adds `e` to `u`, until the two bounds meet.

mod passes;
mod path;

use super::{Boundary, Direction, Equation, LaneReport, Medium, Model, slices};
use crate::{Device, Error, Result};
use ndarray::ArrayD;
use std::ops::Range;
use std::time::Duration;

/// The effective conductivity of one lane.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeffLane {
    /// The effective conductivity, or NaN if the lane's input is not finite. It errs upwards.
    pub keff: f64,
    /// A bound on the relative error of `keff`. It is infinite if nothing is known.
    pub error_bound: f64,
    /// The iterations of all passes, and the final residual. The status is
    /// [`Converged`](super::Status::Converged) if both that residual and `error_bound` meet the tolerance.
    pub report: LaneReport,
}

/// What [`keff`] found.
#[derive(Clone, Debug)]
#[must_use = "a lane may not have converged"]
#[non_exhaustive]
pub struct KeffReport {
    /// One entry for each lane.
    pub lanes: Vec<KeffLane>,
    /// The time from coefficients on the device to a ready solver.
    pub setup_time: Duration,
    /// The time from there to the answers, over all passes.
    pub solve_time: Duration,
}

/// The effective conductivity of each lane of `medium`, to the relative `tolerance`.
///
/// The potential is 1 on the low-index side along `direction` and 0 on the opposite one, and
/// nothing flows through the others. Then `keff = Q L / S`, with `Q` the flux, `L` the length
/// and `S` the cross-section, solid included. It is exactly 0 if no path joins the two sides.
///
/// A batch of host arrays that would not fit the device goes through it in slices.
///
/// ```
/// use lanegrid::poisson::{Direction, Medium, keff};
/// use lanegrid::{Device, ndarray::array};
///
/// let layers = array![[1.0, 3.0], [1.0, 3.0]];
/// let medium = Medium::new([2, 2]).conductivity(&layers);
/// let report = keff(&Device::cpu(), &medium, Direction::X, 1e-8)?;
/// assert!((report.lanes[0].keff - 1.5).abs() < 1e-8);
/// # Ok::<(), lanegrid::Error>(())
/// ```
///
/// # Errors
/// Those of building a [`Model`], and [`Error::Argument`] unless `tolerance` is positive and finite.
pub fn keff(
    device: &Device,
    medium: &Medium<'_>,
    direction: Direction,
    tolerance: f64,
) -> Result<KeffReport> {
    keff_with_potentials(device, medium, direction, tolerance, 0).map(|(report, _)| report)
}

/// [`keff`], and the potentials of up to `kept` lanes from the first on. They are 0 in solid cells
/// and sealed pockets, and throughout a lane that no path crosses.
pub fn keff_with_potentials(
    device: &Device,
    medium: &Medium<'_>,
    direction: Direction,
    tolerance: f64,
    kept: usize,
) -> Result<(KeffReport, Vec<ArrayD<f64>>)> {
    if !(tolerance > 0.0 && tolerance.is_finite()) {
        return Err(Error::argument("tolerance", tolerance, "a positive number"));
    }
    let closed = Equation::new(medium.clone());
    let (shape, lanes) = closed.extent()?;
    shape.expect_axis("the flow", direction as usize)?;
    let [inlet, outlet] = direction.sides();
    let equation = closed.side(inlet, Boundary::value(1.0)).side(outlet, Boundary::value(0.0));
    let solve = |device: &Device, equation: &Equation<'_>, kept| {
        passes::run(&Model::builder(equation).network(device)?, inlet, tolerance, kept)
    };
    if !equation.is_on_host() {
        return solve(device, &equation, kept);
    }
    let slice = |device: &Device, lanes: Range<usize>, _: &mut ()| {
        solve(device, &equation.lanes(shape, lanes.clone()), kept.saturating_sub(lanes.start))
    };
    let slices = slices::deal(device, shape, (0..lanes, ()), |(), _| ((), ()), slice)?;
    let (slices, potentials): (Vec<_>, Vec<_>) = slices.into_iter().unzip();
    let report = KeffReport {
        setup_time: slices.iter().map(|slice| slice.setup_time).sum(),
        solve_time: slices.iter().map(|slice| slice.solve_time).sum(),
        lanes: slices.into_iter().flat_map(|slice| slice.lanes).collect(),
    };
    Ok((report, potentials.into_iter().flatten().collect()))
}
