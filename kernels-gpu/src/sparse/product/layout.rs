//! How a tile lies in memory. It has no row offsets: a bit for each entry says where rows end.

use crate::simt::{Quad, array};
use crate::tuning::PRODUCT_THREADS;

/// Entries in a run: as many as a [`Run`] has bits for.
pub const RUN: usize = 16;
/// Runs in a tile.
pub const RUNS: usize = PRODUCT_THREADS as usize;
/// Entries in a tile, padding included. Padding has a valid column, and belongs to no segment.
pub const TILE: usize = RUN * RUNS;
/// In place of a piece: the segment is a whole row.
pub const NO_PIECE: u32 = u32::MAX;

/// What a block needs to know of its tile.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tile {
    /// The least column. The stored ones count from it.
    pub base: u32,
    /// The row of the first segment, counted among the rows that have entries.
    pub first_row: u32,
    /// The number of segments.
    pub segments: u32,
    /// The piece that the first segment is, if its row began in an earlier tile.
    pub head_piece: u32,
    /// The piece that the last segment is, if its row begins here and goes on in a later tile.
    pub tail_piece: u32,
}

/// Where the segments of a run end. The low half has a bit for each entry that ends one.
///
/// The high half is the first segment that ends here. Where none does, it is the run that the
/// passing segment starts from.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Run(u32);

crate::plain!(Tile = 20, Run = 4);

impl Run {
    /// The runs of a tile whose segments end at these entries.
    pub fn marking(last_entries: impl Iterator<Item = usize>) -> [Self; RUNS] {
        let mut ends = [0_u32; RUNS];
        last_entries.for_each(|entry| ends[entry / RUN] |= 1 << (entry % RUN));
        let (mut segment, mut origin) = (0, 0);
        array(|run| {
            if ends[run] == 0 {
                return Self(origin << RUN);
            }
            let marked = Self(segment << RUN | ends[run]);
            (segment, origin) = (segment + ends[run].count_ones(), run as u32);
            marked
        })
    }

    #[inline(always)]
    pub(super) fn ends_any(self) -> bool {
        self.0 as u16 != 0
    }

    #[inline(always)]
    pub(super) fn ends_at(self, entry: usize) -> bool {
        self.0 >> entry & 1 != 0
    }

    #[inline(always)]
    pub(super) fn first_segment(self) -> u32 {
        self.0 >> RUN
    }

    /// The first run that adds to the segment which leaves this one, run `index`.
    #[inline(always)]
    pub(super) fn origin(self, index: u32) -> u32 {
        if self.ends_any() { index } else { self.0 >> RUN }
    }
}

/// Which entries of a tile each thread multiplies, and where their values and columns lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// For a GPU: neighbouring threads take neighbouring entries, whose columns tend to share
    /// cache lines, and load them from neighbouring addresses.
    Coalesced,
    /// For a CPU: a thread takes its own run, and memory is in the order of the entries.
    Sequential,
}

impl Layout {
    /// The place of item `k` of a thread, where each thread has `count`.
    #[inline(always)]
    pub(super) fn place(self, thread: usize, k: usize, count: usize) -> usize {
        match self {
            Self::Coalesced => k * RUNS + thread,
            Self::Sequential => thread * count + k,
        }
    }

    /// Stores a tile's values.
    pub fn pack<T: Copy>(self, entries: &[T; TILE], quads: &mut [Quad<T>]) {
        self.pack_with::<T, { RUN / 4 }>(quads, |thread, k| entries[self.place(thread, k, RUN)]);
    }

    /// Stores a tile's columns in 16 bits each, which takes half as many quads.
    pub fn pack_narrow(self, columns: &[u32; TILE], quads: &mut [Quad<u32>]) {
        self.pack_with::<u32, { RUN / 8 }>(quads, |thread, k| {
            let column = |k| columns[self.place(thread, k, RUN)];
            column(2 * k) | column(2 * k + 1) << 16
        });
    }

    fn pack_with<T: Copy, const QUADS: usize>(
        self,
        quads: &mut [Quad<T>],
        word: impl Fn(usize, usize) -> T,
    ) {
        for thread in 0..RUNS {
            for quad in 0..QUADS {
                quads[self.place(thread, quad, QUADS)] =
                    Quad(array(|k| word(thread, 4 * quad + k)));
            }
        }
    }
}
