//! The kernels that add up a lane's sums and update its state.

use super::{Lane, Lanes, Partials, Progress, Step, lane_launch};
use crate::block::sum;
use crate::multigrid::{Cells, Peaks};
use crate::simt::{Atomic, Block, Const, Kernel, Launch, Mut, Shared};
use core::mem::offset_of;

/// Relative residuals below this are the rounding of `b`'s means.
const NOISE: f64 = 16.0 * f64::EPSILON;

/// Sets each lane's goal from its first residual, with the second copy of `x` standing for zero.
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
            self.lanes.store(thread, block.index(), lane.stopping(non_finite));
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
                let lane =
                    Lane { residual, earlier: residual, current: 0, best: 0, improved: 1, ..lane };
                self.lanes.store(thread, block.index(), lane.stopping(false));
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
    /// What the cycle left: `[z·r, z·Az, z·Ap, p·r]`.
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
            let verdict = lane.judge(norms, !self.retries.is_null());
            self.lanes.publish(thread, block.index(), verdict, self.retries);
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
