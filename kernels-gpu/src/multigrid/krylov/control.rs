//! The decisions of each lane: its goal, its next step, and when to stop.

use super::{Lane, Partials, Step, lane_launch};
use crate::block::sum;
use crate::multigrid::{Cells, Peaks};
use crate::simt::{Atomic, Block, Const, Kernel, Launch, Mut, Shared, Thread};
use core::mem::offset_of;

/// Relative residuals below this are the rounding of `b`'s means.
const NOISE: f64 = 16.0 * f64::EPSILON;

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

impl Lane {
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
    fn count(self, thread: impl Thread, offset: usize, operation: Atomic, value: u64) {
        self.progress
            .cast::<u8>()
            .skip(offset)
            .cast::<u64>()
            .atomic(thread, 0_u32, operation, value);
    }

    #[inline(always)]
    fn store(self, thread: impl Thread, index: u32, mut lane: Lane, stuck: bool) {
        if stuck || lane.is_finished() {
            (lane.stopped, lane.current) = (1, lane.best);
            self.count(thread, offset_of!(Progress, stopped), Atomic::Add, 1);
        }
        self.states.set(thread, index, lane);
    }

    /// What [`Judge`] does for a lane that has taken a step.
    #[inline(always)]
    pub(crate) fn judge(
        self,
        thread: impl Thread,
        index: u32,
        lane: Lane,
        [residual, size]: [f64; 2],
        retries: Mut<u64>,
    ) {
        let mut lane = Lane { current: 1 - lane.best, iterations: lane.iterations + 1, ..lane };
        // Rounding `x` alone leaves a residual of about `ε ‖diag(A) x‖ / 4`.
        let at_rounding = residual <= 4.0 * f64::EPSILON * f64::EPSILON * size;
        let stalled = at_rounding && residual > 0.8 * lane.residual;
        lane.stalls = if stalled { lane.stalls + 1 } else { 0 };
        if residual < lane.residual {
            (lane.residual, lane.best) = (residual, lane.current);
        }
        let mut stuck = lane.stalls >= PATIENCE || lane.step.alpha == 0.0 || !residual.is_finite();
        let settled = lane.residual <= SETTLED * SETTLED * lane.source;
        if !retries.is_null() && !lane.is_finished() && !settled {
            if lane.iterations.is_multiple_of(PERIOD) {
                stuck |= lane.residual > PROGRESS * lane.earlier;
                lane.earlier = lane.residual;
            }
            if stuck {
                retries.set(thread, index, 1);
                self.count(thread, offset_of!(Progress, retries), Atomic::Add, 1);
            }
        }
        if !stuck && !lane.is_finished() {
            self.count(thread, offset_of!(Progress, forecast), Atomic::Max, lane.forecast().into());
        }
        self.store(thread, index, lane, stuck);
    }
}

/// Sets each lane's goal from its first residual, with the second copy of `x` as its iterate.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Start {
    /// The batch.
    pub cells: Cells,
    /// The states.
    pub lanes: Lanes,
    /// Tells which lanes are finite.
    pub peaks: Peaks,
    /// What `Begin` left.
    pub residual: Partials<1>,
    /// What `Project` left; none for each lane if nothing floats.
    pub removed: Partials<1>,
    /// The relative residual that counts as converged.
    pub tolerance: f64,
    /// The share of the tolerance to aim at.
    pub margin: f64,
    /// The most cycles allowed.
    pub limit: u32,
}

impl Kernel for Start {
    fn launch(&self) -> Launch {
        lane_launch(self.lanes.count, self.residual.per_lane)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let shares = block.local(|thread| {
            [self.residual.share(block, thread)[0], self.removed.share(block, thread)[0]]
        });
        sum(block, Shared::START, shares, |thread, [residual, removed]| {
            let source = residual + removed;
            let (tolerance, noise) = (self.tolerance * self.tolerance, NOISE * NOISE * source);
            let incompatible = removed > noise.max(tolerance * source);
            let goal = if incompatible {
                noise.max(tolerance * residual)
            } else {
                tolerance * source - removed
            };
            let non_finite = self.peaks.of(thread, self.cells, block.index()).is_none();
            let lane = Lane {
                source,
                removed,
                residual,
                earlier: residual,
                goal,
                aim: goal * self.margin * self.margin,
                non_finite: non_finite.into(),
                incompatible: incompatible.into(),
                limit: self.limit,
                current: 1,
                best: 1,
                ..Lane::default()
            };
            self.lanes.store(thread, block.index(), lane, non_finite);
        });
    }
}

/// Has each running lane start from its guess, in the first copy of `x`, if that is better than zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AdoptGuess {
    /// The states.
    pub lanes: Lanes,
    /// What `Residual` left for the guesses.
    pub residual: Partials<2>,
    /// Made non-zero for each lane that stays at zero, and so needs its residual again.
    pub rejected: Mut<u64>,
}

impl Kernel for AdoptGuess {
    fn launch(&self) -> Launch {
        lane_launch(self.lanes.count, self.residual.per_lane)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let lane = self.lanes.states.get(block, block.index());
        if lane.stopped != 0 {
            return;
        }
        let shares = block.local(|thread| self.residual.share(block, thread));
        sum(block, Shared::START, shares, |thread, [residual, _]| {
            if residual < lane.residual {
                let lane = Lane { residual, earlier: residual, current: 0, best: 0, ..lane };
                self.lanes.store(thread, block.index(), lane, false);
            } else {
                self.rejected.set(thread, block.index(), 1);
            }
        });
    }
}

/// Finds each lane's next step from the cycle's products.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Aim {
    /// The states.
    pub lanes: Lanes,
    /// What `Ascend` left: `[z·r, z·Az, z·Ap, p·r]`.
    pub products: Partials<4>,
}

impl Kernel for Aim {
    fn launch(&self) -> Launch {
        lane_launch(self.lanes.count, self.products.per_lane)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let lane = self.lanes.states.get(block, block.index());
        if lane.stopped != 0 {
            return;
        }
        let shares = block.local(|thread| self.products.share(block, thread));
        sum(block, Shared::START, shares, |thread, products| {
            let lane = Lane { step: lane.step.next(products), ..lane };
            self.lanes.states.set(thread, block.index(), lane);
        });
    }
}

/// Keeps each lane's best iterate, and stops the lanes that are solved or stuck.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Judge {
    /// The states.
    pub lanes: Lanes,
    /// What `Residual` left: `[‖r‖², ‖diag(A) x‖²]`.
    pub residual: Partials<2>,
    /// Made non-zero for each lane that wants an `f64` cycle; null if it has one.
    pub retries: Mut<u64>,
}

impl Kernel for Judge {
    fn launch(&self) -> Launch {
        lane_launch(self.lanes.count, self.residual.per_lane)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let lane = self.lanes.states.get(block, block.index());
        if lane.stopped != 0 {
            return;
        }
        let shares = block.local(|thread| self.residual.share(block, thread));
        sum(block, Shared::START, shares, |thread, norms| {
            self.lanes.judge(thread, block.index(), lane, norms, self.retries);
        });
    }
}

/// Sets the lanes that want an `f64` cycle running again, on their spare copy of `x`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Resume {
    /// The states.
    pub lanes: Lanes,
    /// Non-zero for those lanes.
    pub retries: Const<u64>,
}

impl Kernel for Resume {
    fn launch(&self) -> Launch {
        Launch::items(self.lanes.count as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.lanes.count as usize, |thread, index| {
            if self.retries.get(thread, index) != 0 {
                let lane = self.lanes.states.get(thread, index);
                let (step, current) = (Step::default(), 1 - lane.best);
                let lane = Lane { step, current, stopped: 0, stalls: 0, ..lane };
                self.lanes.states.set(thread, index, lane);
                self.lanes.count(
                    thread,
                    offset_of!(Progress, stopped),
                    Atomic::Add,
                    1_u64.wrapping_neg(),
                );
            }
        });
    }
}

/// Records the residual of each answer that changed after its lane stopped.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Verify {
    /// The states.
    pub lanes: Lanes,
    /// Non-zero for those lanes.
    pub changed: Const<u64>,
    /// What `Residual` left.
    pub residual: Partials<2>,
}

impl Kernel for Verify {
    fn launch(&self) -> Launch {
        lane_launch(self.lanes.count, self.residual.per_lane)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        if self.changed.get(block, block.index()) == 0 {
            return;
        }
        let shares = block.local(|thread| self.residual.share(block, thread));
        sum(block, Shared::START, shares, |thread, [residual, _]| {
            let lane = self.lanes.states.get(thread, block.index());
            self.lanes.states.set(thread, block.index(), Lane { residual, ..lane });
        });
    }
}
