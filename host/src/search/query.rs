//! A checked query, and how it is cut into units.

use super::clusters::{chance_of, keep_best};
use super::order::{Candidates, Part};
use super::pattern::Compiled;
use super::plan::{self, Work};
use super::{ALL_SEEDS, Algorithm, Area, Keep, Mask, Pattern, QueryError, Searcher};
use crate::{Device, Result};
use lanegrid_kernels::search::Region;

/// A unit's cost on one core, in nanoseconds, where halving it further would still halve that.
const UNIT_COST: f64 = 2e7;
/// The cost above which a unit is halved even for a small gain.
const MOST_UNIT_COST: f64 = 2e9;
/// The hits that a unit may expect. One corner of a 3 × 3 square over all seeds is just below.
const UNIT_HITS: f64 = 3e5;
/// The nanoseconds to test, sort and hand over one hit.
const HIT_COST: f64 = 100.0;

/// A pattern's lowest corner, or a cluster's centre.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hit {
    /// The world's seed.
    pub seed: i64,
    /// The chunk's x. Its blocks start at `16 x`.
    pub x: i32,
    /// The chunk's z.
    pub z: i32,
    /// The slime chunks under the mask, or those that the pattern asks for.
    pub score: u32,
}

#[derive(Clone, Debug)]
pub(super) enum Goal {
    Pattern(Compiled),
    Clusters(Mask, Keep),
}

/// What to find and where, cut into units.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    pub(super) goal: Goal,
    pub(super) candidates: Candidates,
    pub(super) forced: Option<Algorithm>,
    /// The position at which unit 0 starts.
    start: u128,
    /// The positions in each unit, and its likely hits.
    unit_length: u128,
    pub(super) unit_hits: f64,
}

impl Search {
    /// Every place in `area` where `pattern` has its lowest corner, in `seeds` seeds from
    /// `first_seed` on. Seeds wrap around, and the pattern may reach beyond the area.
    ///
    /// # Errors
    /// [`QueryError::SeedCount`] or [`QueryError::Coordinate`].
    pub fn pattern(pattern: Pattern, first_seed: i64, seeds: u64, area: Area) -> Result<Self> {
        if !(1..=ALL_SEEDS).contains(&seeds) {
            return Err(QueryError::SeedCount(seeds).into());
        }
        area.require_room(0..=pattern.width() as i32 - 1, 0..=pattern.height() as i32 - 1)?;
        Ok(Self::cut(
            Goal::Pattern(pattern.compile()),
            Candidates { seed: first_seed, seeds, area },
        ))
    }

    /// The centres in `area` with the most slime chunks under `mask`, in one world.
    ///
    /// # Errors
    /// [`QueryError::Threshold`], [`QueryError::BestCount`] or [`QueryError::Coordinate`].
    pub fn clusters(mask: Mask, keep: Keep, seed: i64, area: Area) -> Result<Self> {
        match keep {
            Keep::AtLeast(found) if found > mask.chunks() => {
                return Err(QueryError::Threshold { found, chunks: mask.chunks() }.into());
            }
            Keep::Best(count) if !(1..=Keep::MOST_BEST).contains(&count) => {
                return Err(QueryError::BestCount(count).into());
            }
            _ => area.require_room(-Mask::REACH..=Mask::REACH, -Mask::REACH..=Mask::REACH)?,
        }
        Ok(Self::cut(Goal::Clusters(mask, keep), Candidates { seed, seeds: 1, area }))
    }

    fn cut(goal: Goal, candidates: Candidates) -> Self {
        let mut search =
            Self { goal, candidates, forced: None, start: 0, unit_length: 1, unit_hits: 0.0 };
        let work = |part: &Part| {
            let region = candidates.region(part).expect("the first row is in the area");
            search.work(&region, u32::MAX, None)
        };
        let mut unit = candidates.all();
        while let Some([half, _]) = unit.halves(1) {
            let Work { nanoseconds: cost, hits } = work(&unit);
            let halves_well = work(&half).nanoseconds < 0.6 * cost || cost > MOST_UNIT_COST;
            if !(unit.spans_worlds() || hits > UNIT_HITS || (cost > UNIT_COST && halves_well)) {
                break;
            }
            unit = half;
        }
        (search.unit_length, search.unit_hits) = (unit.candidates(), work(&unit).hits);
        search
    }

    /// The work in a region, if a best centre must reach `floor`. Without the width of a device's
    /// surveys, it is that of a bitmap.
    pub(super) fn work(&self, region: &Region, floor: u32, survey_columns: Option<u64>) -> Work {
        let (nanoseconds, chance) = match self.goal {
            Goal::Pattern(ref pattern) => {
                (Algorithm::choose(self.forced, pattern.core, region).1, pattern.chance)
            }
            Goal::Clusters(mask, keep) => {
                let threshold = keep.threshold(floor);
                let (_, cost) =
                    Algorithm::choose_for_clusters(self.forced, threshold, region, survey_columns);
                (cost, chance_of(threshold, mask.chunks()))
            }
        };
        let hits = plan::corners(region) * region.seeds as f64 * chance;
        Work { nanoseconds: nanoseconds + HIT_COST * hits, hits }
    }

    /// Uses one algorithm wherever it applies, to test or time it. The units stay as they are.
    #[doc(hidden)]
    pub fn force(self, algorithm: Algorithm) -> Self {
        Self { forced: Some(algorithm), ..self }
    }

    /// All hits, in [order](super#order). For more than memory holds, use [`Searcher::stream`].
    ///
    /// # Errors
    /// Those of the device.
    pub fn hits(&self, device: &Device) -> Result<Vec<Hit>> {
        Searcher::new(device, self)?.run(0..self.units())
    }

    /// How many units it has, numbered from 0. They are independent, the same on every device,
    /// and mostly take one CPU core 10 to 100 ms.
    pub fn units(&self) -> u128 {
        (self.candidates.all().candidates() - self.start).div_ceil(self.unit_length)
    }

    /// Adds the hits of later units to `hits`: at the end, or for [`Keep::Best`] by rank, in which
    /// case the units may come in any order.
    pub fn merge(&self, hits: &mut Vec<Hit>, later: Vec<Hit>) {
        hits.extend(later);
        if let Goal::Clusters(_, Keep::Best(count)) = self.goal {
            keep_best(hits, count);
        }
    }

    /// Where a unit starts in the order of all candidates; past the last unit, where they end.
    /// Unlike a unit's number, a position keeps its meaning in later versions, so store this.
    pub fn position(&self, unit: u128) -> u128 {
        let position = unit.saturating_mul(self.unit_length).saturating_add(self.start);
        position.min(self.candidates.all().candidates())
    }

    /// The rest of the search from a [`position`](Self::position) on, with units from 0 again.
    ///
    /// # Errors
    /// [`QueryError::PastTheEnd`].
    pub fn resume(self, position: u128) -> Result<Self> {
        let end = self.candidates.all().candidates();
        if position > end {
            return Err(QueryError::PastTheEnd { what: "position", found: position, end }.into());
        }
        Ok(Self { start: position, ..self })
    }
}
