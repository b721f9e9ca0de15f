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

    /// `a x` for each entry that a thread multiplies.
    #[inline(always)]
    fn terms(&self, thread: impl Thread, layout: Layout, tile: u32, base: u32) -> [T; RUN] {
        let (values, x) = (self.values.skip(tile as usize * (TILE / 4)), self.x.skip(base));
        let values: [_; RUN / 4] = quads(thread, layout, values);
        let term = |k: usize, column: u32| values[k / 4].0[k % 4] * x.get(thread, column);
        let wide_before = tile.saturating_sub(self.narrow) as usize;
        let columns = self.columns.skip((tile as usize + wide_before) * (TILE / 8));
        if tile < self.narrow {
            let pairs: [_; RUN / 8] = quads(thread, layout, columns);
            array(|k| term(k, pairs[k / 8].0[k / 2 % 4] >> (k % 2 * 16) & 0xffff))
        } else {
            let words: [_; RUN / 4] = quads(thread, layout, columns);
            array(|k| term(k, words[k / 4].0[k % 4]))
        }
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
        let filled = |segment: usize| tile.first_row as usize + segment;
        let write =
            |thread, segment, row| self.update.write(thread, row, sum(thread, segment as u32));
        if self.filled_rows.is_null() {
            block.spread(first..end, |thread, segment| write(thread, segment, filled(segment)));
        } else {
            block.spread(first..end, |thread, segment| {
                write(thread, segment, self.filled_rows.get(thread, filled(segment)) as usize);
            });
        }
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
    if run.ends_any() {
        for k in 0..RUN {
            sum = sum + terms[k];
            if run.ends_at(k) {
                scratch.at(segment).set(thread, 0_u32, sum);
                (segment, sum) = (segment + 1, T::ZERO);
            }
        }
    } else {
        // Inside a long row, four chains overlap where one would wait for each addition.
        let chains: [T; 4] = array(|k| (terms[k] + terms[k + 4]) + (terms[k + 8] + terms[k + 12]));
        sum = (chains[0] + chains[1]) + (chains[2] + chains[3]);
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
        let marks = block.local(|thread| self.0.marks(thread, block.index()));
        let terms =
            block.local(|thread| self.0.terms(thread, scratch.layout, block.index(), tile.base));
        // Keeps the assembler from putting each load off until its use, to wait for it there.
        block.sync();
        block.map(&terms, |thread, terms| {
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
                let terms = self.0.terms(thread, scratch.layout, block.index(), tile.base);
                sum_run(thread, scratch, marks.run, &terms);
                marks
            },
        );
        self.0.finish(block, scratch, tile, &marks);
    }
}
