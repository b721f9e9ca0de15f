//! Many seeds: the parities of 32 classes at a time, from a table.
//!
//! Consecutive seeds have consecutive sums, so one chunk's parities are a window of the table. A
//! block first combines the rows that most columns of the core share, and then needs one window
//! for each of those columns.

use super::cell::{self, CLASSES, REJECTED_PER_CLASS, SUM_MASK};
use super::survivors::Survivors;
use super::{CORE_SIDE, Core, Queue, Record, Target, funnel, lowest, ones};
use crate::simt::{Block, Const, Kernel, Launch, Shared, Thread, array};
use crate::tuning::{SIEVE_RUNS, SIEVE_THREADS};

/// Words that one thread sieves together.
const RUN: usize = 8;
const RUN_CLASSES: u32 = RUN as u32 * 32;

/// A bit for each class, and then enough of them again that no run wraps around.
const COMBINED_WORDS: u32 = CLASSES / 32 + RUN as u32;

/// The words of a table: a bit for each class, repeated until no block's window wraps.
pub const TABLE_WORDS: u32 = CLASSES / 32 + COMBINED_WORDS;

/// Finds the classes of seeds in which all of a corner's core is marked in a table.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sieve {
    target: Target,
    table: Const<u32>,
    classes: Queue,
    /// The core is the chunks at these columns and rows, and `others`.
    columns: u32,
    rows: u32,
    others: Core,
}

impl Sieve {
    /// With a queue, `table` marks every class that has slime at all: the kernel tests the seeds
    /// that reject a draw, and queues the all-even classes for [`Classes`](super::Classes).
    ///
    /// Without one, `table` marks the even classes, and the kernel tests every seed of those that
    /// are left: at most 2³⁶ seeds in all.
    pub fn new(target: Target, table: Const<u32>, classes: Option<Queue>) -> Self {
        let core = target.core;
        let with = |rows: u8| (0..CORE_SIDE).filter(move |&dx| core.column(dx) & rows == rows);
        let chunks = |&rows: &u8| with(rows).count() as u32 * rows.count_ones();
        let rows = (0..CORE_SIDE).map(|dx| core.column(dx)).max_by_key(chunks).unwrap_or(0);
        let shared: u64 = with(rows).map(|dx| u64::from(rows) << (CORE_SIDE * dx)).sum();
        Self {
            target,
            table,
            classes: classes.unwrap_or(Queue { capacity: 0, ..target.hits }),
            columns: with(rows).map(|dx| 1 << dx).sum(),
            rows: rows.into(),
            others: Core(core.0 & !shared),
        }
    }

    /// The runs at each corner, and the corners in a block.
    #[inline(always)]
    pub fn shape(seeds: u64) -> (u32, u32) {
        let runs = (seeds.min(CLASSES.into()) as u32).div_ceil(RUN_CLASSES);
        (runs, SIEVE_RUNS / runs)
    }

    #[inline(always)]
    fn blocks_across(&self) -> u64 {
        self.target.region.width.div_ceil(Self::shape(self.target.region.seeds).1.into())
    }

    /// The classes from `first` on that are left at one corner.
    #[inline(always)]
    fn sift(&self, thread: impl Thread, first: u32, column: u32, row: u32) -> [u32; RUN] {
        let region = &self.target.region;
        let mut alive = [u32::MAX; RUN];
        for dx in ones(self.columns) {
            let start = first.wrapping_add(cell::x_term(region.x(column + dx)) as u32) % CLASSES;
            let window = Shared::<u32>::START.skip(start / 32);
            keep(&mut alive, |k| window.get(thread, k), start);
        }
        for (dx, dz) in self.others.cells() {
            let start = region.sum(first.into(), column + dx, row + dz) as u32 % CLASSES;
            let window = self.table.skip(start / 32);
            keep(&mut alive, |k| window.get(thread, k), start);
        }
        alive
    }

    /// A hit needs each odd chunk to reject its first draw, which leaves four seeds of the class.
    #[inline(always)]
    fn queue_or_settle(&self, thread: impl Thread, class: u32, column: u32, row: u32) {
        let Target { region, core, .. } = &self.target;
        let sum = |seed: u32, (dx, dz): (u32, u32)| region.sum(seed.into(), column + dx, row + dz);
        let suspects = match core.cells().find(|&chunk| cell::is_odd(sum(class, chunk) as u32)) {
            Some((dx, dz)) => Core(1 << (CORE_SIDE * dx + dz)),
            None => {
                self.classes.push(thread, Record { value: class.into(), column, row });
                *core
            }
        };
        for chunk in suspects.cells() {
            for which in 0..REJECTED_PER_CLASS {
                let rejected = cell::rejected_sum(sum(class, chunk), which);
                let seed = rejected.wrapping_sub(sum(0, chunk)) & SUM_MASK;
                if seed < region.seeds {
                    self.target.confirm(thread, seed, column, row);
                }
            }
        }
    }
}

#[inline(always)]
fn keep(alive: &mut [u32; RUN], window: impl Fn(usize) -> u32, shift: u32) {
    let (low, high): ([u32; RUN], [u32; RUN]) = (array(&window), array(|k| window(k + 1)));
    for k in 0..RUN {
        alive[k] &= funnel(low[k], high[k], shift);
    }
}

impl Kernel for Sieve {
    fn launch(&self) -> Launch {
        Launch {
            blocks: (self.target.region.lines() * self.blocks_across()) as usize,
            threads: SIEVE_THREADS,
            shared_bytes: COMBINED_WORDS * 4 + Survivors::bytes(SIEVE_THREADS * RUN as u32),
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let region = self.target.region;
        let ((runs, most_corners), across) =
            (Self::shape(region.seeds), self.blocks_across() as u32);
        let Some(row) = region.row(block.index() / across) else { return };
        let left = block.index() % across * most_corners;
        let corners = (region.width - u64::from(left)).min(most_corners.into()) as u32;

        // Each word stays with one thread, so no barrier comes between the rows.
        let combined = Shared::<u32>::START;
        let mut survivors = Survivors::new(block, COMBINED_WORDS * 4);
        block.spread(0..COMBINED_WORDS, |thread, word| combined.set(thread, word, u32::MAX));
        for dz in ones(self.rows) {
            let start = region.row_sum(row + dz) as u32 % CLASSES;
            let window = self.table.skip(start / 32);
            block.spread(0..COMBINED_WORDS, |thread, word| {
                let marks = funnel(window.get(thread, word), window.get(thread, word + 1), start);
                combined.set(thread, word, combined.get(thread, word) & marks);
            });
        }

        let queues = self.classes.capacity > 0;
        let turns = if queues { 1 } else { region.seeds.div_ceil(CLASSES.into()) as u32 };
        let classes = region.seeds.min(CLASSES.into()) as u32;
        let mut done = 0;
        block.sync();
        while done < corners * runs {
            block.spread(
                done..(corners * runs).min(done + SIEVE_THREADS),
                #[inline(always)]
                |thread, item| {
                    let (corner, first) =
                        (item as u32 % corners, item as u32 / corners * RUN_CLASSES);
                    let alive = self.sift(thread, first, left + corner, row);
                    for k in 0..RUN {
                        survivors.push(thread, corner * CLASSES + first + 32 * k as u32, alive[k]);
                    }
                },
            );
            survivors.drain(
                block,
                turns,
                #[inline(always)]
                |thread, tag, alive, turn| {
                    let (column, first) = (left + tag / CLASSES, tag % CLASSES);
                    for k in ones(alive & lowest(classes.saturating_sub(first))) {
                        let seed = u64::from(turn) * u64::from(CLASSES) + u64::from(first + k);
                        if queues {
                            self.queue_or_settle(thread, first + k, column, row);
                        } else if seed < region.seeds {
                            self.target.confirm(thread, seed, column, row);
                        }
                    }
                },
            );
            block.sync();
            done += SIEVE_THREADS;
        }
    }
}

const _: () = assert!(SIEVE_RUNS as u64 * CLASSES as u64 <= 1 << 32, "a tag has 32 bits");
