//! How the smoother's blocks cover a lane.
//!
//! A block holds a window of patches, one to a thread. Four half sweeps need a halo of four cells,
//! which is one patch.

use super::access::SIDE;
use crate::block::Overlap;
use crate::multigrid::Cells;
use crate::simt::{Block, Thread, WARP};
use crate::tuning::WINDOW_THREADS;

/// The windows of a lane. They depend on its shape alone.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Windows {
    x: Overlap,
    y: Overlap,
}

/// Where a thread's patch lies.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Place {
    pub x: u32,
    pub y: u32,
    /// How many of its rows are in the grid.
    pub rows: u32,
    /// Non-zero if its results are this block's to write.
    pub owned: u32,
}

crate::plain!(Place = 16);

impl Windows {
    /// The cover with the fewest threads; of those, the one with the longest rows.
    pub fn covering(cells: Cells) -> Self {
        let [across, down] = [cells.width, cells.rows].map(|extent| extent.div_ceil(SIDE as u32));
        let axis = |patches, most| Some(Overlap::covering(patches, most, 1)?.trimmed(patches));
        let cover = |length| {
            let x = axis(across, length)?;
            Some(Self { x, y: axis(down, WINDOW_THREADS / x.length)? })
        };
        let covers = (1..=WINDOW_THREADS).rev().filter_map(cover);
        let threads = |cover: &Self| u64::from(cover.per_lane()) * u64::from(cover.threads());
        covers.min_by_key(threads).expect("windows of 16 × 16 patches cover any grid")
    }

    /// Windows in a lane.
    #[inline(always)]
    pub fn per_lane(self) -> u32 {
        self.x.count * self.y.count
    }

    pub(super) fn threads(self) -> u32 {
        (self.x.length * self.y.length).next_multiple_of(WARP)
    }

    /// Threads from a patch to the one above it.
    #[inline(always)]
    pub(super) fn row_threads(self) -> u32 {
        self.x.length
    }

    #[inline(always)]
    pub(super) fn place(self, cells: Cells, block: impl Block, thread: impl Thread) -> Place {
        let window = block.index() % self.per_lane();
        let (column, row) = (thread.index() % self.x.length, thread.index() / self.x.length);
        let locate = |axis: Overlap, window, place| {
            ((axis.start(window) + place) * SIDE as u32, axis.owns(window, place))
        };
        let (x, owns_x) = locate(self.x, window % self.x.count, column);
        let (y, owns_y) = locate(self.y, window / self.x.count, row);
        let present = x < cells.width && row < self.y.length;
        let rows = if present { cells.rows.saturating_sub(y) } else { 0 };
        Place { x, y, rows, owned: u32::from(owns_x && owns_y && rows > 0) }
    }
}
