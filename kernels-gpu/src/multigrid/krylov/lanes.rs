//! When a lane stops, starts again in `f64`, or will go on.

use super::Lane;
use crate::simt::{Atomic, Mut, Thread};
use core::mem::offset_of;

/// Steps without progress, at the level of `x`'s own rounding, after which a lane gives up.
const PATIENCE: u32 = 3;

/// An `f32` cycle must shrink the squared residual by this factor in every [`PERIOD`] steps.
///
/// It fails to where a region is held by conductances some 1e7 times weaker than those inside
/// it: the rounding of `r` then shifts the region as a whole, and `z` has no digits left for the
/// rest. Such a lane starts again with an `f64` cycle.
const PROGRESS: f64 = 1e-3;
const PERIOD: u32 = 8;

/// A lane that stalls below this relative residual has too little to gain from starting again.
const SETTLED: f64 = 1e-12;

/// The most steps that go out before the host looks at the lanes again.
const FORECAST: u32 = 4;

/// What the host needs to know between steps.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Progress {
    /// The lanes that have stopped.
    pub stopped: u64,
    /// Those of them that want an `f64` cycle.
    pub retries: u64,
    /// An iteration that some lane will most likely reach.
    pub forecast: u64,
}

crate::plain!(Progress = 24);

/// All lanes' states.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Lanes {
    /// One for each lane.
    pub states: Mut<Lane>,
    /// The counts over all of them.
    pub progress: Mut<Progress>,
    /// How many there are.
    pub count: u32,
}

/// A lane after a step.
#[derive(Clone, Copy)]
pub(crate) struct Verdict {
    pub lane: Lane,
    /// Whether it has stopped for want of an `f64` cycle.
    wants_retry: bool,
}

impl Lane {
    /// The same lane, stopped if it is finished or `stuck`.
    #[inline(always)]
    pub(super) fn stopping(self, stuck: bool) -> Self {
        if stuck || self.is_finished() {
            Self { stopped: 1, current: self.best, ..self }
        } else {
            self
        }
    }

    /// Judges the step that led to `[‖r‖², ‖diag(A) x‖²]`.
    #[inline(always)]
    pub(crate) fn judge(self, [residual, size]: [f64; 2], can_retry: bool) -> Verdict {
        let mut lane = Self { current: 1 - self.best, iterations: self.iterations + 1, ..self };
        // Rounding `x` alone leaves a residual of about `ε ‖diag(A) x‖ / 4`.
        let at_rounding = residual <= 4.0 * f64::EPSILON * f64::EPSILON * size;
        let stalled = at_rounding && residual > 0.8 * lane.residual;
        lane.stalls = if stalled { lane.stalls + 1 } else { 0 };
        if residual < lane.residual {
            (lane.residual, lane.best, lane.improved) = (residual, lane.current, 1);
        }
        let mut stuck = lane.stalls >= PATIENCE || lane.step.alpha == 0.0 || !residual.is_finite();
        let settled = lane.residual <= SETTLED * SETTLED * lane.source;
        let may_gain = can_retry && !lane.is_finished() && !settled;
        if may_gain && lane.iterations.is_multiple_of(PERIOD) {
            stuck |= lane.residual > PROGRESS * lane.earlier;
            lane.earlier = lane.residual;
        }
        Verdict { lane: lane.stopping(stuck), wants_retry: may_gain && stuck }
    }

    #[inline(always)]
    fn is_finished(&self) -> bool {
        self.residual <= self.aim || self.iterations >= self.limit
    }

    /// The iteration after three quarters of the steps that it would need at its rate so far.
    #[inline(always)]
    fn forecast(&self) -> u32 {
        // The bits of a float are nearly its logarithm.
        let gap = |high: f64, low: f64| (high.to_bits().saturating_sub(low.to_bits()) >> 48) as f32;
        let rate = gap(self.source, self.residual) / self.iterations as f32;
        let steps = (0.75 * gap(self.residual, self.aim) / rate) as u32;
        self.limit.min(self.iterations.saturating_add(steps.min(FORECAST)))
    }
}

impl Lanes {
    /// Updates the field of [`Progress`] at this offset.
    #[inline(always)]
    pub(super) fn count(self, thread: impl Thread, offset: usize, operation: Atomic, value: u64) {
        self.progress
            .cast::<u8>()
            .skip(offset)
            .cast::<u64>()
            .atomic(thread, 0_u32, operation, value);
    }

    /// Writes a lane's state, and counts it if it has stopped.
    #[inline(always)]
    pub(super) fn store(self, thread: impl Thread, index: u32, lane: Lane) {
        if lane.stopped != 0 {
            self.count(thread, offset_of!(Progress, stopped), Atomic::Add, 1);
        }
        self.states.set(thread, index, lane);
    }

    /// Tells the host of a verdict.
    #[inline(always)]
    pub(crate) fn publish(
        self,
        thread: impl Thread,
        index: u32,
        verdict: Verdict,
        retries: Mut<u64>,
    ) {
        let Verdict { lane, wants_retry } = verdict;
        if wants_retry {
            retries.set(thread, index, 1);
            self.count(thread, offset_of!(Progress, retries), Atomic::Add, 1);
        }
        let forecast = if lane.stopped == 0 { lane.forecast() } else { lane.iterations };
        self.count(thread, offset_of!(Progress, forecast), Atomic::Max, forecast.into());
        self.store(thread, index, lane);
    }
}
