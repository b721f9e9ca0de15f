//! Entry slicing: which row owns an entry, for kernels that share out entries and not rows.
//!
//! Stored row `k` owns entry `p` if `offsets[k] ≤ p < offsets[k + 1]`. All searches are exact and
//! in integers, for any run of empty rows and any row length.
//!
//! ```
//! use lanegrid_kernels::simt::{Block, Mut, Shared};
//! use lanegrid_kernels::sparse::slice::{CHUNK_ENTRIES, Rows};
//!
//! /// Writes the row of each entry. A block has `CHUNK_THREADS` and `CHUNK_BYTES`.
//! fn expand(block: impl Block, rows: Rows<u32>, entries: u64, out: Mut<u32>) {
//!     let start = u64::from(block.index()) * u64::from(CHUNK_ENTRIES);
//!     let chunk = rows.chunk(block, start..entries.min(start + u64::from(CHUNK_ENTRIES)));
//!     let owners = Shared::START;
//!     rows.owners(block, chunk, owners);
//!     block.spread(0..chunk.len, |thread, place| {
//!         out.set(thread, start as usize + place, rows.id(thread, owners.get(thread, place)));
//!     });
//! }
//! ```

use crate::block::{exclusive_scan, reduce_bytes};
use crate::simt::{Block, Const, Plain, Quad, Reader, Shared, Thread, array};
use crate::tuning::{MAP_THREADS, OWNER_RUN};
use core::ops::{Range, RangeInclusive};

/// Threads in a block that calls [`Rows::owners`].
pub const CHUNK_THREADS: u32 = MAP_THREADS;
/// The most entries that [`Rows::owners`] takes.
pub const CHUNK_ENTRIES: u32 = CHUNK_THREADS * OWNER_RUN as u32;
/// The shared memory that [`Rows::owners`] needs.
pub const CHUNK_BYTES: u32 = CHUNK_ENTRIES * size_of::<u32>() as u32 + reduce_bytes::<u32>();

/// Past this many rows, a search for each entry costs less than a visit to each row.
const MOST_VISITED_ROWS: u32 = 8 * CHUNK_ENTRIES;
/// Rows whose offsets a thread has in flight together.
const VISITS: usize = 4;
const QUADS: usize = OWNER_RUN / 4;

/// The type of offsets and row numbers: `u32` or `u64`.
pub trait Offset: Plain + Default + Ord + From<u32> + Into<u64> {
    /// The same number, which must fit.
    fn narrowed(value: u64) -> Self;
}

impl Offset for u32 {
    #[inline(always)]
    fn narrowed(value: u64) -> Self {
        value as Self
    }
}

impl Offset for u64 {
    #[inline(always)]
    fn narrowed(value: u64) -> Self {
        value
    }
}

/// The last `k` of `range` with `key(k) ≤ target`, or else its first. `key` never falls.
///
/// A step takes three probes, whose loads overlap. That halves a binary search's waits.
#[inline(always)]
pub fn last_at_most(range: RangeInclusive<u32>, target: u64, key: impl Fn(u32) -> u64) -> u32 {
    let (mut low, mut high) = range.into_inner();
    while low < high {
        let step = (high - low) / 4 + 1;
        let probes: [u32; 3] = array(|k| low + (step * (k as u32 + 1)).min(high - low));
        let keys: [u64; 3] = array(|k| key(probes[k]));
        for k in 0..3 {
            if keys[k] <= target {
                low = probes[k];
            } else {
                high = high.min(probes[k] - 1);
            }
        }
    }
    low
}

/// Where the rows of a matrix with at least one entry start.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rows<I> {
    /// `count + 1` offsets, which start at 0 and never fall.
    pub offsets: Const<I>,
    /// In a hypersparse matrix the number of each stored row, and otherwise null.
    pub ids: Const<I>,
    /// How many rows are stored.
    pub count: u32,
}

/// Consecutive entries, and two stored rows between which all their owners lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// The first entry.
    pub start: u64,
    /// How many entries there are.
    pub len: u32,
    /// The first entry's owner, or an earlier row.
    pub first: u32,
    /// The last entry's owner, or a later row.
    pub last: u32,
}

impl<I: Offset> Rows<I> {
    /// The first entry of a stored row.
    #[inline(always)]
    pub fn offset(&self, reader: impl Reader, row: u32) -> u64 {
        self.offsets.get(reader, row).into()
    }

    /// The number of a stored row in the whole matrix.
    #[inline(always)]
    pub fn id(&self, reader: impl Reader, row: u32) -> I {
        if self.ids.is_null() { row.into() } else { self.ids.get(reader, row) }
    }

    /// The stored row that owns an entry.
    #[inline(always)]
    pub fn owner(&self, reader: impl Reader, entry: u64) -> u32 {
        last_at_most(0..=self.count - 1, entry, |row| self.offset(reader, row))
    }

    /// The chunk of 1 to `u32::MAX` entries, with exactly its first and last owner.
    #[inline(always)]
    pub fn chunk(&self, reader: impl Reader, entries: Range<u64>) -> Chunk {
        let (first, last) =
            (self.owner(reader, entries.start), self.owner(reader, entries.end - 1));
        Chunk { start: entries.start, len: (entries.end - entries.start) as u32, first, last }
    }

    /// The stored row that owns entry `chunk.start + place`. It searches the chunk's rows alone.
    #[inline(always)]
    pub fn owner_in(&self, reader: impl Reader, chunk: Chunk, place: u32) -> u32 {
        let entry = chunk.start + u64::from(place);
        last_at_most(chunk.first..=chunk.last, entry, |row| self.offset(reader, row))
    }

    /// Leaves the stored row that owns entry `chunk.start + place` in `owners[place]`, where all
    /// threads may read it at once. Four barriers.
    ///
    /// The block has [`CHUNK_THREADS`], the chunk at most [`CHUNK_ENTRIES`], and `owners` is
    /// [`CHUNK_BYTES`] long and aligned to 16 bytes.
    #[inline(always)]
    pub fn owners(&self, block: impl Block, chunk: Chunk, owners: Shared<u32>) {
        if chunk.last - chunk.first > MOST_VISITED_ROWS {
            block.spread(0..chunk.len, |thread, place| {
                owners.set(thread, place, self.owner_in(thread, chunk, place as u32));
            });
        } else {
            block.each(|thread| {
                (0..QUADS).for_each(|quad| run_of(thread, owners).set(thread, quad, Quad([0; 4])));
            });
            block.sync();
            block.each(|thread| self.mark_starts(thread, chunk, owners));
            block.sync();
            running_maximum(block, owners);
        }
        block.sync();
    }

    /// Each row that has entries in the chunk writes itself at the first of them.
    #[inline(always)]
    fn mark_starts(&self, thread: impl Thread, chunk: Chunk, owners: Shared<u32>) {
        let [least, most] = [chunk.start, chunk.start + u64::from(chunk.len)].map(I::narrowed);
        let place = |row: u32| {
            let offset: u64 = self.offsets.get(thread, row).max(least).min(most).into();
            (offset - chunk.start) as u32
        };
        let (span, mut next) = (chunk.last - chunk.first, thread.index());
        while next <= span {
            let step = |visit: usize| next + visit as u32 * CHUNK_THREADS;
            // Clamped, so that no load needs a branch.
            let row = |visit| chunk.first + step(visit).min(span);
            let places: [_; VISITS] = array(|visit| [place(row(visit)), place(row(visit) + 1)]);
            for visit in 0..VISITS {
                let [start, end] = places[visit];
                if start < end && step(visit) <= span {
                    owners.set(thread, start, row(visit));
                }
            }
            next = step(VISITS);
        }
    }
}

/// A thread's consecutive places.
#[inline(always)]
fn run_of(thread: impl Thread, places: Shared<u32>) -> Shared<Quad<u32>> {
    places.skip(thread.index() * OWNER_RUN as u32).cast()
}

/// Replaces each of a chunk's values by the greatest up to it. One barrier.
#[inline(always)]
fn running_maximum(block: impl Block, values: Shared<u32>) {
    let greatest = block.local(|thread| {
        let quads = (0..QUADS).map(|quad| run_of(thread, values).get(thread, quad));
        quads.fold(0, |most, Quad([a, b, c, d])| a.max(b).max(c.max(d)).max(most))
    });
    let mut before = exclusive_scan(block, values.skip(CHUNK_ENTRIES), &greatest, u32::max);
    block.update(&mut before, |thread, most| {
        for quad in 0..QUADS {
            let Quad(marks) = run_of(thread, values).get(thread, quad);
            let filled = array(|k| {
                *most = marks[k].max(*most);
                *most
            });
            run_of(thread, values).set(thread, quad, Quad(filled));
        }
    });
}
