//! Taking a batch through a device that cannot hold it all.
//!
//! Two host threads, each with a stream of its own, take slices in turn. While one copies, the
//! other computes. A lane's bits do not depend on its batch, so slicing does not show.

use super::grid::Shape;
use super::multigrid::footprint;
use super::run::SharedRun;
use super::{Report, Run};
use crate::{Device, Error, Float, Output, Result};
use ndarray::{ArrayViewMutD, Axis};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many lanes of `shape`, which is `[ny, nx]` or `[nz, ny, nx]`, to give `device` at once: as
/// many as will fit it on any medium, or else one.
///
/// # Errors
/// [`Error::TooLarge`] or [`Error::OutOfMemory`] if not even one lane can fit.
pub fn lanes_at_once(device: &Device, shape: &[usize]) -> Result<usize> {
    let shape = Shape::new("a lane", shape, [false; 3])?;
    device.expect_room(footprint::least(shape, 1, 1)?)?;
    Ok(footprint::lanes_that_fit(device, shape).max(1))
}

/// Has `solve` fill `x`, in slices if need be. That takes inputs that are all `on_host`.
pub(super) fn solve<X: Float>(
    device: &Device,
    shape: Shape,
    on_host: bool,
    (x, run): (Output<'_, X>, Run<'_>),
    solve: impl Fn(&Device, Range<usize>, Output<'_, X>, Run<'_>) -> Result<Report> + Sync,
) -> Result<Report> {
    let lanes = x.shape().iter().product::<usize>() / shape.cells();
    let (x, run) = match x.into_view() {
        Ok(x) if on_host && lanes > 1 => (x, SharedRun::new(run)),
        Ok(whole) => return solve(device, 0..lanes, whole.into(), run),
        Err(whole) => return solve(device, 0..lanes, whole, run),
    };
    let slice = |device: &Device, lanes, x: &mut ArrayViewMutD<X>| {
        solve(device, lanes, x.into(), run.for_slice())
    };
    let reports = deal(device, shape, (0..lanes, x), |x, lanes| x.split_at(Axis(0), lanes), slice)?;
    Ok(Report {
        lanes: reports.iter().flat_map(Report::lanes).copied().collect(),
        cancelled: reports.iter().any(Report::cancelled),
        history: reports.into_iter().flat_map(|report| report.history).collect(),
    })
}

/// Runs `work` on slices of a job, and returns the results in order. A job is some lanes, and
/// their part `P` of an output, which `split` cuts after so many lanes.
pub(super) fn deal<P: Send, R: Send>(
    device: &Device,
    shape: Shape,
    job: (Range<usize>, P),
    split: impl Fn(P, usize) -> (P, P) + Sync,
    work: impl Fn(&Device, Range<usize>, &mut P) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let fitting = footprint::lanes_that_fit(device, shape);
    let overlaps = (2..job.0.len()).contains(&fitting) && !device.shares_host_memory();
    let slice_lanes = if overlaps { fitting / 2 } else { fitting.max(1) };
    let queue = Mutex::new(Queue { jobs: vec![job], slice_lanes, results: Vec::new() });
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let serve = |device: &Device| {
        while let Some((lanes, mut part)) = Queue::next(lock(), &split) {
            match work(device, lanes.clone(), &mut part) {
                // Other programs may hold some of the memory.
                Err(Error::OutOfMemory { .. }) if lanes.len() > 1 => lock().retry(lanes, part),
                result => lock().finish(lanes.start, result),
            }
        }
    };
    let sibling = overlaps.then(|| device.sibling()).transpose()?;
    std::thread::scope(|scope| {
        if let Some(sibling) = &sibling {
            scope.spawn(|| serve(sibling));
        }
        serve(device);
    });
    let mut results = std::mem::take(&mut lock().results);
    results.sort_by_key(|&(first, _)| first);
    results.into_iter().map(|(_, result)| result).collect()
}

struct Queue<P, R> {
    /// The earliest lanes are last.
    jobs: Vec<(Range<usize>, P)>,
    slice_lanes: usize,
    results: Vec<(usize, Result<R>)>,
}

impl<P, R> Queue<P, R> {
    fn next(
        mut queue: MutexGuard<'_, Self>,
        split: impl Fn(P, usize) -> (P, P),
    ) -> Option<(Range<usize>, P)> {
        let (lanes, part) = queue.jobs.pop()?;
        if lanes.len() <= queue.slice_lanes {
            return Some((lanes, part));
        }
        let ((first, rest), cut) =
            (split(part, queue.slice_lanes), lanes.start + queue.slice_lanes);
        queue.jobs.push((cut..lanes.end, rest));
        Some((lanes.start..cut, first))
    }

    /// After an error only earlier lanes go on, so that the first lane at fault is the one named.
    fn finish(&mut self, first: usize, result: Result<R>) {
        if result.is_err() {
            self.jobs.retain(|(lanes, _)| lanes.start < first);
        }
        self.results.push((first, result.map_err(|error| error.in_batch(first))));
    }

    fn retry(&mut self, lanes: Range<usize>, part: P) {
        self.slice_lanes = self.slice_lanes.min(lanes.len() / 2);
        self.jobs.push((lanes, part));
    }
}
