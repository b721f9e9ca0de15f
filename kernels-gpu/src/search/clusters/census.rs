//! Filling a [`Survey`].

use super::arcs::{self, BAND_ROWS, Row, STEP, STEPS, SideBit};
use super::tally::Quartet;
use super::{Roster, Survey};
use crate::search::{Region, Rejections, cell};
use crate::simt::{Atomic, Block, Kernel, Launch, Shared, Thread, WARP, array};
use crate::tuning::{CENSUS_FAMILIES, CENSUS_THREADS};
use core::mem::replace;
use core::ops::Range;

/// Threads that share a column of a band, with eight rows each.
const TEAM: u32 = BAND_ROWS / 8;

// A block's families must have consecutive upper bits.
const _: () = assert!(STEP.is_multiple_of(CENSUS_FAMILIES));

/// The keys of a block, which its warps take in turn.
const KEYS: u32 = CENSUS_FAMILIES * STEPS;
const WARPS: u32 = CENSUS_THREADS / WARP;
const _: () = assert!(STEPS.is_multiple_of(WARPS), "the warps share a family's steps evenly");

/// The block's part of [`Roster::starts`].
const STARTS: Shared<u32> = Shared::at(arcs::BYTES as u64);

/// Bounds the chunks whose first draw gives slime. A block takes a few families in one band.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Census {
    survey: Survey,
    roster: Roster,
    side_bit: SideBit,
}

impl Census {
    /// Fills a survey, given the roster of its columns.
    pub fn new(survey: Survey, roster: Roster) -> Self {
        Self { survey, roster, side_bit: SideBit::TOP }
    }

    /// The roster's entries for a thread's team, of the block's `key`th key. With a run for each
    /// team, their first loads bring nearly all columns of the key into the cache.
    #[inline(always)]
    fn entries(thread: impl Thread, key: u32) -> Range<u32> {
        let [start, end] = array(|k| STARTS.skip(key).get(thread, k));
        let (team, run) = (thread.index() % WARP / TEAM, (end - start).div_ceil(WARP / TEAM));
        start + team * run..end.min(start + (team + 1) * run)
    }

    /// The column of the first of those entries, if there is one.
    #[inline(always)]
    fn first_column(&self, thread: impl Thread, key: u32) -> u32 {
        let entries = Self::entries(thread, key.min(KEYS - 1));
        if entries.is_empty() { 0 } else { self.roster.columns.get(thread, entries.start) }
    }

    /// A warp's work on the columns of one key, of which each thread has its first in `next`.
    #[inline(always)]
    fn count(&self, thread: impl Thread, band: u32, key: u32, mut next: u32) {
        let Self { survey, roster, side_bit } = self;
        let (team, octet) = (thread.index() % WARP / TEAM, thread.index() % TEAM);
        let Range { start: mut entry, end } = Self::entries(thread, key);
        if entry >= end {
            return;
        }
        // A count is the same in any order, so teams take their rows in turn and share no bank.
        let rows: [[Row; 4]; 2] = array(|half| {
            array(|k| Row::new(thread, half as u32, 4 * octet + (team + k as u32) % 4, key % STEPS))
        });
        while entry < end {
            entry += 1;
            let column = replace(&mut next, roster.columns.get(thread, entry.min(end - 1)));
            let class = cell::raised_class(cell::x_term(survey.region.x(column)) as u32);
            let halves = array(
                #[inline(always)]
                |half| {
                    Quartet::new(array(|k| rows[half][k].may_have_slime(thread, class, *side_bit)))
                },
            );
            survey.set(thread, survey.place(column, band * TEAM + octet), halves);
        }
    }
}

impl Kernel for Census {
    fn launch(&self) -> Launch {
        let blocks = (Roster::FAMILIES / CENSUS_FAMILIES * self.survey.bands()) as usize;
        Launch { blocks, threads: CENSUS_THREADS, shared_bytes: arcs::BYTES + 4 * (KEYS + 1) }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        // A column's bands run side by side, so that the cache can join what they write.
        let bands = self.survey.bands();
        let (first, band) = (block.index() / bands * CENSUS_FAMILIES, block.index() % bands);
        let starts = self.roster.starts.skip(first * STEPS);
        let start = |family: u32| starts.get(block, family * STEPS);
        let used =
            (0..CENSUS_FAMILIES).map(|k| u32::from(start(k) < start(k + 1)) << k).sum::<u32>();
        if used == 0 {
            return;
        }
        let (region, lowest, highest) = (&self.survey.region, used.trailing_zeros(), used.ilog2());
        arcs::read_rows(block, region, band * BAND_ROWS);
        block.spread(0..KEYS + 1, |thread, key| STARTS.set(thread, key, starts.get(thread, key)));
        block.sync();

        // A key's first columns load during the key before, since they wait behind many writes.
        let first_key = |thread: u32, family: u32| family * STEPS + thread / WARP;
        let mut ahead =
            block.local(|thread| self.first_column(thread, first_key(thread.index(), lowest)));
        // A family's tables with a carry are those of the next one without, so each turn builds
        // those of `next` and counts the family before it.
        for next in lowest..highest + 2 {
            arcs::build(block, region.periods(), Roster::upper(first).wrapping_add(next));
            block.sync();
            block.update(
                &mut ahead,
                #[inline(always)]
                |thread, ahead| {
                    let mut key = first_key(thread.index(), lowest.max(next.saturating_sub(1)));
                    while key < next * STEPS {
                        let column = replace(ahead, self.first_column(thread, key + WARPS));
                        self.count(thread, band, key, column);
                        key += WARPS;
                    }
                },
            );
            block.sync();
        }
    }
}

/// Gives the highest bound to each quartet with a slime chunk whose first draw is rejected.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Amend {
    /// A survey after its census.
    pub survey: Survey,
    /// The table.
    pub rejections: Rejections,
}

impl Amend {
    #[inline(always)]
    fn chunks(&self) -> Region {
        let survey = &self.survey;
        Region { width: survey.columns().into(), rows: BAND_ROWS * survey.bands(), ..survey.region }
    }
}

impl Kernel for Amend {
    fn launch(&self) -> Launch {
        Launch::items(Rejections::threads(&self.chunks()).1)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let survey = &self.survey;
        self.rejections.find(block, &self.chunks(), |thread, _, column, row, _| {
            let quartet = 2 * survey.place(column, row / 8) + row / 4 % 2;
            survey.octets.cast::<u64>().atomic(thread, quartet, Atomic::Max, u64::MAX);
        });
    }
}
