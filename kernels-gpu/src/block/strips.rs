//! How blocks walk the lanes of a batch.

use crate::simt::{Block, Launch, Thread, WARP};
use crate::tuning::{CELL_RUN, MAP_THREADS};

/// A walk over `items` items in each lane, `RUN` to a thread. No block spans two lanes, and a
/// lane's blocks do not depend on the batch, so neither does the order of its sums.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Strips<const RUN: u32> {
    /// Lanes in the batch.
    pub lanes: u32,
    /// Items in each lane.
    pub items: u32,
}

/// The walk of a kernel that takes one cell at a time.
pub type CellStrips = Strips<CELL_RUN>;

impl<const RUN: u32> Strips<RUN> {
    /// Blocks for each lane.
    #[inline(always)]
    pub fn blocks(self) -> u32 {
        self.items.div_ceil(MAP_THREADS * RUN)
    }

    /// The launch.
    pub fn launch(self, shared_bytes: u32) -> Launch {
        let threads = self.items.div_ceil(RUN).next_multiple_of(WARP).min(MAP_THREADS);
        Launch { blocks: self.lanes as usize * self.blocks() as usize, threads, shared_bytes }
    }

    /// The lane of a block.
    #[inline(always)]
    pub fn lane(self, block: impl Block) -> u32 {
        block.index() / self.blocks()
    }

    /// Where an item lies in an array of all lanes.
    #[inline(always)]
    pub fn index(self, lane: u32, item: u32) -> usize {
        lane as usize * self.items as usize + item as usize
    }

    /// Calls `body(thread, value, item)` for each item of a block, on its thread's own value, which
    /// starts as `start`. Each step is a phase, so that a CPU meets the items in their order.
    #[inline(always)]
    pub fn fold<B: Block, T: Copy>(
        self,
        block: B,
        start: T,
        body: impl Fn(B::Thread, &mut T, u32),
    ) -> B::Local<T> {
        let (first, mut values) =
            (block.index() % self.blocks() * (MAP_THREADS * RUN), block.local(|_| start));
        for step in 0..RUN {
            block.update(
                &mut values,
                #[inline(always)]
                |thread, value| {
                    let item = first + thread.index() + step * block.threads();
                    if item < self.items {
                        body(thread, value, item);
                    }
                },
            );
        }
        values
    }

    /// Calls `body(thread, lane, item)` for each item of a block.
    #[inline(always)]
    pub fn each<B: Block>(self, block: B, body: impl Fn(B::Thread, u32, u32)) {
        let lane = self.lane(block);
        self.fold(
            block,
            (),
            #[inline(always)]
            |thread, (), item| body(thread, lane, item),
        );
    }
}
