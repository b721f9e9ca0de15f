//! The options of one solve, and watching it as it goes.

use super::LaneReport;
use crate::Result;
use crate::buffer::Buffer;
use lanegrid_kernels::multigrid::krylov::Lane;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

type Callback<'a> = Box<dyn FnMut(Progress) -> ControlFlow<()> + Send + 'a>;

/// How one solve is to run. By default it starts from zero, unwatched.
#[derive(Default)]
#[must_use]
pub struct Run<'a> {
    warm: bool,
    history: bool,
    progress: Option<Callback<'a>>,
}

impl<'a> Run<'a> {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts from the values that the answer's array holds. A lane whose guess has a larger
    /// residual than zero has, or is not finite, starts from zero.
    pub fn warm_start(self) -> Self {
        Self { warm: true, ..self }
    }

    /// Keeps each lane's residuals, for [`Report::history`](super::Report::history).
    pub fn history(self) -> Self {
        Self { history: true, ..self }
    }

    /// Calls `callback` before each iteration. `Break` cancels the solve, which then returns each
    /// lane's best iterate with its true residual and status.
    pub fn progress(self, callback: impl FnMut(Progress) -> ControlFlow<()> + Send + 'a) -> Self {
        Self { progress: Some(Box::new(callback)), ..self }
    }

    pub(super) fn is_warm(&self) -> bool {
        self.warm
    }
}

/// One [`Run`] for all slices of a batch, some of which are solved at the same time.
pub(super) struct SharedRun<'a> {
    warm: bool,
    history: bool,
    /// The callback, and its last answer. Once that is `Break`, it stands.
    progress: Option<Mutex<(Callback<'a>, ControlFlow<()>)>>,
}

impl<'a> SharedRun<'a> {
    pub fn new(Run { warm, history, progress }: Run<'a>) -> Self {
        let progress = progress.map(|callback| Mutex::new((callback, ControlFlow::Continue(()))));
        Self { warm, history, progress }
    }

    pub fn for_slice(&self) -> Run<'_> {
        let run = Run { warm: self.warm, history: self.history, progress: None };
        let Some(shared) = &self.progress else { return run };
        run.progress(|progress| {
            let (callback, answer) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
            (*answer)?;
            *answer = callback(progress);
            *answer
        })
    }
}

impl fmt::Debug for Run<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut run = formatter.debug_struct("Run");
        run.field("warm", &self.warm).field("history", &self.history).finish_non_exhaustive()
    }
}

/// Where a solve stands.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The most iterations that any lane has taken.
    pub iterations: u32,
    /// The lanes that have yet to stop.
    pub running: usize,
    /// The largest relative residual among them.
    pub residual: f64,
}

/// A [`Run`] in progress.
pub(super) struct Watch<'a> {
    run: Run<'a>,
    /// For each lane, the residual after each number of iterations.
    pub history: Vec<Vec<f64>>,
    pub cancelled: bool,
}

impl<'a> Watch<'a> {
    pub fn new(run: Run<'a>) -> Self {
        Self { run, history: Vec::new(), cancelled: false }
    }

    pub fn is_warm(&self) -> bool {
        self.run.warm
    }

    /// Whether anyone wants to know of each iteration.
    pub fn is_watched(&self) -> bool {
        self.run.history || self.run.progress.is_some()
    }

    /// Looks at the lanes before an iteration, if they are watched.
    pub fn goes_on(&mut self, states: &Buffer<Lane>) -> Result<bool> {
        if !self.is_watched() {
            return Ok(true);
        }
        let states = states.to_vec()?;
        self.record(&states);
        let running = || states.iter().filter(|lane| lane.stopped == 0);
        if let Some(callback) = self.run.progress.as_mut().filter(|_| running().next().is_some()) {
            let progress = Progress {
                iterations: states.iter().map(|lane| lane.iterations).max().unwrap_or(0),
                running: running().count(),
                residual: running().map(residual_of).fold(0.0, f64::max),
            };
            self.cancelled = callback(progress).is_break();
        }
        Ok(!self.cancelled)
    }

    /// Enters each lane's latest residual in the history.
    pub fn record(&mut self, states: &[Lane]) {
        self.history.resize(if self.run.history { states.len() } else { 0 }, Vec::new());
        for (history, lane) in self.history.iter_mut().zip(states) {
            history.truncate(lane.iterations as usize);
            history.push(residual_of(lane));
        }
    }
}

fn residual_of(lane: &Lane) -> f64 {
    LaneReport::new(lane, 0).residual
}
