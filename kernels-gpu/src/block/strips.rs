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

    /// Calls `body` for each item of one thread.
    #[inline(always)]
    pub fn walk(self, block: impl Block, thread: impl Thread, mut body: impl FnMut(u32)) {
        let first = block.index() % self.blocks() * (MAP_THREADS * RUN) + thread.index();
        for step in 0..RUN {
            let item = first + step * block.threads();
            if item < self.items {
                body(item);
            }
        }
    }

    /// Calls `body(thread, lane, item)` for each item of a block.
    #[inline(always)]
    pub fn each<B: Block>(self, block: B, body: impl Fn(B::Thread, u32, u32)) {
        let lane = self.lane(block);
        block.each(|thread| self.walk(block, thread, |item| body(thread, lane, item)));
    }
}
