//! The options that a solver is built with.

use super::grid::LaneCount;
use super::multigrid::Stopping;
use crate::{Error, Float, Result};

/// The options of a [`Solver`](super::Solver) for an [`Operator`](super::Operator), or of a
/// [`Model`](super::Model) for an [`Equation`](super::Equation).
#[derive(Clone, Debug)]
#[must_use]
pub struct SolverBuilder<P> {
    pub(super) problem: P,
    pub(super) settings: Settings,
}

impl<P> SolverBuilder<P> {
    pub(super) fn new(problem: P) -> Self {
        Self { problem, settings: Settings { lanes: None, tolerance: None, max_iterations: 200 } }
    }

    /// The relative residual `‖b − Ax‖₂ / ‖b‖₂` at which a lane has converged.
    ///
    /// The default is 1e-8 for an `f64` answer. For an `f32` answer it is 1e-4, since rounding `x`
    /// leaves a residual of its own.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = Some(tolerance);
        self
    }

    /// The most cycles that a lane may take. The default is 200.
    pub fn max_iterations(mut self, max_iterations: u32) -> Self {
        self.settings.max_iterations = max_iterations;
        self
    }

    /// The lanes to allocate for, where they share every array.
    pub fn lanes(mut self, lanes: usize) -> Self {
        self.settings.lanes = Some(lanes);
        self
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub lanes: Option<usize>,
    tolerance: Option<f64>,
    max_iterations: u32,
}

impl Settings {
    /// Checks the options, and returns the lanes of a batch whose arrays hold `given`.
    pub fn check(self, given: usize) -> Result<usize> {
        if let Some(tolerance) =
            self.tolerance.filter(|value| !(0.0..f64::INFINITY).contains(value))
        {
            let found = format!("{tolerance:e}");
            return Err(Error::argument("the tolerance", found, "a finite number, 0 or more"));
        }
        match self.lanes.unwrap_or(given) {
            0 => Err(Error::argument("the lane count", 0, "1 or more")),
            lanes if given > 1 && lanes != given => {
                Err(Error::argument("the lane count", lanes, format!("the arrays' {given}")))
            }
            lanes => Ok(lanes),
        }
    }

    pub fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes: Some(lanes), ..self }
    }

    pub fn stopping<X: Float>(self) -> Stopping {
        let default = if X::EPSILON > f64::EPSILON { 1e-4 } else { 1e-8 };
        Stopping {
            tolerance: self.tolerance.unwrap_or(default),
            max_iterations: self.max_iterations,
        }
    }
}

/// The count that a call's arrays must have: any, if the lanes share everything so far.
pub(super) fn unless_shared(lanes: usize) -> LaneCount {
    LaneCount((lanes > 1).then_some(lanes))
}
