//! The finest level's two halves of a cycle, each one pass over memory.

use super::Smoother;
use super::access::Field;
use super::packed::Coefficients;
use super::smoother::Sweeps;
use crate::block::sum;
use crate::multigrid::krylov::Lane;
use crate::simt::{Block, Const, Kernel, Launch, Mut, Real, Space, Thread};

/// Smooths from zero, and restricts the residual.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descend<V> {
    /// The level.
    pub smoother: Smoother<V>,
    /// The lanes' states.
    pub lanes: Const<Lane>,
    /// What [`FindOpenWindows`](super::FindOpenWindows) wrote. If null, all may be open.
    pub open_windows: Const<u8>,
}

impl<V: Real> Descend<V> {
    #[inline(always)]
    fn is_open(&self, block: impl Block, lane: u32) -> bool {
        let Smoother { cells, windows, .. } = self.smoother;
        let window = block.index() - cells.copy(lane) * windows.per_lane();
        self.open_windows.is_null() || self.open_windows.get(block, window) != 0
    }

    #[inline(always)]
    fn load(&self, block: impl Block, thread: impl Thread, lane: u32) -> (Coefficients, Field<V>) {
        let (level, access) = (&self.smoother, self.smoother.locate(block, thread));
        let (parents, r) =
            (level.load_parents(thread, access, lane), level.load_r(thread, access, lane));
        let coefficients = level.packed.coefficients(thread, level.cells, lane, access.patch());
        level.keep_parents(thread, parents);
        (coefficients, r)
    }
}

impl<V: Real> Kernel for Descend<V> {
    fn launch(&self) -> Launch {
        self.smoother.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (level, lane) = (&self.smoother, self.smoother.lane(block));
        if (self.lanes.get(block, lane).stopped != 0) | !self.is_open(block, lane) {
            return;
        }
        level.descend(
            block,
            lane,
            Sweeps::WITH_HALO,
            #[inline(always)]
            |thread| self.load(block, thread, lane),
        );
    }
}

/// Adds each parent's correction, smooths, and forms the products that the next step of conjugate
/// gradients needs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ascend<V> {
    /// The first half.
    pub descent: Descend<V>,
    /// The solution on level 1.
    pub correction: Const<V>,
    /// The last direction; not read in a lane's first step.
    pub p: Const<V>,
    /// The cycle's result.
    pub z: Mut<V>,
    /// Each block's share of `[z·r, z·Az, z·Ap, p·r]`; not written for a closed window.
    pub products: Mut<[f64; 4]>,
}

impl<V: Real> Kernel for Ascend<V> {
    fn launch(&self) -> Launch {
        self.descent.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (descent, level) = (&self.descent, &self.descent.smoother);
        let lane = level.lane(block);
        let (state, start) = (descent.lanes.get(block, lane), level.cells.start(lane));
        if (state.stopped != 0) | !descent.is_open(block, lane) {
            return;
        }
        let (p, direction) = (self.p.skip(start), state.step.has_direction());
        let patches = level.ascend(
            block,
            lane,
            Sweeps::WITH_HALO,
            (self.correction, Space::ReadOnly),
            #[inline(always)]
            |thread| {
                let equations = descent.load(block, thread, lane);
                level.access(thread).if_present(direction).prefetch(thread, p);
                equations
            },
        );
        let products = block.map(
            &patches,
            #[inline(always)]
            |thread, &(mut patch)| {
                if level.access(thread).place.owned == 0 {
                    return [0.0; 4];
                }
                let finished =
                    level.finish(block, thread, &mut patch, Sweeps::WITH_HALO, p, direction);
                level.access(thread).store(thread, self.z.skip(start), &finished.z);
                finished.products
            },
        );
        sum(block, level.room.scratch, products, |thread, products| {
            self.products.set(thread, block.index(), products)
        });
    }
}
