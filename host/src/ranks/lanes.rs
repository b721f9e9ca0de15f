//! A batch's lanes, shared out among the ranks.

use super::Ranks;
use crate::poisson::{KeffLane, KeffReport, LaneReport, Report, Status};
use crate::{Error, Result};
use std::fmt::Display;
use std::ops::Range;
use std::time::Duration;

impl Ranks {
    /// Has `solve` take this rank's [`share`](Self::share) of so many lanes, unless that is empty,
    /// and gives every rank the report of all, without histories. Collective.
    ///
    /// # Errors
    /// See [`together`](Self::together). [`Error::in_batch`] numbers a lane within the whole batch.
    pub fn solve<E: Display + From<Error>>(
        &self,
        lanes: usize,
        solve: impl FnOnce(Range<usize>) -> Result<Report, E>,
    ) -> Result<Report, E> {
        let own = self.take_share(lanes, solve, |report| report.lanes().len())?;
        let words = self.concatenate(own.iter().flat_map(Report::lanes).flat_map(encode));
        let cancelled = self.concatenate(own.iter().map(|report| report.cancelled().into()));
        let lanes = words.as_chunks().0.iter().map(decode).collect();
        Ok(Report { lanes, history: Vec::new(), cancelled: cancelled.contains(&1) })
    }

    /// The same for [`keff`](crate::poisson::keff). The times are the longest of any rank.
    pub fn keff<E: Display + From<Error>>(
        &self,
        lanes: usize,
        solve: impl FnOnce(Range<usize>) -> Result<KeffReport, E>,
    ) -> Result<KeffReport, E> {
        let own = self.take_share(lanes, solve, |report| report.lanes.len())?;
        let own_lanes = || own.iter().flat_map(|report| &report.lanes);
        let reports = self.concatenate(own_lanes().flat_map(|lane| encode(&lane.report)));
        let bounds = own_lanes().flat_map(|lane| [lane.keff, lane.error_bound].map(f64::to_bits));
        let bounds = self.concatenate(bounds);
        let lane = |(report, bounds): (_, &[u64; 2])| {
            let [keff, error_bound] = bounds.map(f64::from_bits);
            KeffLane { keff, error_bound, report: decode(report) }
        };
        Ok(KeffReport {
            lanes: reports.as_chunks().0.iter().zip(bounds.as_chunks().0).map(lane).collect(),
            setup_time: self.longest(own.iter().map(|report| report.setup_time).sum()),
            solve_time: self.longest(own.iter().map(|report| report.solve_time).sum()),
        })
    }

    /// The longest of the ranks' times. Collective.
    #[doc(hidden)]
    pub fn longest(&self, time: Duration) -> Duration {
        let times = self.concatenate([time.as_nanos() as u64]);
        Duration::from_nanos(times.into_iter().max().unwrap_or(0))
    }

    fn take_share<R, E: Display + From<Error>>(
        &self,
        lanes: usize,
        solve: impl FnOnce(Range<usize>) -> Result<R, E>,
        lanes_of: impl Fn(&R) -> usize,
    ) -> Result<Option<R>, E> {
        let share = self.share(lanes);
        self.together(|| {
            let report = (!share.is_empty()).then(|| solve(share.clone())).transpose()?;
            match report.as_ref().map_or(0, lanes_of) {
                found if found == share.len() => Ok(report),
                found => Err(Error::argument("a rank's lane count", found, share.len()).into()),
            }
        })
    }
}

const STATUSES: [Status; 4] =
    [Status::Converged, Status::Incompatible, Status::NotConverged, Status::NonFinite];

fn encode(lane: &LaneReport) -> [u64; 5] {
    let LaneReport { status, iterations, residual, floating_components, removed } = *lane;
    [
        status as u64,
        iterations.into(),
        residual.to_bits(),
        floating_components as u64,
        removed.to_bits(),
    ]
}

fn decode(&[status, iterations, residual, floating_components, removed]: &[u64; 5]) -> LaneReport {
    LaneReport {
        status: STATUSES[status as usize],
        iterations: iterations as u32,
        residual: f64::from_bits(residual),
        floating_components: floating_components as usize,
        removed: f64::from_bits(removed),
    }
}
