//! From one cycle to the next in one launch, for lanes that fit a window.
//!
//! The block then holds all of its lane's sums, and needs no launch between them and their use.
//! `z` never leaves the registers, the stencil waits in shared memory, and `r`, `p` and `x` cross
//! the memory bus once each way.

use super::Smoother;
use super::access::{Access, Field, SIDE};
use super::packed::Coefficients;
use super::patch::join;
use super::residual::Rows;
use super::smoother::{SCRATCH, STEP};
use crate::block::sum;
use crate::multigrid::finest::Stencil;
use crate::multigrid::krylov::{Iterates, Lanes};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Real, Shared, Space, Thread, Via, array};

/// [`Ascend`](super::Ascend), a step of conjugate gradients, the residual, the lane's decision,
/// and [`Descend`](super::Descend).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Turn<T> {
    /// The level, with one window for each lane.
    pub smoother: Smoother<f32>,
    /// The solution on level 1.
    pub correction: Const<f32>,
    /// The states.
    pub lanes: Lanes,
    /// The direction.
    pub p: Mut<f32>,
    /// The iterates.
    pub x: Iterates,
    /// The operators.
    pub rounded: Stencil<f32>,
    /// The same, exactly: in `f32` it is `rounded` again.
    pub exact: Stencil<T>,
    /// `b`.
    pub b: Const<f64>,
    /// Made non-zero for each lane that wants an `f64` cycle.
    pub retries: Mut<u64>,
}

/// The arrays of a plane's [`Stencil`].
const PARTS: [usize; 3] = [0, 1, 3];

impl Turn<f32> {
    /// The same for operators that `f32` cannot hold.
    pub fn with_exact(self, exact: Stencil<f64>) -> Turn<f64> {
        let Self { smoother, correction, lanes, p, x, rounded, b, retries, .. } = self;
        Turn { smoother, correction, lanes, p, x, rounded, exact, b, retries }
    }
}

impl<T: Real> Turn<T> {
    const IS_ROUNDED: bool = size_of::<T>() == size_of::<f32>();

    /// The lane's copy of one of the [`PARTS`].
    #[inline(always)]
    fn copy(&self, part: usize) -> Shared<f32> {
        Shared::at(Smoother::<f32>::SHARED_BYTES.into())
            .skip(part.min(2) as u32 * self.smoother.cells.per_lane())
    }

    /// A patch's coefficients, which it also enters in the copy.
    #[inline(always)]
    fn load_and_copy(&self, thread: impl Thread, access: Access, operator: usize) -> Coefficients {
        let coefficients = Coefficients::load(thread, access, self.rounded.read_from(operator));
        let halves = [coefficients.east, coefficients.north, coefficients.sink];
        for k in 0..PARTS.len() {
            access.share(thread, self.copy(PARTS[k]), &join(&halves[k]));
        }
        coefficients
    }

    /// The lane's equations, and the spaces of their stencil and `x`.
    #[inline(always)]
    fn rows(&self, lane: u32, x: Mut<f64>) -> (Rows<T>, [Space; 2]) {
        let cells = self.smoother.cells;
        let (stencil, space) = if Self::IS_ROUNDED {
            (array(|part| self.copy(part).read_only().cast()), Space::Shared)
        } else {
            (self.exact.read_from(cells.start(cells.operator(lane))), Space::ReadOnly)
        };
        (
            Rows { cells, stencil, x: x.read_only(), b: self.b.skip(cells.start(lane)) },
            [space, Space::Global],
        )
    }
}

impl<T: Real> Kernel for Turn<T> {
    fn launch(&self) -> Launch {
        let copy_bytes = (PARTS.len() * size_of::<f32>()) as u32 * self.smoother.cells.per_lane();
        Launch {
            shared_bytes: Smoother::<f32>::SHARED_BYTES + copy_bytes,
            ..self.smoother.launch()
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (level, cells, lane) = (&self.smoother, self.smoother.cells, block.index());
        let (state, start) = (self.lanes.states.get(block, lane), cells.start(lane));
        if state.stopped != 0 {
            return;
        }
        let [from, to] = [state.current, 1 - state.best].map(|copy| self.x.pick(copy).skip(start));
        let (p, (rows, spaces)) = (self.p.skip(start), self.rows(lane, to));
        let (direction, is_at_zero) = (state.step.has_direction(), state.is_at_zero());

        let patches = level.ascend(
            block,
            self.correction,
            #[inline(always)]
            |thread, access| {
                access.if_present(direction).prefetch(thread, p.read_only());
                access.if_present(!is_at_zero).prefetch(thread, from.read_only());
                self.load_and_copy(thread, access, cells.start(cells.operator(lane)))
            },
        );
        let mut finished = block.map(
            &patches,
            #[inline(always)]
            |thread, &(mut patch)| {
                let finished = level.finish(block, thread, &mut patch, p.read_only(), direction);
                let access = level.access(thread);
                access.prefetch(thread, rows.b);
                (
                    finished,
                    access.if_present(!is_at_zero).load(
                        Via(Space::Global, thread),
                        from.read_only(),
                        0.0,
                    ),
                )
            },
        );
        let products = block.map(&finished, |_, (finished, _)| finished.products);
        sum(block, SCRATCH, products, |thread, products| {
            STEP.set(thread, 0_u32, self.lanes.states.get(thread, lane).step.next(products));
        });
        block.sync();

        block.update(
            &mut finished,
            #[inline(always)]
            |thread, (finished, x)| {
                let (access, step) = (level.access(thread), STEP.get(thread, 0_u32));
                let new: [_; SIDE] = array(
                    #[inline(always)]
                    |y| step.take(finished.z[y], finished.p[y], x[y]),
                );
                access.store(thread, p, &array(|y| new[y].0));
                access.store(thread, to, &array(|y| new[y].1));
            },
        );
        block.sync();

        let residuals = block.local(
            #[inline(always)]
            |thread| {
                let access = level.access(thread);
                let (r, norms): (Field<f32>, _) =
                    rows.residuals(thread, spaces, access.place.x, access.first_row(cells));
                access.store(thread, level.r.skip(start), &r);
                (r, norms)
            },
        );
        sum(
            block,
            SCRATCH.cast(),
            block.map(&residuals, |_, &(_, norms)| norms),
            |thread, norms| {
                let mut state = self.lanes.states.get(thread, lane);
                state.step = STEP.get(thread, 0_u32);
                self.lanes.judge(thread, lane, state, norms, self.retries);
            },
        );
        level.descend(
            block,
            #[inline(always)]
            |thread| {
                let (access, copy) =
                    (level.access(thread), array(|part| self.copy(part).read_only()));
                (
                    access,
                    Coefficients::load(Via(Space::Shared, thread), access, copy),
                    block.own(&residuals, thread).0,
                )
            },
        );
    }
}
