//! A long search in batches.

use super::order::Part;
use super::searcher::LAUNCH_HITS;
use super::{Hit, Searcher};
use crate::Result;
use std::ops::Range;
use std::time::{Duration, Instant};

/// The time for a batch: long beside a launch, and short for someone who waits.
const BATCH_TIME: Duration = Duration::from_millis(200);

/// The hits of consecutive candidates. Where a batch ends depends on the device's speed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// The hits, for [`Search::merge`](super::Search::merge).
    pub hits: Vec<Hit>,
    /// The [position](super::Search::position) after its last candidate.
    pub end: u128,
}

/// The batches of [`Searcher::stream`], in order. It ends after an error.
#[derive(Debug)]
#[must_use]
pub struct Stream<'a> {
    searcher: &'a mut Searcher,
    /// The units that are not begun, and how many of them to take next.
    units: Range<u128>,
    length: u128,
    /// What is left of those that are.
    pending: Vec<Part>,
    position: u128,
}

impl<'a> Stream<'a> {
    pub(super) fn new(searcher: &'a mut Searcher, units: Range<u128>) -> Self {
        let position = searcher.search.position(units.start);
        Self { searcher, units, length: 1, pending: Vec::new(), position }
    }
}

impl Iterator for Stream<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if self.pending.is_empty() {
            if self.units.is_empty() {
                return None;
            }
            let end = self.units.end.min(self.units.start + self.length);
            self.pending = self.searcher.parts(self.units.start..end);
            self.units.start = end;
        }
        let start = Instant::now();
        let (hits, done) = match self.searcher.work_off(&mut self.pending, LAUNCH_HITS as usize) {
            Ok(batch) => batch,
            Err(error) => {
                (self.units, self.pending) = (0..0, Vec::new());
                return Some(Err(error));
            }
        };
        let growth = BATCH_TIME.div_duration_f64(start.elapsed()).min(16.0);
        let most = (LAUNCH_HITS / self.searcher.search.unit_hits).min(u32::MAX.into());
        self.length = ((self.length as f64 * growth).min(most) as u128).max(1);
        self.position += done;
        Some(Ok(Batch { hits, end: self.position }))
    }
}
