//! Filling a [`Survey`].

use super::Survey;
use super::arcs::{self, BAND_ROWS, Row, STEP, STEPS};
use super::tally::Quartet;
use crate::search::cell::{self, LINEAR_BITS, PERIOD};
use crate::search::{Region, Rejections};
use crate::simt::{Atomic, Block, Const, Kernel, Launch, Thread, WARP, array};
use crate::tuning::MAP_THREADS;

/// Threads that share a column of a band, with eight rows each.
const TEAM: u32 = BAND_ROWS / 8;

/// A survey's columns, in the order of the tables that they need.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Roster {
    /// The columns, by ascending [`key`](Self::key).
    pub columns: Const<u32>,
    /// Where the columns of each key start, and where the last end.
    pub starts: Const<u32>,
}

impl Roster {
    /// How many keys there are: a column's term has 16 upper bits, with its sign.
    pub const KEYS: u32 = 1 << 16;

    /// How many runs of keys share their tables.
    pub const FAMILIES: u32 = Self::KEYS / STEPS;

    /// The upper bits of a column's term, with the linear bits moved to the end.
    pub fn key(x: i32) -> u32 {
        let upper = cell::upper(cell::x_term(x)) % Self::KEYS;
        upper & !(STEPS * STEP - 1) | (upper % STEP * STEPS) | ((upper & LINEAR_BITS) / STEP)
    }

    /// The upper bits of a family's first key.
    #[inline(always)]
    fn upper(family: u32) -> u32 {
        (family / STEP * STEPS * STEP + family % STEP) as i16 as u32
    }
}

/// Bounds the chunks whose first draw gives slime. A block takes one family in one band of rows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Census {
    /// What to fill.
    pub survey: Survey,
    /// Its columns.
    pub roster: Roster,
}

impl Census {
    /// A warp's work on the columns of one key.
    #[inline(always)]
    fn count(&self, thread: impl Thread, band: u32, key: u32) {
        let Self { survey, roster } = self;
        let (team, octet) = (thread.index() % WARP / TEAM, thread.index() % TEAM);
        // With a run for each team, the first loads bring most of the columns into the cache.
        let [start, end] = array(|k| roster.starts.skip(key).get(thread, k));
        let run = (end - start).div_ceil(WARP / TEAM);
        let (mut entry, end) = (start + team * run, end.min(start + (team + 1) * run));
        if entry >= end {
            return;
        }
        let mut column = roster.columns.get(thread, entry);
        // A count is the same in any order, so teams take their rows in turn and share no bank.
        let rows: [[Row; 4]; 2] = array(|half| {
            array(|k| Row::new(thread, half as u32, 4 * octet + (team + k as u32) % 4, key % STEPS))
        });
        while entry < end {
            let low = cell::x_term(survey.region.x(column)) as u32 % PERIOD;
            let halves = array(
                #[inline(always)]
                |half| Quartet::new(array(|k| rows[half][k].may_have_slime(thread, low))),
            );
            survey.set(thread, survey.place(column, band * TEAM + octet), halves);
            entry += 1;
            column = roster.columns.get(thread, entry.min(end - 1));
        }
    }
}

impl Kernel for Census {
    fn launch(&self) -> Launch {
        let blocks = (Roster::FAMILIES * self.survey.bands()) as usize;
        Launch { blocks, threads: MAP_THREADS, shared_bytes: arcs::BYTES }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        // A column's bands run side by side, so that the cache can join what they write.
        let bands = self.survey.bands();
        let (family, band) = (block.index() / bands, block.index() % bands);
        let starts = self.roster.starts.skip(family * STEPS);
        if starts.get(block, 0_u32) == starts.get(block, STEPS) {
            return;
        }
        arcs::build(block, &self.survey.region, band * BAND_ROWS, Roster::upper(family));
        block.spread(
            0..STEPS * WARP,
            #[inline(always)]
            |thread, item| self.count(thread, band, family * STEPS + item as u32 / WARP),
        );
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
            let quartets = survey.octets.cast::<u64>();
            quartets.atomic(
                thread,
                2 * survey.place(column, row / 8) + row / 4 % 2,
                Atomic::Max,
                u64::MAX,
            );
        });
    }
}
