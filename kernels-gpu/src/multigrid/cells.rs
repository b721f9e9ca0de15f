//! How a batch's cells lie in memory, and how blocks walk them.

use crate::simt::{Block, Launch, Thread, WARP};
use crate::tuning::{CELL_RUN, MAP_THREADS};

/// The solver's own arrays are `[lane][row][pitch]`: rows are padded with masked cells to whole
/// 16-byte accesses. Operator arrays have `operators` lanes, which is either 1 or `lanes`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cells {
    /// Lanes in the batch.
    pub lanes: u32,
    /// Distinct operators.
    pub operators: u32,
    /// Rows in a lane.
    pub rows: u32,
    /// Cells in a row, without padding.
    pub width: u32,
}

impl Cells {
    /// Cells in a row, with padding.
    #[inline(always)]
    pub fn pitch(self) -> u32 {
        self.width.next_multiple_of(4)
    }

    /// Cells in a lane, with padding.
    #[inline(always)]
    pub fn per_lane(self) -> u32 {
        self.rows * self.pitch()
    }

    /// Where a lane starts. The start of lane `lanes` is the length of an array.
    #[inline(always)]
    pub fn start(self, lane: u32) -> usize {
        lane as usize * self.per_lane() as usize
    }

    /// The operator of a lane.
    #[inline(always)]
    pub fn operator(self, lane: u32) -> u32 {
        lane.min(self.operators - 1)
    }

    /// Lanes for each operator. Coarse vectors hold that many copies of a level's nodes.
    #[inline(always)]
    pub fn copies(self) -> u32 {
        self.lanes / self.operators
    }

    /// Which of the [`copies`](Self::copies) a lane uses.
    #[inline(always)]
    pub fn copy(self, lane: u32) -> u32 {
        lane - self.operator(lane)
    }

    /// The place of a cell in an array without padding, unless it is padding.
    #[inline(always)]
    pub fn unpadded(self, cell: u32) -> Option<u32> {
        let (row, column) = (cell / self.pitch(), cell % self.pitch());
        (column < self.width).then_some(row * self.width + column)
    }

    /// A walk over every cell.
    #[inline(always)]
    pub fn strips(self) -> Strips<CELL_RUN> {
        Strips { lanes: self.lanes, items: self.per_lane() }
    }
}

/// A walk over `items` items in each lane, `RUN` to a thread. No block spans two lanes, and a
/// lane's blocks do not depend on the batch, so neither does the order of its sums.
#[derive(Clone, Copy, Debug)]
pub struct Strips<const RUN: u32> {
    /// Lanes in the batch.
    pub lanes: u32,
    /// Items in each lane.
    pub items: u32,
}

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
}
