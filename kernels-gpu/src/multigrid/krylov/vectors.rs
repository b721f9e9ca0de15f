//! The kernels that update the iterates.

use super::{Lane, Partials, Progress};
use crate::block::{reduce_bytes, sum};
use crate::multigrid::{Cells, Openings};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Quad, Reader, Real, Shared, array, fma};
use crate::tuning::SUM_RUN;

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

/// Starts a solve from `x = 0`, whose residual is `b`, and clears its counts.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Begin {
    /// The batch.
    pub cells: Cells,
    /// `b`.
    pub b: Mut<f64>,
    /// `r`.
    pub r: Mut<f32>,
    /// Each block's share of `‖b‖²`.
    pub norms: Mut<[f64; 1]>,
    /// The batch's counts.
    pub progress: Mut<Progress>,
    /// Each lane's wish for an `f64` cycle.
    pub retries: Mut<u64>,
    /// Each lane's mark of an answer that needs checking.
    pub changed: Mut<u64>,
}

impl Begin {
    /// The norms that it leaves. They take no more room than a residual's.
    pub fn partials(&self) -> Partials<1> {
        Partials { sums: self.norms, per_lane: self.cells.quads::<SUM_RUN>().blocks() }
    }
}

impl Kernel for Begin {
    fn launch(&self) -> Launch {
        self.cells.quads::<SUM_RUN>().launch(reduce_bytes::<f64>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let lane = self.cells.quads::<SUM_RUN>().lane(block);
        let b = self.b.skip(self.cells.start(lane)).read_only().cast::<Quad<f64>>();
        self.with(block, |thread, quad| b.get(thread, quad).0);
    }
}

impl Begin {
    /// A block's work, where `b(thread, quad)` gives four cells of its lane.
    #[inline(always)]
    pub(crate) fn with<B: Block>(&self, block: B, b: impl Fn(B::Thread, u32) -> [f64; 4]) {
        let strips = self.cells.quads::<SUM_RUN>();
        let lane = strips.lane(block);
        let r = self.r.skip(self.cells.start(lane));
        let squares = strips.fold(
            block,
            [0.0],
            #[inline(always)]
            |thread, [sum], quad| {
                let b = b(thread, quad);
                r.cast().set(thread, quad, Quad(array(|k| b[k] as f32)));
                *sum += fma(b[0], b[0], b[2] * b[2]) + fma(b[1], b[1], b[3] * b[3]);
            },
        );
        sum(block, Shared::START, squares, |thread, total| {
            self.norms.set(thread, block.index(), total);
            if block.index() == lane * strips.blocks() {
                self.retries.set(thread, lane, 0);
                self.changed.set(thread, lane, 0);
            }
            if block.index() == 0 {
                self.progress.set(thread, 0_u32, Progress::default());
            }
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
    /// The cells to take.
    pub openings: Openings,
    /// The cycle's result.
    pub z: Const<V>,
    /// The direction.
    pub p: Mut<V>,
    /// The iterates.
    pub x: Iterates,
}

impl<V: Real> Kernel for Advance<V> {
    fn launch(&self) -> Launch {
        self.cells.quads::<1>().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = self.cells.quads::<1>();
        let lane = self.lanes.get(block, strips.lane(block));
        if lane.stopped != 0 {
            return;
        }
        let start = self.cells.start(strips.lane(block));
        let z = self.z.skip(start).cast::<Quad<V>>();
        let p = self.p.skip(start).cast::<Quad<V>>();
        let from = self.x.pick(lane.current).skip(start).cast::<Quad<f64>>();
        let to = self.x.pick(1 - lane.best).skip(start).cast::<Quad<f64>>();
        let openings = self.openings.of(self.cells, strips.lane(block));
        strips.each(block, |thread, _, quad| {
            if !openings.has(thread, 4 * quad) {
                return;
            }
            let (z, x) = (
                z.get(thread, quad).0,
                if lane.is_at_zero() { [0.0; 4] } else { from.get(thread, quad).0 },
            );
            let old = if lane.step.beta == 0.0 { [V::ZERO; 4] } else { p.get(thread, quad).0 };
            let (new, x) = lane.step.take(z, old, x);
            p.set(thread, quad, Quad(new));
            to.set(thread, quad, Quad(x));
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
    pub(crate) fn of(self, reader: impl Reader, index: u32) -> Option<Const<f64>> {
        let lane = self.lanes.get(reader, index);
        let (wanted, copy) = if self.only.is_null() {
            (lane.stopped == 0, 1 - lane.best)
        } else {
            (self.only.get(reader, index) != 0, lane.best)
        };
        wanted.then_some(self.x.pick(copy).read_only())
    }
}

/// Zeroes the spare copy of `x` in each running lane. The `f32` cycle's iterate is no place to
/// start from: it may have drifted far along a floating component, and lost its digits there.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Clear {
    /// The batch.
    pub cells: Cells,
    /// The states.
    pub lanes: Const<Lane>,
    /// The iterates.
    pub x: Iterates,
}

impl Kernel for Clear {
    fn launch(&self) -> Launch {
        self.cells.quads::<1>().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = self.cells.quads::<1>();
        let lane = self.lanes.get(block, strips.lane(block));
        let x = self.x.pick(lane.current).skip(self.cells.start(strips.lane(block))).cast();
        if lane.stopped == 0 {
            strips.each(block, |thread, _, quad| x.set(thread, quad, Quad([0.0_f64; 4])));
        }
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
        self.cells.quads::<1>().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = self.cells.quads::<1>();
        let start = self.cells.start(strips.lane(block));
        let [to, from] = self.x.0.map(|x| x.skip(start).cast::<Quad<f64>>());
        let lane = self.lanes.get(block, strips.lane(block));
        if lane.best != 0 {
            strips.each(block, |thread, _, quad| {
                let best =
                    if lane.is_best_at_zero() { Quad([0.0; 4]) } else { from.get(thread, quad) };
                to.set(thread, quad, best);
            });
        }
    }
}
