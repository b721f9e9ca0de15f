//! Whole iterations in one launch, for lanes that fit a window.
//!
//! A block then holds all of its lane's sums and levels, and needs only barriers between them. The
//! stencil and `r` stay in shared memory, and `z` in registers. Of the two blocks on a
//! multiprocessor, one computes on the grid while the other waits for its coarse levels.

use super::access::{Field, SIDE};
use super::packed::Coefficients;
use super::residual::Rows;
use super::smoother::{Sweeps, take};
use super::{Room, Smoother};
use crate::block::sum;
use crate::multigrid::finest::Stencil;
use crate::multigrid::krylov::{Iterates, Lane, Lanes, Step};
use crate::multigrid::tiles::{Levels, Stage};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Quad, Real, Shared, Space, Thread, array};
use core::mem::offset_of;

/// What conjugate gradients keep from step to step.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Recurrence {
    /// The states.
    pub lanes: Lanes,
    /// `b`.
    pub b: Const<f64>,
    /// The direction.
    pub p: Mut<f32>,
    /// The iterates.
    pub x: Iterates,
    /// Made non-zero for each lane that wants an `f64` cycle.
    pub retries: Mut<u64>,
}

/// Takes steps of conjugate gradients, each with its cycle, until the lane stops; or just one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Resident<T> {
    smoother: Smoother<f32>,
    coarse: Levels,
    correction: Const<f32>,
    recurrence: Recurrence,
    rounded: Stencil<f32>,
    /// In `f32` it is `rounded` again.
    exact: Stencil<T>,
    /// [`SWEEPS`]. Unrolled, they would overflow the instruction cache.
    sweeps: Sweeps,
    /// Non-zero for one step only.
    pauses: u32,
    layout: Layout,
}

/// A lane's copies in shared memory.
#[derive(Clone, Copy)]
#[repr(C)]
struct Layout {
    stencil: [Shared<f32>; PARTS.len()],
    r: Shared<f32>,
    state: Shared<Lane>,
    stages: Shared<Stage>,
}

/// No halo limits them. A pair takes a thirtieth of a step, and this many just repay that.
const SWEEPS: Sweeps =
    Sweeps { pairs: 4, down: [1.4, 1.5], up: [1.3, 1.4], last: 0.93, overcorrection: 1.1 };

/// The new iterate lies over the rims and `r`, from the step until its residual is known.
const X: Shared<f64> = Shared::START;

/// The arrays of a plane's [`Stencil`].
const PARTS: [usize; 3] = [0, 1, 3];

impl Resident<f32> {
    /// `smoother` has one window for each lane, and `correction` is the solution on level 1.
    pub fn new(
        smoother: Smoother<f32>,
        (coarse, correction): (Levels, Const<f32>),
        recurrence: Recurrence,
        rounded: Stencil<f32>,
    ) -> Self {
        let (threads, cells) =
            (smoother.room.threads.max(coarse.threads), smoother.cells.per_lane());
        let mut bytes = Room::rim_bytes::<f32>(threads).max(Levels::scratch_bytes(threads));
        let r = take(&mut bytes, cells);
        let mut room = Room::after(threads, bytes.max(cells * size_of::<f64>() as u32));
        let bytes = &mut room.bytes;
        let stencil = array(|_| take(bytes, cells));
        let (state, stages) = (take(bytes, 1), take(bytes, Levels::KEPT));
        let smoother = Smoother { room, ..smoother };
        let layout = Layout { stencil, r, state, stages };
        let (sweeps, exact) = (SWEEPS, rounded);
        Self { smoother, coarse, correction, recurrence, rounded, exact, sweeps, pauses: 0, layout }
    }

    /// The same kernel, which on request takes one step only.
    pub fn pausing(self, pauses: bool) -> Self {
        Self { pauses: pauses.into(), ..self }
    }

    /// The same kernel, for an operator that rounding has changed.
    pub fn with_exact(self, exact: Stencil<f64>) -> Resident<f64> {
        let Self {
            smoother, coarse, correction, recurrence, rounded, sweeps, pauses, layout, ..
        } = self;
        Resident {
            smoother,
            coarse,
            correction,
            recurrence,
            rounded,
            exact,
            sweeps,
            pauses,
            layout,
        }
    }
}

impl<T: Real> Resident<T> {
    const IS_ROUNDED: bool = size_of::<T>() == size_of::<f32>();

    /// The copy of the stencil, for a reader [`Via`](crate::simt::Via) shared memory.
    #[inline(always)]
    fn copy(&self) -> [Const<f32>; 4] {
        array(|part| self.layout.stencil[part.min(2)].read_only())
    }

    /// Fills shared memory.
    #[inline(always)]
    fn settle_in(&self, block: impl Block, lane: u32, state: Lane) {
        let (level, cells) = (&self.smoother, self.smoother.cells);
        let stencil = self.rounded.read_from(cells.start(cells.operator(lane)));
        block.each(
            #[inline(always)]
            |thread| {
                let access = level.locate(block, thread);
                let parts: [_; PARTS.len()] =
                    array(|k| access.load(thread, Space::ReadOnly, stencil[PARTS[k]], 0.0));
                let (r, parents) =
                    (level.load_r(thread, access, lane), level.load_parents(thread, access, lane));
                for k in 0..PARTS.len() {
                    access.share(thread, self.layout.stencil[k], &parts[k]);
                }
                access.share(thread, self.layout.r, &r);
                level.keep_parents(thread, parents);
                if thread.index() == 0 {
                    self.layout.state.set(thread, 0_u32, state);
                }
            },
        );
        self.coarse.keep(block, cells.operator(lane), self.layout.stages);
    }

    #[inline(always)]
    fn equations(&self, thread: impl Thread) -> (Coefficients, Field<f32>) {
        let access = self.smoother.access(thread);
        (
            Coefficients::load(thread, Space::Shared, access, self.copy()),
            access.load(thread, Space::Shared, self.layout.r.read_only(), 0.0),
        )
    }

    #[inline(always)]
    fn descend(&self, block: impl Block) {
        self.smoother.descend(
            block,
            block.index(),
            self.sweeps,
            #[inline(always)]
            |thread| self.equations(thread),
        );
    }

    /// Finishes the cycle, finds the step, and moves `p` and `x`.
    #[inline(always)]
    fn advance(&self, block: impl Block) {
        let (level, lane) = (&self.smoother, block.index());
        let start = level.cells.start(lane);
        let p = self.recurrence.p.skip(start);
        let step = self.layout.state.cast::<u8>().skip(offset_of!(Lane, step)).cast::<Step>();
        let patches = level.ascend(
            block,
            lane,
            self.sweeps,
            (self.correction, Space::Global),
            #[inline(always)]
            |thread| self.equations(thread),
        );
        let mut finished = block.map(
            &patches,
            #[inline(always)]
            |thread, &(mut patch)| {
                let direction = step.get(thread, 0_u32).has_direction();
                let finished =
                    level.finish(block, thread, &mut patch, self.sweeps, p.read_only(), direction);
                let state = self.layout.state.get(thread, 0_u32);
                let x = self.recurrence.x.pick(state.current).skip(start).read_only();
                let access = level.access(thread).if_present(!state.is_at_zero());
                (finished, access.load(thread, Space::Fleeting, x, 0.0))
            },
        );
        let products = block.map(&finished, |_, (finished, _)| finished.products);
        sum(block, level.room.scratch, products, |thread, products| {
            step.set(thread, 0_u32, step.get(thread, 0_u32).next(products));
        });
        block.sync();
        block.update(
            &mut finished,
            #[inline(always)]
            |thread, (finished, old)| {
                let (access, step) = (level.access(thread), step.get(thread, 0_u32));
                let new: [_; SIDE] = array(
                    #[inline(always)]
                    |y| step.take(finished.z[y], finished.p[y], old[y]),
                );
                access.store(thread, p, &array(|y| new[y].0));
                access.share(thread, X, &array(|y| new[y].1));
            },
        );
    }

    /// Finds the new iterate's residual, and whether the lane stops.
    #[inline(always)]
    fn judge(&self, block: impl Block) {
        let lane = block.index();
        let (level, Recurrence { lanes, b, x, retries, .. }) = (&self.smoother, self.recurrence);
        let (cells, start) = (level.cells, level.cells.start(lane));
        let (stencil, space) = if Self::IS_ROUNDED {
            (array(|part| self.copy()[part].cast()), Space::Shared)
        } else {
            (self.exact.read_from(cells.start(cells.operator(lane))), Space::ReadOnly)
        };
        let rows = Rows::<T> { cells, stencil, x: X.read_only(), b: b.skip(start) };
        let residuals = block.local(
            #[inline(always)]
            |thread| -> (Field<f32>, _) {
                let access = level.access(thread);
                rows.residuals(
                    thread,
                    [space, Space::Shared, Space::Streamed],
                    access.place.x,
                    access.first_row(cells),
                )
            },
        );
        // Stores by patches would each fill half of their sectors.
        let spare =
            x.pick(1 - self.layout.state.get(block, 0_u32).best).skip(start).cast::<Quad<u32>>();
        block.spread(0..cells.per_lane() / 2, |thread, pair| {
            spare.stream_out(thread, pair, X.cast().get(thread, pair));
        });
        sum(
            block,
            level.room.scratch.cast(),
            block.map(&residuals, |_, &(_, norms)| norms),
            |thread, norms| {
                let verdict = self.layout.state.get(thread, 0_u32).judge(norms, true);
                self.layout.state.set(thread, 0_u32, verdict.lane);
                if self.pauses != 0 || verdict.lane.stopped != 0 {
                    lanes.publish(thread, lane, verdict, retries);
                }
            },
        );
        block.map(&residuals, |thread, (r, _)| {
            level.access(thread).share(thread, self.layout.r, r);
            if self.pauses != 0 {
                level.access(thread).store(thread, level.r.skip(start), r);
            }
        });
    }
}

impl<T: Real> Kernel for Resident<T> {
    fn launch(&self) -> Launch {
        self.smoother.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let lane = block.index();
        let state = self.recurrence.lanes.states.get(block, lane);
        if state.stopped != 0 {
            return;
        }
        self.settle_in(block, lane, state);
        loop {
            block.sync();
            if self.layout.state.get(block, 0_u32).stopped != 0 {
                return;
            }
            self.descend(block.afresh());
            self.coarse.cycle(block, self.smoother.cells, self.layout.stages);
            self.advance(block.afresh());
            block.sync();
            self.judge(block.afresh());
            if self.pauses != 0 {
                return;
            }
        }
    }
}
