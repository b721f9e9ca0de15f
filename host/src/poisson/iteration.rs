//! A batch's vectors, and the launches that take it from `b` to a checked `x`.

use super::cycle::Cycle;
use super::floating::Projection;
use super::hierarchy::Hierarchy;
use crate::backend::{Plan, Recorder};
use crate::buffer::Buffer;
use crate::{Error, Float, Result};
use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::krylov::{
    Advance, Aim, Candidate, Iterates, Judge, Lane, Lanes, Partials, Peaks, Settle, Start, Verify,
};
use lanegrid_kernels::multigrid::plane::{Ascend, Descend};
use lanegrid_kernels::multigrid::transfer::{Load, Measure, Source, Store, UserArray};
use lanegrid_kernels::simt::{Const, Mut};

/// When a lane stops.
#[derive(Clone, Copy)]
pub(super) struct Stopping {
    pub tolerance: f64,
    pub max_iterations: u32,
}

/// The finest level's vectors and the lanes' states.
pub(super) struct Workspace {
    pub cells: Cells,
    /// Each lane's largest magnitude of `b`.
    pub peaks: Buffer<u64>,
    /// Absent if nothing floats.
    pub projection: Option<Projection>,
    states: Buffer<Lane>,
    stopped: Buffer<u64>,
    /// Non-zero for each lane whose `x` changed after it stopped.
    changed: Buffer<u64>,
    b: Buffer<f64>,
    x: [Buffer<f64>; 2],
    r: Buffer<f32>,
    u: Buffer<f32>,
    z: Buffer<f32>,
    p: Buffer<f32>,
    products: Buffer<[f64; 3]>,
    norms: Buffer<[f64; 2]>,
    cycle: Cycle,
}

/// A workspace with its launches. They point into it and into the hierarchy that it was made for.
pub(super) struct Iteration {
    /// From the scaled `b` to its first residual.
    begin: Plan,
    /// One step of every running lane.
    step: Plan,
    /// From the best iterates to the answers.
    finish: Plan,
    /// The residuals of the answers that changed.
    verify: Plan,
    pub workspace: Workspace,
}

impl Iteration {
    pub fn new(hierarchy: &Hierarchy, lanes: usize) -> Result<Self> {
        let workspace = Workspace::new(hierarchy, lanes)?;
        let plan = |record: fn(&Workspace, &Hierarchy, &mut Recorder)| {
            let mut recorder = Recorder::default();
            record(&workspace, hierarchy, &mut recorder);
            recorder.finish(hierarchy.finest.device())
        };
        Ok(Self {
            begin: plan(Workspace::record_begin)?,
            step: plan(Workspace::record_step)?,
            finish: plan(Workspace::record_finish)?,
            verify: plan(Workspace::record_verify)?,
            workspace,
        })
    }

    /// Solves every lane from zero, and returns their final states.
    ///
    /// # Safety
    /// `hierarchy` is the one that `self` was made for. `b` holds every lane that it strides over,
    /// and `answer` has room for all lanes and is not otherwise in use.
    pub unsafe fn solve<B: Float, X: Float>(
        &mut self,
        hierarchy: &Hierarchy,
        stopping: Stopping,
        b: UserArray<B>,
        answer: Mut<X>,
    ) -> Result<Vec<Lane>> {
        let (device, work) = (hierarchy.finest.device(), &mut self.workspace);
        work.reset()?;
        let (cells, parents) = (work.cells, hierarchy.finest.parents.input());
        let source = Source { cells, parents, b };
        let peaks =
            Peaks { operators: hierarchy.finest.peaks.input(), sources: work.peaks.input() };
        let nothing = Partials { sums: Const::NULL, per_lane: 0 };
        let start = Start {
            cells,
            lanes: work.lanes(),
            peaks,
            residual: work.residual_norms(),
            removed: work.projection.as_ref().map_or(nothing, Projection::squares),
            tolerance: stopping.tolerance,
            // Room for the rounding that `x` meets after its lane has stopped.
            margin: if X::EPSILON > f64::EPSILON { 0.5 } else { 0.99 },
            limit: stopping.max_iterations,
        };
        let (lanes, x, changed) = (work.states.input(), work.answers(), work.changed.output());
        // SAFETY: the workspace was sized from `hierarchy` and `cells`, and is borrowed
        // exclusively. The rest is passed on from the caller.
        unsafe {
            device.run(Measure { source, peaks: work.peaks.output() })?;
            device.run(Load { source, peaks, b: work.b.output() })?;
            self.begin.replay()?;
            device.run(start)?;
            // The first step goes out unasked: it does nothing in a lane that has stopped.
            loop {
                self.step.replay()?;
                if work.stopped.get(0)? == u64::from(cells.lanes) {
                    break;
                }
            }
            self.finish.replay()?;
            device.run(Store { cells, parents, lanes, peaks, x, answer, changed })?;
            self.verify.replay()?;
        }
        work.states.to_vec()
    }
}

impl Workspace {
    fn new(hierarchy: &Hierarchy, lanes: usize) -> Result<Self> {
        let limit = i32::MAX as u64;
        if lanes as u64 > limit {
            return Err(Error::TooLarge { what: "lanes", found: lanes as u128, limit });
        }
        let (device, cells) =
            (hierarchy.finest.device(), Cells { lanes: lanes as u32, ..hierarchy.finest.cells });
        let (len, (products, norms)) = (cells.start(cells.lanes), hierarchy.finest.partial_sums());
        let states = Buffer::unwritten(device, lanes)?;
        Ok(Self {
            cells,
            b: Buffer::unwritten(device, len)?,
            x: [Buffer::unwritten(device, len)?, Buffer::unwritten(device, len)?],
            r: Buffer::unwritten(device, len)?,
            u: Buffer::unwritten(device, len)?,
            z: Buffer::unwritten(device, len)?,
            p: Buffer::unwritten(device, len)?,
            peaks: Buffer::filled(device, lanes, 0)?,
            stopped: Buffer::unwritten(device, 1)?,
            changed: Buffer::unwritten(device, lanes)?,
            products: Buffer::unwritten(device, lanes * products as usize)?,
            norms: Buffer::unwritten(device, lanes * norms as usize)?,
            projection: hierarchy.floats.then(|| Projection::new(hierarchy, cells)).transpose()?,
            cycle: Cycle::new(hierarchy, cells, states.input())?,
            states,
        })
    }

    fn reset(&mut self) -> Result<()> {
        self.states.fill(0)?;
        self.stopped.fill(0)?;
        self.peaks.fill(0)?;
        self.x[1].fill(0)?;
        // Projection changes an answer too. Checking a lane that it left alone does no harm.
        self.changed.fill(self.projection.is_some().into())
    }

    fn lanes(&self) -> Lanes {
        Lanes {
            states: self.states.output(),
            stopped: self.stopped.output(),
            count: self.cells.lanes,
        }
    }

    fn iterates(&self) -> Iterates {
        Iterates(self.x.each_ref().map(Buffer::output))
    }

    /// The iterates once `finish` has run. If it projects, it leaves all in the first copy.
    fn answers(&self) -> Iterates {
        if self.projection.is_some() { Iterates([self.x[0].output(); 2]) } else { self.iterates() }
    }

    fn residual_norms(&self) -> Partials<2> {
        Partials {
            sums: self.norms.input(),
            per_lane: (self.norms.len() / self.states.len()) as u32,
        }
    }

    fn record_residual(
        &self,
        hierarchy: &Hierarchy,
        x: Iterates,
        only: Const<u64>,
        recorder: &mut Recorder,
    ) {
        let candidate = Candidate { lanes: self.states.input(), x, only };
        let vectors = (self.b.input(), self.r.output(), self.norms.output());
        hierarchy.finest.record_residual(recorder, self.cells, candidate, vectors);
    }

    fn record_begin(&self, hierarchy: &Hierarchy, recorder: &mut Recorder) {
        if let Some(projection) = &self.projection {
            projection.record(hierarchy, self.b.output(), projection.removed.output(), recorder);
        }
        self.record_residual(hierarchy, self.iterates(), Const::NULL, recorder);
    }

    fn record_step(&self, hierarchy: &Hierarchy, recorder: &mut Recorder) {
        let (cells, lanes, x) = (self.cells, self.states.input(), self.iterates());
        let coarse_nodes = hierarchy.tiled.first().map_or(0, |level| level.nodes);
        let smoother = hierarchy.finest.smoother(cells, lanes, coarse_nodes, self.r.input());
        recorder.push(Descend {
            smoother,
            u: self.u.output(),
            coarse_b: self.cycle.right_hand_side(),
        });
        let correction = self.cycle.record(hierarchy, 0, recorder);
        recorder.push(Ascend {
            smoother,
            u: self.u.input(),
            correction: correction.z[0],
            p: self.p.input(),
            z: self.z.output(),
            products: self.products.output(),
        });
        let products =
            Partials { sums: self.products.input(), per_lane: smoother.windows.per_lane() };
        recorder.push(Aim { lanes: self.lanes(), products });
        recorder.push(Advance { cells, lanes, z: self.z.input(), p: self.p.output(), x });
        self.record_residual(hierarchy, x, Const::NULL, recorder);
        recorder.push(Judge { lanes: self.lanes(), residual: self.residual_norms() });
    }

    fn record_finish(&self, hierarchy: &Hierarchy, recorder: &mut Recorder) {
        if let Some(projection) = &self.projection {
            recorder.push(Settle {
                cells: self.cells,
                lanes: self.states.input(),
                x: self.iterates(),
            });
            projection.record(hierarchy, self.x[0].output(), Mut::NULL, recorder);
        }
    }

    fn record_verify(&self, hierarchy: &Hierarchy, recorder: &mut Recorder) {
        let changed = self.changed.input();
        self.record_residual(hierarchy, self.answers(), changed, recorder);
        recorder.push(Verify { lanes: self.lanes(), changed, residual: self.residual_norms() });
    }
}
