//! The bounds that [`Census`](super::Census) writes and [`Screen`](super::Screen) reads.

use super::MARGIN;
use super::arcs::BAND_ROWS;
use super::tally::Quartet;
use crate::search::Region;
use crate::simt::{Mut, Quad, Thread, WARP, array};

/// The most periods along z of a [`Survey`]: the bits of a word. A world has 29.
pub const SURVEY_PERIODS: u32 = u32::BITS;

/// The rows in a *strip* of a [`Survey`]. With the margin, a warp reads a column of it at once.
pub const STRIP_ROWS: u32 = 8 * WARP - MARGIN;

/// Upper bounds on one seed's slime chunks, in some rows and in their copies along z.
///
/// A quartet holds four rows of one column, and quartets lie as `[column][row / 4]`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Survey {
    /// The lowest corners of the masks.
    pub region: Region,
    /// The quartets, two to an element.
    pub octets: Mut<Quad<u32>>,
}

impl Survey {
    /// The columns: whole groups of four corners, and the margin.
    #[inline(always)]
    pub fn columns(&self) -> u32 {
        (self.region.width as u32).next_multiple_of(4) + MARGIN
    }

    /// The bands of rows, each of which a block fills.
    #[inline(always)]
    pub(super) fn bands(&self) -> u32 {
        (self.region.rows + MARGIN).div_ceil(BAND_ROWS)
    }

    /// The strips. Each shares its margin with the next.
    #[inline(always)]
    pub(super) fn strips(&self) -> u32 {
        self.region.rows.div_ceil(STRIP_ROWS)
    }

    /// The octets in each column.
    #[inline(always)]
    pub(super) fn stride(&self) -> u32 {
        self.bands() * (BAND_ROWS / 8)
    }

    /// All octets, which must be fewer than 2³¹.
    pub fn size(&self) -> usize {
        self.columns() as usize * self.stride() as usize
    }

    /// The index of a column's rows from `8 octet` on.
    #[inline(always)]
    pub(super) fn place(&self, column: u32, octet: u32) -> u32 {
        column * self.stride() + octet
    }

    #[inline(always)]
    pub(super) fn set(&self, thread: impl Thread, place: u32, halves: [Quartet; 2]) {
        self.octets.set(thread, place, Quad(array(|k| halves[k / 2].0[k % 2])));
    }

    /// An octet, in a launch that writes none.
    #[inline(always)]
    pub(super) fn get(&self, thread: impl Thread, place: u32) -> [Quartet; 2] {
        let Quad(words) = self.octets.read_only().get(thread, place);
        array(|half| Quartet([words[2 * half], words[2 * half + 1]]))
    }
}
