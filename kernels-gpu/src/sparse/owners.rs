//! The row of every entry of a range, in two launches.
//!
//! Picture a walk through the matrix that takes a step for each entry and for each row's end. It
//! enters row `k` at step `offsets[k] + k`. Blocks get equal stretches of that walk, so neither a
//! long row nor a long run of empty ones makes any block late.

use super::slice::{CHUNK_BYTES, CHUNK_ENTRIES, CHUNK_THREADS, Chunk, Offset, Rows, last_at_most};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Reader, Shared, WARP, array};

/// The walk through the entries `start..end`, of which there is at least one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Walk<I> {
    /// The matrix.
    pub rows: Rows<I>,
    /// The first entry.
    pub start: u64,
    /// One past the last entry: below 2⁶³.
    pub end: u64,
}

impl<I: Offset> Walk<I> {
    /// The number of cuts: one before each stretch, and one after the last.
    #[inline(always)]
    pub fn cuts(&self) -> usize {
        let steps = self.end - self.start + u64::from(self.rows.count);
        steps.div_ceil(CHUNK_ENTRIES.into()) as usize + 1
    }

    #[inline(always)]
    fn step_at(&self, cut: usize) -> u64 {
        self.start + cut as u64 * u64::from(CHUNK_ENTRIES)
    }

    /// The stretch that follows a cut, given the row at each cut.
    #[inline(always)]
    fn stretch(&self, reader: impl Reader, cuts: Const<u32>, cut: usize) -> Chunk {
        let (first, last) = (cuts.get(reader, cut), cuts.get(reader, cut + 1));
        let entry = |cut, row| (self.step_at(cut) - u64::from(row)).max(self.start).min(self.end);
        let start = entry(cut, first);
        Chunk { start, len: (entry(cut + 1, last) - start) as u32, first, last }
    }
}

/// Finds the stored row that the walk is in at each cut.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FindCuts<I> {
    /// The walk.
    pub walk: Walk<I>,
    /// One row for each of [`Walk::cuts`].
    pub cuts: Mut<u32>,
}

impl<I: Offset> Kernel for FindCuts<I> {
    fn launch(&self) -> Launch {
        Launch::items(self.walk.cuts())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let rows = self.walk.rows;
        block.items(self.walk.cuts(), |thread, cut| {
            let entered = |row| rows.offset(thread, row) + u64::from(row);
            let row = last_at_most(0..=rows.count - 1, self.walk.step_at(cut), entered);
            self.cuts.set(thread, cut, row);
        });
    }
}

/// Writes the row of each entry, a block for each stretch.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct WriteOwners<I> {
    /// The walk.
    pub walk: Walk<I>,
    /// What [`FindCuts`] wrote.
    pub cuts: Const<u32>,
    /// One row number for each entry of the walk.
    pub owners: Mut<I>,
}

impl<I: Offset> Kernel for WriteOwners<I> {
    fn launch(&self) -> Launch {
        Launch { blocks: self.walk.cuts() - 1, threads: CHUNK_THREADS, shared_bytes: CHUNK_BYTES }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (rows, found) = (self.walk.rows, Shared::START);
        let chunk = self.walk.stretch(block, self.cuts, block.index() as usize);
        if chunk.len == 0 {
            return;
        }
        rows.owners(block, chunk, found);
        let before = (chunk.start - self.walk.start) as usize;
        let out = self.owners.skip(before);
        let owner = |thread, place: usize| rows.id(thread, found.get(thread, place));
        let write = |thread, place| out.set(thread, place, owner(thread, place));

        // From `aligned` on, each warp writes whole cache lines, and four at a time.
        let aligned = ((before as u32).wrapping_neg() % WARP).min(chunk.len);
        let quarter = (chunk.len - aligned) / (4 * WARP) * WARP;
        block.spread(0..aligned, write);
        block.spread(aligned..aligned + quarter, |thread, first| {
            let place = |k: usize| first + k * quarter as usize;
            let four: [I; 4] = array(|k| owner(thread, place(k)));
            (0..4).for_each(|k| out.set(thread, place(k), four[k]));
        });
        block.spread(aligned + 4 * quarter..chunk.len, write);
    }
}
