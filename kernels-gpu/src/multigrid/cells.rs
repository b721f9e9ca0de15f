//! How a batch's cells lie in memory.

use crate::block::{CellStrips, Strips};
use crate::grid::{Grid, Point};

/// The solver's own arrays are `[lane][row][pitch]`: rows are padded with masked cells to whole
/// 16-byte accesses. Operator arrays have `operators` lanes, which is either 1 or `lanes`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cells {
    /// Lanes in the batch.
    pub lanes: u32,
    /// Distinct operators.
    pub operators: u32,
    /// Rows in a lane, plane after plane.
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

    /// The place of a run of four cells in an array without padding, and how many of them it has.
    #[inline(always)]
    pub fn unpadded_quad(self, quad: u32) -> (u32, u32) {
        let (row, column) = (quad / (self.pitch() / 4), quad % (self.pitch() / 4) * 4);
        (row * self.width + column, (self.width - column).min(4))
    }

    /// Where a cell of `grid` lies in its lane.
    #[inline(always)]
    pub fn padded(self, grid: Grid, [x, y, z]: Point) -> u32 {
        (z * grid.extents[1] + y) * self.pitch() + x
    }

    /// The inverse of [`padded`](Self::padded). In the padding, `x` lies outside `grid`.
    #[inline(always)]
    pub fn point(self, grid: Grid, cell: u32) -> Point {
        Grid { extents: [self.pitch(), grid.extents[1], grid.extents[2]], ..grid }.point(cell)
    }

    /// A walk over all runs of four cells.
    #[inline(always)]
    pub fn quads<const RUN: u32>(self) -> Strips<RUN> {
        Strips { lanes: self.lanes, items: self.per_lane() / 4 }
    }

    /// A walk over every cell.
    #[inline(always)]
    pub fn strips(self) -> CellStrips {
        Strips { lanes: self.lanes, items: self.per_lane() }
    }
}
