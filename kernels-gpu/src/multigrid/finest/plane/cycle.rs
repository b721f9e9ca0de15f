//! The finest level's two halves of a cycle, each one pass over memory.

use super::Smoother;
use super::smoother::SCRATCH;
use crate::block::sum;
use crate::simt::{Block, Const, Kernel, Launch, Mut, Real};

/// Smooths from zero, and restricts the residual.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descend<V>(pub Smoother<V>);

impl<V: Real> Kernel for Descend<V> {
    fn launch(&self) -> Launch {
        self.0.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (level, lane) = (&self.0, self.0.lane(block));
        if level.lanes.get(block, lane).stopped == 0 {
            level.descend(
                block,
                #[inline(always)]
                |thread| {
                    let access = level.locate(block, thread);
                    (
                        access,
                        level.load_packed(thread, access, lane),
                        level.load_r(thread, access, lane),
                    )
                },
            );
        }
    }
}

/// Adds each parent's correction, smooths, and forms the products that the next step of conjugate
/// gradients needs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ascend<V> {
    /// The level.
    pub smoother: Smoother<V>,
    /// The solution on level 1.
    pub correction: Const<V>,
    /// The last direction; not read in a lane's first step.
    pub p: Const<V>,
    /// The cycle's result.
    pub z: Mut<V>,
    /// Each block's share of `[z·r, z·Az, z·Ap, p·r]`.
    pub products: Mut<[f64; 4]>,
}

impl<V: Real> Kernel for Ascend<V> {
    fn launch(&self) -> Launch {
        self.smoother.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (level, lane) = (&self.smoother, self.smoother.lane(block));
        let (state, start) = (level.lanes.get(block, lane), level.cells.start(lane));
        if state.stopped != 0 {
            return;
        }
        let (p, direction) = (self.p.skip(start), state.step.has_direction());
        let patches = level.ascend(
            block,
            self.correction,
            #[inline(always)]
            |thread, access| {
                let coefficients = level.load_packed(thread, access, lane);
                access.if_present(direction).prefetch(thread, p);
                coefficients
            },
        );
        let products = block.map(
            &patches,
            #[inline(always)]
            |thread, &(mut patch)| {
                if level.access(thread).place.owned == 0 {
                    return [0.0; 4];
                }
                let finished = level.finish(block, thread, &mut patch, p, direction);
                level.access(thread).store(thread, self.z.skip(start), &finished.z);
                finished.products
            },
        );
        sum(block, SCRATCH, products, |thread, products| {
            self.products.set(thread, block.index(), products)
        });
    }
}
