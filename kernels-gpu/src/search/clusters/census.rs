//! Filling a [`Survey`].

use super::arcs::{self, BAND_ROWS, Row, STEPS, SideBit};
use super::tally::Quartet;
use super::{Roster, Survey};
use crate::search::{Region, Rejections, cell};
use crate::simt::{Atomic, Block, Kernel, Launch, Thread, WARP, array};
use crate::tuning::{CENSUS_FAMILIES, CENSUS_THREADS};
use core::mem::replace;

/// Threads that share a column of a band, with eight rows each.
const TEAM: u32 = BAND_ROWS / 8;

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

    /// A warp's work on the columns of one key.
    #[inline(always)]
    fn count(&self, thread: impl Thread, band: u32, key: u32) {
        let Self { survey, roster, side_bit } = self;
        let (team, octet) = (thread.index() % WARP / TEAM, thread.index() % TEAM);
        let [start, end] = array(|k| roster.starts.skip(key).get(thread, k));
        let mut entry = start + team;
        if entry >= end {
            return;
        }
        let mut next = roster.columns.get(thread, entry);
        // A count is the same in any order, so teams take their rows in turn and share no bank.
        let rows: [[Row; 4]; 2] = array(|half| {
            array(|k| Row::new(thread, half as u32, 4 * octet + (team + k as u32) % 4, key % STEPS))
        });
        while entry < end {
            entry += WARP / TEAM;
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
        Launch { blocks, threads: CENSUS_THREADS, shared_bytes: arcs::BYTES }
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
        let (region, lowest) = (&self.survey.region, used.trailing_zeros());
        arcs::read_rows(block, region, band * BAND_ROWS);
        // A family's tables with a carry are those of the next one without.
        for next in lowest..used.ilog2() + 2 {
            block.sync();
            arcs::build(block, region.periods(), Roster::upper(first).wrapping_add(next));
            block.sync();
            block.spread(
                0..if next > lowest { STEPS * WARP } else { 0 },
                #[inline(always)]
                |thread, item| {
                    self.count(thread, band, (first + next - 1) * STEPS + item as u32 / WARP)
                },
            );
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
