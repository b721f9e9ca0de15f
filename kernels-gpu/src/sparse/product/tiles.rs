//! The product of one tile. Its two kernels differ only in how a run's terms reach its thread, so
//! they give the same bits.

use super::{Layout, NO_PIECE, RUN, RUNS, Run, TILE, Tile, Update, total};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Plain, Quad, Real, Shared, Thread, array};
use crate::tuning::PRODUCT_THREADS;

/// The arrays of one product.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Product<T> {
    /// One for each tile.
    pub tiles: Const<Tile>,
    /// [`RUNS`] for each tile.
    pub runs: Const<Run>,
    /// [`TILE`] for each tile.
    pub values: Const<Quad<T>>,
    /// [`TILE`] for each tile: of 16 bits in the narrow tiles, and of 32 in the others.
    pub columns: Const<Quad<u32>>,
    /// The rows that have entries; null if all do.
    pub filled_rows: Const<u32>,
    /// The vector to multiply.
    pub x: Const<T>,
    /// Receives the segments of split rows.
    pub pieces: Mut<T>,
    /// Receives whole rows.
    pub update: Update<T>,
    /// The number of tiles.
    pub count: u32,
    /// How many of them are narrow. These come first.
    pub narrow: u32,
}

/// A block's shared memory: a value for each entry or segment, and one for each run.
#[derive(Clone, Copy)]
struct Scratch<T> {
    layout: Layout,
    start: Shared<T>,
}

impl<T: Real> Scratch<T> {
    /// On a GPU a gap follows every 128 bytes, so that runs start in different banks.
    #[inline(always)]
    fn slot(self, index: u32) -> u32 {
        match self.layout {
            Layout::Coalesced => index + index / (128 / size_of::<T>() as u32),
            Layout::Sequential => index,
        }
    }

    #[inline(always)]
    fn at(self, index: u32) -> Shared<T> {
        self.start.skip(self.slot(index))
    }

    /// For each run, the sum after its last end.
    #[inline(always)]
    fn tails(self) -> Shared<T> {
        self.at(TILE as u32)
    }
}

/// A thread's run, and the first run that adds to its first segment.
#[derive(Clone, Copy)]
struct Marks {
    run: Run,
    origin: u32,
}

/// The entries that a thread multiplies.
#[derive(Clone, Copy)]
struct Entries<T> {
    values: [Quad<T>; RUN / 4],
    columns: [u32; RUN],
}

impl<T: Real> Entries<T> {
    /// `a x` for each, where `x` starts at the tile's least column.
    #[inline(always)]
    fn terms(&self, thread: impl Thread, x: Const<T>) -> [T; RUN] {
        array(|k| self.values[k / 4].0[k % 4] * x.get(thread, self.columns[k]))
    }
}

impl<T: Real> Product<T> {
    fn launch(&self, layout: Layout) -> Launch {
        let slots = Scratch::<T> { layout, start: Shared::START }.slot(TILE as u32) + RUNS as u32;
        let shared_bytes = slots * size_of::<T>() as u32;
        Launch { blocks: self.count as usize, threads: PRODUCT_THREADS, shared_bytes }
    }

    #[inline(always)]
    fn marks(&self, thread: impl Thread, tile: u32) -> Marks {
        let (runs, before) = (self.runs.skip(tile as usize * RUNS), thread.index().max(1) - 1);
        let origin = runs.stream(thread, before).origin(before);
        Marks { run: runs.stream(thread, thread.index()), origin }
    }

    #[inline(always)]
    fn entries(&self, thread: impl Thread, layout: Layout, tile: u32) -> Entries<T> {
        let values = quads(thread, layout, self.values.skip(tile as usize * (TILE / 4)));
        let wide_before = tile.saturating_sub(self.narrow) as usize;
        let columns = self.columns.skip((tile as usize + wide_before) * (TILE / 8));
        let columns = if tile < self.narrow {
            let pairs: [_; RUN / 8] = quads(thread, layout, columns);
            array(|k| pairs[k / 8].0[k / 2 % 4] >> (k % 2 * 16) & 0xffff)
        } else {
            let words: [_; RUN / 4] = quads(thread, layout, columns);
            array(|k| words[k / 4].0[k % 4])
        };
        Entries { values, columns }
    }

    /// Completes the sums that [`sum_run`] began, and stores them. Two barriers.
    #[inline(always)]
    fn finish<B: Block>(&self, block: B, scratch: Scratch<T>, tile: Tile, marks: &B::Local<Marks>) {
        block.sync();
        block.map(marks, |thread, &Marks { run, origin }| {
            if run.ends_any() {
                let carry = total(origin..thread.index(), |run| scratch.tails().get(thread, run));
                let sum = scratch.at(run.first_segment());
                sum.set(thread, 0_u32, carry + sum.get(thread, 0_u32));
            }
        });
        block.sync();

        let sum = |thread, segment| scratch.at(segment).get(thread, 0_u32);
        let first = u32::from(tile.head_piece != NO_PIECE);
        let end = tile.segments - u32::from(tile.tail_piece != NO_PIECE);
        block
            .spread(0..first, |thread, _| self.pieces.set(thread, tile.head_piece, sum(thread, 0)));
        block.spread(end..tile.segments, |thread, _| {
            self.pieces.set(thread, tile.tail_piece, sum(thread, end));
        });
        block.spread(first..end, |thread, segment| {
            let mut row = tile.first_row as usize + segment;
            if !self.filled_rows.is_null() {
                row = self.filled_rows.get(thread, row) as usize;
            }
            self.update.write(thread, row, sum(thread, segment as u32));
        });
    }
}

/// A thread's `N` quads of a tile.
#[inline(always)]
fn quads<Q: Plain, const N: usize>(thread: impl Thread, layout: Layout, tile: Const<Q>) -> [Q; N] {
    array(|quad| tile.stream(thread, layout.place(thread.index() as usize, quad, N)))
}

/// Stores the sum of each segment that ends in a run, as far as it lies there, and of the rest.
#[inline(always)]
fn sum_run<T: Real>(thread: impl Thread, scratch: Scratch<T>, run: Run, terms: &[T; RUN]) {
    let (mut segment, mut sum) = (run.first_segment(), T::ZERO);
    for k in 0..RUN {
        sum = sum + terms[k];
        if run.ends_at(k) {
            scratch.at(segment).set(thread, 0_u32, sum);
            (segment, sum) = (segment + 1, T::ZERO);
        }
    }
    scratch.tails().set(thread, thread.index(), sum);
}

/// The product in [`Layout::Coalesced`]. The terms cross between threads in shared memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Coalesced<T>(pub Product<T>);

impl<T: Real> Kernel for Coalesced<T> {
    fn launch(&self) -> Launch {
        self.0.launch(Layout::Coalesced)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let scratch = Scratch { layout: Layout::Coalesced, start: Shared::START };
        let tile = self.0.tiles.stream(block, block.index());
        let x = self.0.x.skip(tile.base);
        let marks = block.local(|thread| self.0.marks(thread, block.index()));
        let entries = block.local(|thread| self.0.entries(thread, scratch.layout, block.index()));
        // Without this the assembler puts loads off to save registers, and the block waits for
        // memory five times, not twice.
        block.sync();
        block.map(&entries, |thread, entries| {
            let terms = entries.terms(thread, x);
            for k in 0..RUN {
                scratch.at(thread.index()).set(thread, scratch.slot((k * RUNS) as u32), terms[k]);
            }
        });
        block.sync();
        let terms =
            block.local(|thread| array(|k| scratch.at(thread.index() * RUN as u32).get(thread, k)));
        // The sums take the place of the terms.
        block.sync();
        block.map(&terms, |thread, terms| {
            sum_run(thread, scratch, block.own(&marks, thread).run, terms);
        });
        self.0.finish(block, scratch, tile, &marks);
    }
}

/// The product in [`Layout::Sequential`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sequential<T>(pub Product<T>);

impl<T: Real> Kernel for Sequential<T> {
    fn launch(&self) -> Launch {
        self.0.launch(Layout::Sequential)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let scratch = Scratch { layout: Layout::Sequential, start: Shared::START };
        let tile = self.0.tiles.stream(block, block.index());
        let marks = block.local(
            #[inline(always)]
            |thread| {
                let marks = self.0.marks(thread, block.index());
                let entries = self.0.entries(thread, scratch.layout, block.index());
                let terms = entries.terms(thread, self.0.x.skip(tile.base));
                sum_run(thread, scratch, marks.run, &terms);
                marks
            },
        );
        self.0.finish(block, scratch, tile, &marks);
    }
}
