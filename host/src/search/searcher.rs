//! Running a search's units on a device.

use super::clusters::keep_best;
use super::launch::Launcher;
use super::order::Part;
use super::query::Goal;
use super::records::MOST_RECORDS;
use super::survey::MOST_SURVEY_ROWS;
use super::{Hit, Keep, QueryError, Search, Stream, order};
use crate::{Device, Result};
use lanegrid_kernels::search::{Record, Region};
use std::fmt;
use std::ops::Range;

/// The most work in one launch, in a CPU core's nanoseconds: about 50 ms on a large GPU. It also
/// keeps the blocks and items of every kernel within 32 bits.
const LAUNCH_COST: f64 = 2e10;

/// The hits that one launch, or one batch, may expect.
pub(super) const LAUNCH_HITS: f64 = (MOST_RECORDS / 4) as f64;

/// A [`Search`] on a device.
///
/// ```
/// use lanegrid::Device;
/// use lanegrid::search::{Area, Pattern, Search, Searcher};
///
/// let search = Search::pattern(Pattern::square(2)?, 12345, 1, Area::WORLD)?;
/// let mut searcher = Searcher::new(&Device::auto(), &search)?;
/// for batch in searcher.stream(0..search.units())?.take(2) {
///     println!("{} hits", batch?.hits.len());
/// }
/// # Ok::<(), lanegrid::Error>(())
/// ```
pub struct Searcher {
    pub(super) search: Search,
    launcher: Launcher,
    /// For [`Keep::Best`], the best of all units that it has run.
    best: Vec<Hit>,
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
        Ok(Self { search: search.clone(), launcher, best: Vec::new() })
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
        self.require(&units)?;
        let mut pending = self.parts(units);
        Ok(self.work_off(&mut pending, usize::MAX)?.0)
    }

    /// [`run`](Self::run) in batches of about 0.2 s and at most three million hits. A unit may hold
    /// a hundred times its share of hits, so only this bounds the memory.
    ///
    /// # Errors
    /// [`QueryError::PastTheEnd`].
    pub fn stream(&mut self, units: Range<u128>) -> Result<Stream<'_>> {
        self.require(&units).map(|()| Stream::new(self, units))
    }

    fn require(&self, units: &Range<u128>) -> Result<()> {
        let (found, end) = (units.end, self.search.units());
        if found > end {
            return Err(QueryError::PastTheEnd { what: "unit", found, end }.into());
        }
        Ok(())
    }

    /// The boxes of these units, last first.
    pub(super) fn parts(&self, units: Range<u128>) -> Vec<Part> {
        let positions = self.search.position(units.start)..self.search.position(units.end);
        self.search.candidates.parts(positions).into_iter().rev().collect()
    }

    /// Searches boxes from the end of `pending` until there are none or `enough` hits. Returns the
    /// hits, and the positions that are done.
    pub(super) fn work_off(
        &mut self,
        pending: &mut Vec<Part>,
        enough: usize,
    ) -> Result<(Vec<Hit>, u128)> {
        let (mut hits, mut done) = (Vec::new(), 0);
        while let Some(part) = pending.pop_if(|_| hits.len() < enough) {
            if let Some(found) = self.try_part(&part)? {
                self.search.merge(&mut hits, found);
                done += part.candidates();
            } else {
                let is_pattern = matches!(self.search.goal, Goal::Pattern(_));
                let layer = if is_pattern { 1 } else { MOST_SURVEY_ROWS };
                let halves = part.halves(layer).expect("one candidate's records fit into a queue");
                pending.extend(halves.into_iter().rev());
            }
        }
        Ok((hits, done))
    }

    /// A box's hits, or `None` if it is to be halved.
    fn try_part(&mut self, part: &Part) -> Result<Option<Vec<Hit>>> {
        let Some(region) = self.search.candidates.region(part) else { return Ok(Some(Vec::new())) };
        let (floor, most_hits) = match self.search.goal {
            // Few hits at a time raise the floor sooner.
            Goal::Clusters(_, Keep::Best(count)) => (
                self.best.get(count - 1).map_or(0, |last| last.score),
                LAUNCH_HITS.min(16.0 * count as f64 + 4096.0),
            ),
            _ => (0, LAUNCH_HITS),
        };
        let work = self.search.work(&region, floor, self.launcher.survey_columns());
        let is_large = work.nanoseconds > LAUNCH_COST || work.hits > most_hits;
        if part.spans_worlds() || (is_large && part.candidates() > 1) {
            return Ok(None);
        }
        let records = match self.search.goal {
            Goal::Pattern(ref pattern) => {
                self.launcher.pattern(pattern, self.search.forced, region, work.hits)?
            }
            Goal::Clusters(mask, keep) => {
                let (threshold, forced) = (keep.threshold(floor), self.search.forced);
                self.launcher.clusters(mask, threshold, forced, region, work.hits)?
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

impl fmt::Debug for Searcher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Searcher").field("search", &self.search).finish_non_exhaustive()
    }
}
