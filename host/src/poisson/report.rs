//! What became of each lane.

use lanegrid_kernels::multigrid::krylov::Lane;
use std::fmt;

/// How a lane's solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The true residual meets the tolerance.
    Converged,
    /// On a floating component `b` does not sum to zero, by more than the tolerance. `x` is the
    /// converged least-squares answer.
    Incompatible,
    /// The iteration limit, rounding or a cancellation stopped the lane. `x` is the iterate of
    /// least residual.
    NotConverged,
    /// The lane's input holds a NaN or an infinity. `x` is NaN, except in masked cells.
    NonFinite,
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Converged => "converged",
            Self::Incompatible => "incompatible",
            Self::NotConverged => "not_converged",
            Self::NonFinite => "non_finite",
        })
    }
}

/// The outcome of one lane.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LaneReport {
    /// How it ended.
    pub status: Status,
    /// Multigrid cycles on the finest level.
    pub iterations: u32,
    /// The true `‖b − Ax‖₂ / ‖b‖₂` of the returned `x`, in `f64`; 0 if `b` is zero.
    pub residual: f64,
    /// Connected components without any sink. `x` has zero mean on each.
    pub floating_components: usize,
    /// The norm of the means taken off `b` on those components, over `‖b‖₂`.
    /// [`Solver::removed_source`](super::Solver::removed_source) has the means themselves.
    pub removed: f64,
}

impl LaneReport {
    pub(super) fn new(lane: &Lane, floating_components: usize) -> Self {
        let status =
            match (lane.non_finite != 0, lane.residual <= lane.goal, lane.incompatible != 0) {
                (true, ..) => Status::NonFinite,
                (_, false, _) => Status::NotConverged,
                (_, true, true) => Status::Incompatible,
                (_, true, false) => Status::Converged,
            };
        let relative = |square: f64| match status {
            Status::NonFinite => f64::NAN,
            _ if lane.source == 0.0 => 0.0,
            _ => (square / lane.source).sqrt(),
        };
        Self {
            status,
            iterations: lane.iterations,
            residual: relative(lane.residual + lane.removed),
            floating_components,
            removed: relative(lane.removed),
        }
    }
}

/// The outcome of a solve, lane by lane.
#[derive(Clone, Debug, PartialEq)]
#[must_use = "a lane may have failed to converge"]
pub struct Report {
    pub(crate) lanes: Vec<LaneReport>,
    pub(crate) history: Vec<Vec<f64>>,
    pub(crate) cancelled: bool,
}

impl Report {
    /// Each lane's outcome.
    pub fn lanes(&self) -> &[LaneReport] {
        &self.lanes
    }

    /// Whether every lane is [`Status::Converged`].
    pub fn converged(&self) -> bool {
        self.lanes.iter().all(|lane| lane.status == Status::Converged)
    }

    /// For each lane, the relative residual of its best iterate after 0, 1, 2, … iterations. It is
    /// empty unless [`Run::history`](super::Run::history) asked for it.
    pub fn history(&self) -> &[Vec<f64>] {
        &self.history
    }

    /// Whether the [progress callback](super::Run::progress) ended the solve.
    pub fn cancelled(&self) -> bool {
        self.cancelled
    }
}
