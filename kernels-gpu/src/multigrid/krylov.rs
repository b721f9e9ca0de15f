//! Flexible conjugate gradients, each lane by itself.
//!
//! ```text
//! z = cycle(r)    β = z·Ap / p·Ap    p = z − βp    α = z·r / p·Ap    x += αp    r = b − Ax
//! ```
//!
//! The residual is recomputed in `f64` at every step. That moves fewer bytes than a recurrence
//! would, and it is the true one, so rounding in the cycle can cost steps but not accuracy.

use super::{Cells, Magnitude, Strips};
use crate::block::{reduce_bytes, sum};
use crate::simt::{
    Atomic, Block, Const, Kernel, Launch, Mut, Quad, Reader, Real, Shared, Thread, WARP, array, fma,
};

/// Relative residuals below this are the rounding of `b`'s means.
const NOISE: f64 = 16.0 * f64::EPSILON;

/// Steps without progress, at the level of `x`'s own rounding, after which a lane gives up.
const PATIENCE: u32 = 3;

/// An `f32` cycle must shrink the squared residual by this factor in every [`PERIOD`] steps.
///
/// It fails to where a region is held by conductances some 1e7 times weaker than those inside
/// it: the rounding of `r` then shifts the region as a whole, and `z` has no digits left for the
/// rest. Such a lane goes on with an `f64` cycle.
const PROGRESS: f64 = 1e-3;
const PERIOD: u32 = 8;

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
    pub non_finite: u32,
    /// Non-zero if `removed` is more than the tolerance allows.
    pub incompatible: u32,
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
    /// The step after this one, from `[z·r, z·Az, z·Ap]`. The default `Step` comes before the first.
    #[inline(always)]
    pub(super) fn next(self, [z_r, z_az, z_ap]: [f64; 3]) -> Self {
        let beta = if self.energy > 0.0 { z_ap / self.energy } else { 0.0 };
        let energy = z_az - beta * z_ap;
        // Products carry `f32` rounding, so a `z` this close to `p` restarts the recurrence.
        let (beta, energy) = if energy > 1e-4 * z_az { (beta, energy) } else { (0.0, z_az) };
        let alpha = z_r / energy;
        if alpha.is_finite() { Self { alpha, beta, energy } } else { Self::default() }
    }
}

/// Two copies of `x`. A step never overwrites the best iterate.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Iterates(pub [Mut<f64>; 2]);

impl Iterates {
    /// One of the two.
    #[inline(always)]
    pub fn pick(self, copy: u32) -> Mut<f64> {
        if copy == 0 { self.0[0] } else { self.0[1] }
    }
}

/// Sums that the blocks of an earlier launch left: `per_lane` for each lane.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Partials<const N: usize> {
    /// The sums.
    pub sums: Const<[f64; N]>,
    /// How many each lane has.
    pub per_lane: u32,
}

impl<const N: usize> Partials<N> {
    /// One thread's share of a lane's total.
    #[inline(always)]
    fn share(self, block: impl Block, thread: impl Thread) -> [f64; N] {
        let sums = self.sums.skip(block.index() as usize * self.per_lane as usize);
        share_of(block, thread, sums, self.per_lane)
    }
}

/// One thread's share of the total of `count` sums.
#[inline(always)]
pub(super) fn share_of<const N: usize>(
    block: impl Block,
    thread: impl Thread,
    sums: Const<[f64; N]>,
    count: u32,
) -> [f64; N] {
    let (mut total, mut index) = ([0.0; N], thread.index());
    // Four loads at a time, so that their latencies overlap.
    while index < count {
        for _ in 0..4 {
            let part = if index < count { sums.get(thread, index) } else { [0.0; N] };
            total = array(|k| total[k] + part[k]);
            index += block.threads();
        }
    }
    total
}

/// One block for each lane, which adds up about `sums` partial sums.
pub(super) fn lane_launch(lanes: u32, sums: u32) -> Launch {
    let threads = sums.div_ceil(4).next_multiple_of(WARP).clamp(WARP, 1024);
    Launch { blocks: lanes as usize, threads, shared_bytes: reduce_bytes::<[f64; 3]>() }
}

/// All lanes' states.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Lanes {
    /// One for each lane; zeroed before a solve.
    pub states: Mut<Lane>,
    /// How many have stopped, and how many of those want an `f64` cycle; zeroed before a solve.
    pub stopped: Mut<u64>,
    /// How many there are.
    pub count: u32,
}

impl Lane {
    #[inline(always)]
    fn is_finished(&self) -> bool {
        self.residual <= self.aim || self.iterations >= self.limit
    }
}

impl Lanes {
    #[inline(always)]
    fn store(self, thread: impl Thread, index: u32, mut lane: Lane, stuck: bool) {
        if stuck || lane.is_finished() {
            (lane.stopped, lane.current) = (1, lane.best);
            self.stopped.atomic(thread, 0_u32, Atomic::Add, 1);
        }
        self.states.set(thread, index, lane);
    }
}

/// The largest magnitudes of each operator and of each lane's `b`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Peaks {
    /// One for each operator.
    pub operators: Const<u64>,
    /// One for each lane.
    pub sources: Const<u64>,
}

impl Peaks {
    /// The magnitudes of a lane's operator and `b`, if both are finite.
    #[inline(always)]
    pub(super) fn of(self, reader: impl Reader, cells: Cells, lane: u32) -> Option<[Magnitude; 2]> {
        let operator = Magnitude(self.operators.get(reader, cells.operator(lane)));
        let source = Magnitude(self.sources.get(reader, lane));
        (operator.is_finite() && source.is_finite()).then_some([operator, source])
    }
}

/// Sets each lane's goal from its first residual. A zeroed lane's candidate is the second copy of
/// `x`, so that is where a solve starts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Start {
    /// The batch.
    pub cells: Cells,
    /// The states.
    pub lanes: Lanes,
    /// Tells which lanes are finite.
    pub peaks: Peaks,
    /// What `Residual` left.
    pub residual: Partials<2>,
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

/// Finds each lane's next step from the cycle's products.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Aim {
    /// The states.
    pub lanes: Lanes,
    /// What `Ascend` left: `[z·r, z·Az, z·Ap]`.
    pub products: Partials<3>,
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

/// `p = z − βp` and `x += αp`, into the copy of `x` that is not the best.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Advance<V> {
    /// The batch.
    pub cells: Cells,
    /// The states.
    pub lanes: Const<Lane>,
    /// The cycle's result.
    pub z: Const<V>,
    /// The direction.
    pub p: Mut<V>,
    /// The iterates.
    pub x: Iterates,
}

#[inline(always)]
fn quads(cells: Cells) -> Strips<1> {
    Strips { lanes: cells.lanes, items: cells.per_lane() / 4 }
}

impl<V: Real> Kernel for Advance<V> {
    fn launch(&self) -> Launch {
        quads(self.cells).launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = quads(self.cells);
        let lane = self.lanes.get(block, strips.lane(block));
        if lane.stopped != 0 {
            return;
        }
        let start = self.cells.start(strips.lane(block));
        let z = self.z.skip(start).cast::<Quad<V>>();
        let p = self.p.skip(start).cast::<Quad<V>>();
        let from = self.x.pick(lane.current).skip(start).cast::<Quad<f64>>();
        let to = self.x.pick(1 - lane.best).skip(start).cast::<Quad<f64>>();
        let (alpha, beta) = (lane.step.alpha, lane.step.beta);
        block.each(|thread| {
            strips.walk(block, thread, |quad| {
                let (z, x) = (z.get(thread, quad).0, from.get(thread, quad).0);
                let old = if beta == 0.0 { [V::ZERO; 4] } else { p.get(thread, quad).0 };
                let new: [V; 4] = array(|k| fma(V::nearest(-beta), old[k], z[k]));
                p.set(thread, quad, Quad(new));
                to.set(thread, quad, Quad(array(|k| fma(alpha, new[k].into(), x[k]))));
            });
        });
    }
}

/// Which iterate a residual is wanted of.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Candidate {
    /// The states.
    pub lanes: Const<Lane>,
    /// The iterates.
    pub x: Iterates,
    /// If null, the iterate that `Advance` writes, of each running lane. Otherwise the best, of
    /// each lane that is non-zero here.
    pub only: Const<u64>,
}

impl Candidate {
    /// The iterate of a lane, or nothing if the lane is to be skipped.
    #[inline(always)]
    pub(super) fn of(self, reader: impl Reader, index: u32) -> Option<Const<f64>> {
        let lane = self.lanes.get(reader, index);
        let (wanted, copy) = if self.only.is_null() {
            (lane.stopped == 0, 1 - lane.best)
        } else {
            (self.only.get(reader, index) != 0, lane.best)
        };
        wanted.then_some(self.x.pick(copy).read_only())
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
        sum(block, Shared::START, shares, |thread, [residual, size]| {
            let mut lane = Lane { current: 1 - lane.best, iterations: lane.iterations + 1, ..lane };
            // Rounding `x` alone leaves a residual of about `ε ‖diag(A) x‖ / 4`.
            let at_rounding = residual <= 4.0 * f64::EPSILON * f64::EPSILON * size;
            let stalled = at_rounding && residual > 0.8 * lane.residual;
            lane.stalls = if stalled { lane.stalls + 1 } else { 0 };
            if residual < lane.residual {
                (lane.residual, lane.best) = (residual, lane.current);
            }
            let mut stuck =
                lane.stalls >= PATIENCE || lane.step.alpha == 0.0 || !residual.is_finite();
            if !self.retries.is_null() && !lane.is_finished() {
                if lane.iterations.is_multiple_of(PERIOD) {
                    stuck |= lane.residual > PROGRESS * lane.earlier;
                    lane.earlier = lane.residual;
                }
                if stuck {
                    self.retries.set(thread, block.index(), 1);
                    self.lanes.stopped.atomic(thread, 1_u32, Atomic::Add, 1);
                }
            }
            self.lanes.store(thread, block.index(), lane, stuck);
        });
    }
}

/// Sets the lanes that want an `f64` cycle running again, from their best iterates.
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
                let lane = Lane { step: Step::default(), stopped: 0, stalls: 0, ..lane };
                self.lanes.states.set(thread, index, lane);
                self.lanes.stopped.atomic(thread, 0_u32, Atomic::Add, 1_u64.wrapping_neg());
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

/// Brings every lane's best iterate into the first copy.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Settle {
    /// The batch.
    pub cells: Cells,
    /// The states.
    pub lanes: Const<Lane>,
    /// The iterates.
    pub x: Iterates,
}

impl Kernel for Settle {
    fn launch(&self) -> Launch {
        quads(self.cells).launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = quads(self.cells);
        let start = self.cells.start(strips.lane(block));
        let [to, from] = self.x.0.map(|x| x.skip(start).cast::<Quad<f64>>());
        if self.lanes.get(block, strips.lane(block)).best != 0 {
            block.each(|thread| {
                strips.walk(block, thread, |quad| to.set(thread, quad, from.get(thread, quad)));
            });
        }
    }
}
