//! Running a search's units on a device.

use super::clusters::keep_best;
use super::launch::{Launcher, MOST_RECORDS};
use super::order::Part;
use super::query::Goal;
use super::{Hit, Keep, QueryError, Search, order};
use crate::{Device, Result};
use lanegrid_kernels::search::{Record, Region};
use std::fmt;
use std::ops::Range;
use std::time::{Duration, Instant};

/// The most work in one launch, in a CPU core's nanoseconds: about 50 ms on a large GPU. It also
/// keeps the blocks and items of every kernel within 32 bits.
const LAUNCH_COST: f64 = 2e10;

/// The hits that one launch, or one batch, may expect.
const LAUNCH_HITS: f64 = (MOST_RECORDS / 4) as f64;

/// The time for a batch: long beside a launch, and short for someone who waits.
const BATCH_TIME: Duration = Duration::from_millis(200);

/// The hits of some consecutive units.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// The units.
    pub units: Range<u128>,
    /// What [`Searcher::run`] gives for them.
    pub hits: Vec<Hit>,
}

/// A [`Search`] on a device.
///
/// As an iterator it runs all units in turn, in batches of about 0.2 s and of bounded size. It ends
/// after an error.
///
/// ```
/// use lanegrid::Device;
/// use lanegrid::search::{Area, Pattern, Search, Searcher};
///
/// let search = Search::pattern(Pattern::square(2)?, 12345, 1, Area::WORLD)?;
/// let first = Searcher::new(&Device::auto(), &search)?.next().unwrap()?;
/// println!("{} hits in {:?} of {} units", first.hits.len(), first.units, search.units());
/// # Ok::<(), lanegrid::Error>(())
/// ```
pub struct Searcher {
    search: Search,
    launcher: Launcher,
    /// For [`Keep::Best`], the best of all units that it has run.
    best: Vec<Hit>,
    /// The next batch, which may reach past the last unit.
    next: Range<u128>,
}

impl Searcher {
    /// Puts the search's tables, about 1 MB, on the device.
    ///
    /// # Errors
    /// Those of the device.
    pub fn new(device: &Device, search: &Search) -> Result<Self> {
        let cells = match &search.goal {
            Goal::Pattern(pattern) => &pattern.cells[..],
            Goal::Clusters(..) => &[],
        };
        let launcher = Launcher::new(device, cells)?;
        Ok(Self { search: search.clone(), launcher, best: Vec::new(), next: 0..1 })
    }

    /// The hits of these units, in order. Any searcher may run any units, and [`Search::merge`]
    /// joins the results. A GPU wants hundreds of units at a time.
    ///
    /// For [`Keep::Best`] it leaves out centres that cannot be among the best of the whole search,
    /// judging by all that this searcher has seen.
    ///
    /// # Errors
    /// [`QueryError::PastTheEnd`], and those of the device.
    pub fn run(&mut self, units: Range<u128>) -> Result<Vec<Hit>> {
        let (candidates, end) = (self.search.candidates, self.search.units());
        if units.end > end {
            return Err(QueryError::PastTheEnd { what: "unit", found: units.end, end }.into());
        }
        let positions = self.search.position(units.start)..self.search.position(units.end);
        let (mut pending, mut hits) = (candidates.parts(positions), Vec::new());
        pending.reverse();
        while let Some(part) = pending.pop() {
            let Some(region) = candidates.region(&part) else { continue };
            match self.try_part(&part, region)? {
                Some(found) => self.search.merge(&mut hits, found),
                None => {
                    let halves = part.halves().expect("one candidate's records fit into a queue");
                    pending.extend(halves.into_iter().rev());
                }
            }
        }
        Ok(hits)
    }

    /// A box's hits, or `None` if it is to be halved.
    fn try_part(&mut self, part: &Part, region: Region) -> Result<Option<Vec<Hit>>> {
        let (floor, most_hits) = match self.search.goal {
            // Few hits at a time raise the floor sooner.
            Goal::Clusters(_, Keep::Best(count)) => (
                self.best.get(count - 1).map_or(0, |last| last.score),
                LAUNCH_HITS.min(16.0 * count as f64 + 4096.0),
            ),
            _ => (0, LAUNCH_HITS),
        };
        let work = self.search.work(&region, floor);
        let is_large = work.nanoseconds > LAUNCH_COST || work.hits > most_hits;
        if part.spans_worlds() || (is_large && part.candidates() > 1) {
            return Ok(None);
        }
        let records = match self.search.goal {
            Goal::Pattern(ref pattern) => {
                self.launcher.pattern(pattern, self.search.forced, region, work.hits)?
            }
            Goal::Clusters(mask, keep) => {
                self.launcher.clusters(mask, keep.threshold(floor), region, work.hits)?
            }
        };
        Ok(records.map(|records| self.hits_of(&region, records)))
    }

    fn hits_of(&mut self, region: &Region, mut records: Vec<Record>) -> Vec<Hit> {
        order::sort(&mut records);
        let hit = |Record { value, column, row }| {
            let (seed, score) = match &self.search.goal {
                Goal::Pattern(pattern) => (region.seed.wrapping_add(value), pattern.slime),
                Goal::Clusters(..) => (region.seed, value as u32),
            };
            Hit { seed: seed as i64, x: region.x(column), z: region.z(row), score }
        };
        let hits: Vec<Hit> = records.into_iter().map(hit).collect();
        if let Goal::Clusters(_, Keep::Best(count)) = self.search.goal {
            self.best.extend(&hits);
            keep_best(&mut self.best, count);
        }
        hits
    }
}

impl Iterator for Searcher {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let units = self.next.start..self.next.end.min(self.search.units());
        if units.is_empty() {
            return None;
        }
        let start = Instant::now();
        let result = self.run(units.clone());
        let growth = BATCH_TIME.div_duration_f64(start.elapsed()).min(16.0);
        let length =
            ((units.end - units.start) as f64 * growth).min(LAUNCH_HITS / self.search.unit_hits);
        let length = if result.is_ok() { (length as u128).max(1) } else { 0 };
        self.next = units.end..units.end + length;
        Some(result.map(|hits| Batch { units, hits }))
    }
}

impl fmt::Debug for Searcher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Searcher").field("search", &self.search).finish_non_exhaustive()
    }
}
