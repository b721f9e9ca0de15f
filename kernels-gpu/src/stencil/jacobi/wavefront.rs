//! The CPU's pass: all sweeps move down a window together, each a row behind the one before.
//!
//! A sweep keeps only its last three rows, so the work stays in the nearest caches, and each
//! row is one loop for the vector unit.

use super::{Pass, Weights};
use crate::block::Overlap;
use crate::simt::{Block, Const, Kernel, Launch, Mut, Real, Shared, Thread, array};

/// Bytes in a row of a window: long enough for the prefetcher, while the rings fit in 48 KB.
const ROW_BYTES: u32 = 2048;
/// Rows in a window: enough to make its halo cheap.
const ROWS: u32 = 272;

/// A [`Pass`] by rows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wavefront<T> {
    pass: Pass<T>,
    across: Overlap,
    down: Overlap,
}

impl<T: Real> Wavefront<T> {
    /// The most sweeps in a pass.
    pub const SWEEPS: u32 = 8;

    /// The pass, unless it has too many sweeps.
    pub fn new(pass: Pass<T>) -> Option<Self> {
        if pass.sweeps > Self::SWEEPS {
            return None;
        }
        let axis =
            |extent, length| Some(Overlap::covering(extent, length, pass.sweeps)?.trimmed(extent));
        Some(Self {
            pass,
            across: axis(pass.nx, ROW_BYTES / size_of::<T>() as u32)?,
            down: axis(pass.ny, ROWS)?,
        })
    }

    /// Where a window's row waits after `sweeps` sweeps.
    #[inline(always)]
    fn ring(sweeps: u32, row: u32) -> Shared<T> {
        Shared::at(((3 * sweeps + row % 3) * ROW_BYTES).into())
    }

    /// Computes a row of sweep number `sweep`, `N` cells at a time.
    #[inline(always)]
    fn relax_row<const N: usize>(
        &self,
        block: impl Block,
        window: [u32; 2],
        sweep: u32,
        row: u32,
        to: impl Target<T>,
    ) {
        let (block, Pass { nx, ny, weights, rhs, .. }) = (block.afresh(), self.pass);
        let (x, y) = (self.across.start(window[0]), self.down.start(window[1]) + row);
        let valid = self.across.valid(window[0], sweep);
        let (start, end) = (valid.start, valid.end.min(nx - x));
        let free = if y > 0 && y + 1 < ny {
            start.max(u32::from(x == 0))..end.min(nx - 1 - x)
        } else {
            end..end
        };
        let [south, centre, north] = array(|k| Self::ring(sweep - 1, row + (k as u32 + 2) % 3));
        let rows = Rows { weights, south, centre, north, rhs: rhs.values.skip(rhs.index(x, y)) };
        let vectors = free.len() as u32 / N as u32;
        if vectors == 0 {
            block.spread(
                free.clone(),
                #[inline(always)]
                |thread, k| to.put(thread, k, rows.relax::<1>(thread, k)),
            );
        } else {
            block.spread(
                0..vectors,
                #[inline(always)]
                |thread, vector| {
                    let k = free.start as usize + vector * N;
                    to.put(thread, k, rows.relax::<N>(thread, k));
                },
            );
            // The last vector overlaps the one before, which is faster than single cells.
            block.sync();
            let last = free.end - N as u32;
            block.spread(
                last..last + 1,
                #[inline(always)]
                |thread, k| to.put(thread, k, rows.relax::<N>(thread, k)),
            );
        }
        let keep = |thread, k| to.put(thread, k, [centre.get(thread, k)]);
        if free.is_empty() {
            return block.spread(start..end, keep);
        }
        // Beside free cells, the border is one cell at most.
        if start < free.start {
            block.spread(start..start + 1, keep);
        }
        if free.end < end {
            block.spread(end - 1..end, keep);
        }
    }
}

/// What a row of cells is computed from.
#[derive(Clone, Copy)]
struct Rows<T> {
    weights: Weights<T>,
    south: Shared<T>,
    centre: Shared<T>,
    north: Shared<T>,
    rhs: Const<T>,
}

impl<T: Real> Rows<T> {
    /// The next values of `N` cells from `first` on.
    #[inline(always)]
    fn relax<const N: usize>(self, thread: impl Thread, first: usize) -> [T; N] {
        let Self { weights, south, centre, north, rhs } = self;
        thread.vector(
            #[inline(always)]
            |k| {
                let k = first + k;
                let beside = [centre.get(thread, k - 1), centre.get(thread, k + 1)];
                let above = [south.get(thread, k), north.get(thread, k)];
                weights.relax(beside, above, weights.source * rhs.get(thread, k))
            },
        )
    }
}

/// Where a row goes: into a ring, or after the last sweep into the result.
trait Target<T>: Copy {
    fn put<const N: usize>(self, thread: impl Thread, first: usize, values: [T; N]);
}

impl<T: Real> Target<T> for Shared<T> {
    #[inline(always)]
    fn put<const N: usize>(self, thread: impl Thread, first: usize, values: [T; N]) {
        self.skip(first).cast().set(thread, 0_usize, values);
    }
}

impl<T: Real> Target<T> for Mut<T> {
    #[inline(always)]
    fn put<const N: usize>(self, thread: impl Thread, first: usize, values: [T; N]) {
        self.skip(first).cast().set(thread, 0_usize, values);
    }
}

impl<T: Real> Kernel for Wavefront<T> {
    fn launch(&self) -> Launch {
        let blocks = self.across.count as usize * self.down.count as usize;
        // As many threads as a block may have: the CPU sizes its tasks by them.
        Launch { blocks, threads: 1024, shared_bytes: 3 * self.pass.sweeps * ROW_BYTES }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        if block.is_serial() { self.run_by::<8>(block) } else { self.run_by::<2>(block) }
    }
}

impl<T: Real> Wavefront<T> {
    #[inline(always)]
    fn run_by<const N: usize>(&self, block: impl Block) {
        let (Pass { nx, ny, sweeps, from, to, .. }, across, down) =
            (self.pass, self.across, self.down);
        let window = [block.index() % across.count, block.index() / across.count];
        let (x, y) = (across.start(window[0]), down.start(window[1]));
        let (columns, rows) = (across.length.min(nx - x), down.length.min(ny - y));
        for front in 0..rows + sweeps {
            if front < rows {
                let (source, ring) =
                    (from.values.skip(from.index(x, y + front)), Self::ring(0, front));
                let target = to.values.skip(to.index(x, y + front));
                if sweeps > 0 {
                    block
                        .spread(0..columns, |thread, k| ring.set(thread, k, source.get(thread, k)));
                } else {
                    block.spread(0..columns, |thread, k| {
                        target.set(thread, k, source.get(thread, k))
                    });
                }
            }
            block.sync();
            for sweep in 1..sweeps.min(front) + 1 {
                let row = front - sweep;
                if row < rows && down.valid(window[1], sweep).contains(&row) {
                    let (ring, target) =
                        (Self::ring(sweep, row), to.values.skip(to.index(x, y + row)));
                    if sweep < sweeps {
                        self.relax_row::<N>(block, window, sweep, row, ring);
                    } else {
                        self.relax_row::<N>(block, window, sweep, row, target);
                    }
                }
                block.sync();
            }
        }
    }
}
