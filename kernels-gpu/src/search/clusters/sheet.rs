//! The bitmap that [`Paint`](super::Paint) fills and [`Score`](super::Score) reads.

use super::MARGIN;
use crate::search::Region;
use crate::search::cell::PERIOD;
use crate::simt::Mut;

/// The most periods along each axis of a [`Sheet`]. A world has 29.
pub const SHEET_PERIODS: u32 = 32;

/// The most columns of a [`Sheet`] in each period. With its margin it then holds no chunk twice.
pub const SHEET_COLUMNS: u32 = PERIOD / 2;

/// A bitmap of one seed's slime chunks: a rectangle, and its copies in the following periods.
///
/// A word holds 32 rows of one column, and words lie as `[z period][x period][word][column]`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sheet {
    /// The lowest corners of the masks. Its `width` spans periods as its `height` does.
    pub region: Region,
    /// Columns of corners in each period.
    pub columns: u32,
    /// The bits.
    pub bits: Mut<u32>,
}

impl Sheet {
    /// The columns of a rectangle: whole groups of four corners, and the mask's margin.
    #[inline(always)]
    pub fn stride(&self) -> u32 {
        self.columns.next_multiple_of(4) + MARGIN
    }

    /// The words down a column.
    #[inline(always)]
    pub fn words(&self) -> u32 {
        (self.region.rows + MARGIN).div_ceil(32)
    }

    /// The periods along x.
    #[inline(always)]
    pub fn periods_across(&self) -> u32 {
        self.region.width.div_ceil(PERIOD.into()) as u32
    }

    /// The words of all rectangles, which must be fewer than 2³².
    pub fn size(&self) -> usize {
        self.start(0, self.region.periods()) as usize
    }

    /// The first word of one rectangle. They lie an odd number of 128-byte lines apart, so that
    /// the copies of a word do not evict each other from a cache.
    #[inline(always)]
    pub(super) fn start(&self, x_period: u32, z_period: u32) -> u32 {
        let lines = (self.words() * self.stride()).div_ceil(32) | 1;
        (z_period * self.periods_across() + x_period) * lines * 32
    }
}
