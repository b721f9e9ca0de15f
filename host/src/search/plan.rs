//! Estimates of work, which choose the algorithm and the size of a unit.
//!
//! Costs are nanoseconds on one CPU core, whatever the device. They use only arithmetic that rounds
//! alike everywhere, so that all machines cut a search the same way.

use super::clusters::chance_of;
use super::records::MOST_RECORDS;
use lanegrid_kernels::search::cell::{CLASSES, PERIOD};
use lanegrid_kernels::search::clusters::{MARGIN, Roster, STRIP_ROWS, SURVEY_PERIODS};
use lanegrid_kernels::search::{Core, Region, Sieve, Tiles};
use lanegrid_kernels::tuning::MAP_THREADS;

/// A way to find a pattern, or clusters. All give the same hits, and a search picks the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// Tests every seed at every corner. It is the only one for a pattern without slime.
    Direct,
    /// For few seeds: filters one tile of 131,072² corners by parity, and tests its copies.
    Tiles,
    /// For many seeds: filters 32 seeds at a time by parity, and tests those that are left.
    Sieve,
    /// For up to all seeds: filters as the sieve does, and solves for the top 13 bits.
    Classes,
    /// For clusters: draws every chunk, and counts under the mask where a box has enough.
    Bitmap,
    /// For rare clusters in a vast area: bounds 32 copies of a chunk with one look-up, and draws
    /// only the chunks around the centres that are left.
    Survey,
}

/// An estimate for one region.
#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub nanoseconds: f64,
    pub hits: f64,
}

/// A region's corners.
pub(super) fn corners(region: &Region) -> f64 {
    region.lines() as f64 * region.width as f64
}

/// The share of candidates that a filter leaves, if it passes `share` of all chunks. Neighbours'
/// parities agree more often than by chance, so those past the sixth filter less.
fn surviving(core: Core, share: f64) -> f64 {
    (0..core.count()).map(|chunk| if chunk < 6 { share } else { share + 0.12 }).product()
}

/// The classes that the sieve is likely to queue.
pub(super) fn even_classes(core: Core, region: &Region) -> f64 {
    corners(region) * region.seeds.min(CLASSES.into()) as f64 * surviving(core, 0.5)
}

impl Algorithm {
    fn is_for_clusters(self) -> bool {
        matches!(self, Self::Bitmap | Self::Survey)
    }

    /// The cheapest for clusters in this region, or `forced` wherever it applies, and its cost.
    /// Surveys are at most `survey_columns` wide, and without those are never the cheapest.
    pub(super) fn choose_for_clusters(
        forced: Option<Self>,
        threshold: u32,
        region: &Region,
        survey_columns: Option<u64>,
    ) -> (Self, f64) {
        let bitmap = bitmap_cost(region);
        let survey = survey_columns.map_or(bitmap, |most| survey_cost(threshold, region, most));
        let cheapest = if survey < bitmap { Self::Survey } else { Self::Bitmap };
        match forced.filter(|forced| forced.is_for_clusters()).unwrap_or(cheapest) {
            Self::Survey => (Self::Survey, survey),
            _ => (Self::Bitmap, bitmap),
        }
    }

    /// The cheapest for a pattern in this region, or `forced` wherever it applies, and its cost.
    pub(super) fn choose(forced: Option<Self>, core: Core, region: &Region) -> (Self, f64) {
        let priced = |algorithm: Self| (algorithm, algorithm.cost(core, region));
        match forced.filter(|forced| !forced.is_for_clusters()) {
            _ if core.count() == 0 => priced(Self::Direct),
            Some(forced) => priced(forced),
            None => [Self::Tiles, Self::Sieve, Self::Classes].map(priced).into_iter().fold(
                priced(Self::Direct),
                |best, other| if other.1 < best.1 { other } else { best },
            ),
        }
    }

    fn cost(self, core: Core, region: &Region) -> f64 {
        let (lines, seeds, corners) = (region.lines() as f64, region.seeds as f64, corners(region));
        let tests = corners * seeds * surviving(core, 0.5);
        let rejections = || {
            let rows = f64::from(region.periods()) * f64::from(region.rows + core.height());
            let tries =
                if region.seeds < region.width { 20.0 * seeds } else { region.width as f64 };
            rows * (60.0 + (3.2 + seeds * 4e-10) * tries)
        };
        let sieve = || {
            let (runs, block_corners) = Sieve::shape(region.seeds);
            let blocks = lines * region.width.div_ceil(block_corners.into()) as f64;
            8e3 * blocks + 10.0 * corners * f64::from(runs)
        };
        match self {
            Self::Direct => corners * seeds * if core.count() > 0 { 10.0 } else { 30.0 },
            Self::Tiles => {
                let bands = f64::from(region.rows.div_ceil(Tiles::band(core)));
                let columns = region.width.min(PERIOD.into()).next_multiple_of(MAP_THREADS.into());
                // Copies along a row share most of their test.
                let test = 1.0 + 11.0 / region.width.div_ceil(2 * u64::from(PERIOD)) as f64;
                seeds * bands * (5.0 * columns as f64 + 200.0) + test * tests + rejections()
            }
            Self::Sieve if region.seeds > 1 << 36 => f64::INFINITY,
            Self::Sieve => sieve() + 12.0 * tests + rejections(),
            Self::Classes => {
                let classes = corners * seeds.min(CLASSES.into());
                let middles = (seeds / f64::from(CLASSES)).min(PERIOD.into());
                let solving = even_classes(core, region) * (1e3 + 0.6 * middles);
                sieve() + 30.0 * classes * surviving(core, 0.62) + solving
            }
            Self::Bitmap | Self::Survey => f64::INFINITY,
        }
    }
}

/// The cost of clusters by a bitmap, without that of their hits.
fn bitmap_cost(region: &Region) -> f64 {
    let rows = f64::from((region.rows + MARGIN).next_multiple_of(32));
    rows * (region.width + u64::from(MARGIN)) as f64 * (0.8 + 0.2 * f64::from(region.periods()))
}

/// The suspects that a survey is likely to list. Its second bound has the tail of about 360 chunks.
pub(super) fn suspects(threshold: u32, region: &Region) -> f64 {
    corners(region) / 4.0 * chance_of(threshold, 360)
}

/// The corners across a survey: `most`, or so many that a strip has half of [`MOST_RECORDS`] as suspects.
pub(super) fn survey_columns(threshold: u32, region: &Region, most: u64) -> u64 {
    let height = region.height.min((SURVEY_PERIODS * PERIOD).into());
    let column = Region { width: 1, height, rows: region.rows.min(STRIP_ROWS), ..*region };
    ((MOST_RECORDS as f64 / 2.0 / suspects(threshold, &column)) as u64).clamp(1, most)
}

/// The cost of clusters by surveys at most `most` wide, without that of their hits. It stands to
/// [`bitmap_cost`] as the times of the two do on a GPU.
fn survey_cost(threshold: u32, region: &Region, most: u64) -> f64 {
    let columns = survey_columns(threshold, region, most);
    let strips = region.rows.div_ceil(STRIP_ROWS) * region.periods().div_ceil(SURVEY_PERIODS);
    let lines = f64::from(strips) * f64::from((region.rows.min(STRIP_ROWS) + MARGIN).max(128));
    let families = region.width.div_ceil(columns) * u64::from(Roster::FAMILIES);
    let bounds = lines * (1.4 * region.width as f64 + 200.0 * families as f64);
    // The first bound has the tail of about 372 chunks, and 3 more for a box's corners.
    let boxes = corners(region) / 16.0 * chance_of(threshold.saturating_sub(3), 372);
    bounds + 85.0 * boxes + 250.0 * suspects(threshold, region)
}
