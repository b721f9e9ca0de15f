//! Flexible conjugate gradients, each lane by itself.
//!
//! ```text
//! z = cycle(r)    β = z·Ap / p·Ap    p = z − βp    α = p·r / p·Ap    x += αp    r = b − Ax
//! ```
//!
//! The residual is recomputed in `f64` at every step. That moves fewer bytes than a recurrence
//! would, and it is the true one, so rounding in the cycle can cost steps but not accuracy.

mod control;
mod lanes;
mod partials;
mod vectors;

pub use control::{AdoptGuess, Aim, Judge, Resume, Start, Verify};
pub use lanes::{Lanes, Progress};
pub use partials::Partials;
pub(super) use partials::{lane_launch, share_of};
pub use vectors::{Advance, Begin, Candidate, Clear, Iterates, Settle};

use crate::simt::{Real, array, fma};

/// Where a lane stands. Norms are squared, and in the lane's scaled units.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Lane {
    /// The next step.
    pub step: Step,
    /// `‖b‖²`.
    pub source: f64,
    /// The norm of the means taken off `b`. It is orthogonal to every residual.
    pub removed: f64,
    /// The least residual so far, with those means taken off.
    pub residual: f64,
    /// What `residual` was at the start of this period.
    pub earlier: f64,
    /// The residual that counts as solved.
    pub goal: f64,
    /// The residual at which to stop: below `goal`, since `x` is yet to be rounded.
    pub aim: f64,
    /// Non-zero once the lane has stopped. Kernels then leave it alone.
    pub stopped: u32,
    /// Non-zero if the input is not finite.
    pub non_finite: u16,
    /// Non-zero if `removed` is more than the tolerance allows.
    pub incompatible: u16,
    /// Non-zero once an iterate is better than zero.
    pub improved: u32,
    /// Cycles so far.
    pub iterations: u32,
    /// The most cycles allowed.
    pub limit: u32,
    /// Steps in a row that rounding has kept from making progress.
    pub stalls: u32,
    /// Which of the two [`Iterates`] is the latest.
    pub current: u32,
    /// Which has the least residual.
    pub best: u32,
}

impl Lane {
    /// Whether its latest iterate is the zero that it began with, which is not in memory.
    #[inline(always)]
    pub(super) fn is_at_zero(&self) -> bool {
        self.iterations == 0 && self.current == 1
    }

    /// The same for its best iterate.
    #[inline(always)]
    pub(super) fn is_best_at_zero(&self) -> bool {
        self.improved == 0
    }
}

/// One step of the recurrence.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Step {
    /// `α`; 0 if no step can be taken.
    pub alpha: f64,
    /// `β`.
    pub beta: f64,
    /// `p·Ap` of the new direction.
    pub energy: f64,
}

crate::plain!(Lane = 104, Step = 24);

impl Step {
    /// Whether the step after this one has a `p` to read.
    #[inline(always)]
    pub(super) fn has_direction(self) -> bool {
        self.energy != 0.0
    }

    /// `p = z − βp` and `x + αp`, in four cells.
    #[inline(always)]
    pub(super) fn take<V: Real>(self, z: [V; 4], p: [V; 4], x: [f64; 4]) -> ([V; 4], [f64; 4]) {
        let p: [V; 4] = array(|k| fma(V::nearest(-self.beta), p[k], z[k]));
        (p, array(|k| fma(self.alpha, p[k].into(), x[k])))
    }

    /// The step after this one, from `[z·r, z·Az, z·Ap, p·r]`. The default `Step` comes before the first.
    #[inline(always)]
    pub(super) fn next(self, [z_r, z_az, z_ap, p_r]: [f64; 4]) -> Self {
        let beta = if self.energy > 0.0 { z_ap / self.energy } else { 0.0 };
        let energy = z_az - beta * z_ap;
        // Products carry `f32` rounding, so a `z` this close to `p` restarts the recurrence.
        let (beta, energy) = if energy > 1e-4 * z_az { (beta, energy) } else { (0.0, z_az) };
        // After an exact step `p·r` would be zero. Taking it so would repeat a step's error for ever.
        let alpha = (z_r - if beta == 0.0 { 0.0 } else { beta * p_r }) / energy;
        if alpha.is_finite() { Self { alpha, beta, energy } } else { Self::default() }
    }
}
