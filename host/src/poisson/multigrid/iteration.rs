//! The launches that take a batch from `b` to a checked `x`.

use super::floating::Projection;
use super::hierarchy::Hierarchy;
use super::stepper::Stepper;
use super::workspace::Workspace;
use crate::backend::Plan;
use crate::buffer::host_vec;
use crate::poisson::run::Watch;
use crate::{Float, Result};
use lanegrid_kernels::field::Values;
use lanegrid_kernels::multigrid::Peaks;
use lanegrid_kernels::multigrid::krylov::{
    AdoptGuess, Clear, Lane, Partials, Resume, Settle, Start, Verify,
};
use lanegrid_kernels::multigrid::transfer::{Load, LoadGuess, Measure, Source, Store, UserArray};
use lanegrid_kernels::simt::{Const, Mut};

/// When a lane stops.
#[derive(Clone, Copy)]
pub struct Stopping {
    pub tolerance: f64,
    pub max_iterations: u32,
}

/// A workspace with its launches. They point into it and into the hierarchy that it was made for.
pub(super) struct Iteration {
    /// Takes its floating means off `b`, and begins again.
    project: Plan,
    /// From the scaled guess to the residual of the better start. Made when first needed.
    warm: Option<Plan>,
    single: Stepper<f32>,
    /// Made when a lane first needs it, with the plan that sets those lanes running again.
    double: Option<(Plan, Stepper<f64>)>,
    /// From the best iterates to the answers.
    finish: Plan,
    /// The residuals of the answers that changed.
    verify: Plan,
    /// The lanes after the last solve. Fresh pages would cost more than the copy.
    states: Vec<Lane>,
    pub workspace: Workspace,
}

impl Iteration {
    pub fn new(hierarchy: &Hierarchy, lanes: usize) -> Result<Self> {
        let (device, work) = (hierarchy.finest.device(), Workspace::new(hierarchy, lanes)?);
        let single = Stepper::single(hierarchy, &work)?;
        let project = Plan::record(device, |recorder| {
            if let Some(projection) = &work.projection {
                projection.record(
                    hierarchy,
                    work.b.output(),
                    projection.removed.output(),
                    Mut::NULL,
                    recorder,
                );
                recorder.push(work.begin(single.r()));
            }
        })?;
        let finish = Plan::record(device, |recorder| {
            if let Some(projection) = &work.projection {
                let (lanes, x) = (work.states.input(), work.iterates());
                recorder.push(Settle { cells: work.cells, lanes, x });
                projection.record(hierarchy, x.pick(0), Mut::NULL, work.changed.output(), recorder);
            }
        })?;
        let verify = Plan::record(device, |recorder| {
            let changed = work.changed.input();
            work.record_residual(hierarchy, work.answers(), changed, single.r(), recorder);
            recorder.push(Verify { lanes: work.lanes(), changed, residual: work.residual_norms() });
        })?;
        let mut states = host_vec(lanes)?;
        states.resize(lanes, Lane::default());
        Ok(Self {
            project,
            warm: None,
            single,
            double: None,
            finish,
            verify,
            states,
            workspace: work,
        })
    }

    /// Solves every lane, from zero or from what `answer` holds, and returns their final states.
    ///
    /// # Safety
    /// `hierarchy` is the one that `self` was made for. `b` holds every lane that it strides over,
    /// and `answer` has room for all lanes and is not otherwise in use.
    /// For a warm start it is initialised.
    pub unsafe fn solve<B: Float, X: Float>(
        &mut self,
        hierarchy: &Hierarchy,
        stopping: Stopping,
        b: UserArray<B>,
        answer: Mut<X>,
        watch: &mut Watch<'_>,
    ) -> Result<&[Lane]> {
        let (device, work) = (hierarchy.finest.device(), &mut self.workspace);
        let (cells, parents) = (work.cells, hierarchy.finest.parents.input());
        let measure = Measure { source: Source { cells, parents, b }, peaks: work.peaks.output() };
        let peaks =
            Peaks { operators: hierarchy.finest.peaks.input(), sources: work.peaks.input() };
        let (begin, nothing) =
            (work.begin(self.single.r()), Partials { sums: Mut::NULL, per_lane: 0 });
        let start = Start {
            cells,
            lanes: work.lanes(),
            peaks,
            residual: begin.partials(),
            removed: work.projection.as_ref().map_or(nothing, Projection::squares),
            // Zero meets any tolerance above 1, and a huge one would overflow when squared.
            tolerance: stopping.tolerance.min(2.0),
            // Room for the rounding that `x` meets after its lane has stopped.
            margin: if X::EPSILON > f64::EPSILON { 0.5 } else { 0.99 },
            limit: stopping.max_iterations,
        };
        let (lanes, x, changed) = (work.states.input(), work.answers(), work.changed.output());
        // SAFETY: the workspace was sized from `hierarchy` and `cells`, and is borrowed
        // exclusively. The rest is passed on from the caller.
        unsafe {
            if measure.is_needed() {
                work.peaks.fill(0)?;
                device.run(measure)?;
            }
            device.run(Load { measure, peaks, begin })?;
            self.project.replay()?;
            device.run(start)?;
            if watch.is_warm() {
                let guess = Values::array(answer.read_only(), hierarchy.finest.shape.cells());
                device.run(LoadGuess { cells, parents, peaks, guess, x: work.iterates() })?;
                let r = self.single.r();
                let warm = self.warm.take().map_or_else(|| warm_start(hierarchy, work, r), Ok)?;
                self.warm.insert(warm).replay()?;
                work.retries.fill(0)?;
            }
            let mut steps = 0;
            if self.single.run(work, watch, &mut steps)? > 0 {
                let double = self.double.take().map_or_else(|| in_double(hierarchy, work), Ok)?;
                let (resume, stepper) = self.double.insert(double);
                resume.replay()?;
                stepper.run(work, watch, &mut steps)?;
            }
            self.finish.replay()?;
            device.run(Store { cells, parents, lanes, peaks, x, answer, changed })?;
            self.verify.replay()?;
        }
        work.states.read(0, &mut self.states)?;
        Ok(&self.states)
    }
}

/// Starts each lane from the better of zero and its guess. It marks the former in `retries`.
fn warm_start(hierarchy: &Hierarchy, work: &Workspace, r: Mut<f32>) -> Result<Plan> {
    let (x, rejected) = (work.iterates(), work.retries.output());
    Plan::record(hierarchy.finest.device(), |recorder| {
        // A constant on a floating component would only use up digits.
        if let Some(projection) = &work.projection {
            projection.record(hierarchy, x.pick(0), Mut::NULL, Mut::NULL, recorder);
        }
        work.record_residual(hierarchy, x, Const::NULL, r, recorder);
        recorder.push(AdoptGuess {
            lanes: work.lanes(),
            residual: work.residual_norms(),
            rejected,
        });
        work.record_residual(hierarchy, x, rejected.read_only(), r, recorder);
    })
}

/// The steps with an `f64` cycle, and the plan that resumes the lanes that want them.
fn in_double(hierarchy: &Hierarchy, work: &Workspace) -> Result<(Plan, Stepper<f64>)> {
    let (stepper, retries) = (Stepper::double(hierarchy, work)?, work.retries.input());
    let resume = Plan::record(hierarchy.finest.device(), |recorder| {
        recorder.push(Resume { lanes: work.lanes(), retries });
        let (lanes, x) = (work.states.input(), work.iterates());
        recorder.push(Clear { cells: work.cells, lanes, x });
        work.record_residual(hierarchy, x, Const::NULL, stepper.r(), recorder);
    })?;
    Ok((resume, stepper))
}
