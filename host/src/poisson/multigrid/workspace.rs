//! The state of a solve that does not depend on the cycle's precision.

use super::floating::Projection;
use super::footprint;
use super::hierarchy::Hierarchy;
use crate::Result;
use crate::backend::Recorder;
use crate::buffer::Buffer;
use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::krylov::{
    Begin, Candidate, Iterates, Lane, Lanes, Partials, Progress,
};
use lanegrid_kernels::simt::{Const, Mut, Real};

/// `b`, `x` and the lanes' states.
pub(super) struct Workspace {
    pub cells: Cells,
    /// Each lane's largest magnitude of `b`.
    pub peaks: Buffer<u64>,
    /// Absent if nothing floats.
    pub projection: Option<Projection>,
    pub states: Buffer<Lane>,
    pub progress: Buffer<Progress>,
    /// Non-zero for each lane that wants an `f64` cycle.
    pub retries: Buffer<u64>,
    /// Non-zero for each lane whose `x` changed after it stopped.
    pub changed: Buffer<u64>,
    pub b: Buffer<f64>,
    x: [Buffer<f64>; 2],
    norms: Buffer<[f64; 2]>,
}

impl Workspace {
    pub fn new(hierarchy: &Hierarchy, lanes: usize) -> Result<Self> {
        hierarchy
            .finest
            .device()
            .expect_room(footprint::solving(hierarchy.finest.shape, lanes)?)?;
        let (device, cells) =
            (hierarchy.finest.device(), Cells { lanes: lanes as u32, ..hierarchy.finest.cells });
        let (len, norms) = (cells.start(cells.lanes), hierarchy.finest.residual_sums());
        Ok(Self {
            cells,
            b: Buffer::unwritten(device, len)?,
            x: [hierarchy.finest.vector(len)?, hierarchy.finest.vector(len)?],
            peaks: Buffer::filled(device, lanes, 0)?,
            progress: Buffer::unwritten(device, 1)?,
            changed: Buffer::unwritten(device, lanes)?,
            norms: Buffer::unwritten(device, lanes * norms as usize)?,
            projection: hierarchy.floats.then(|| Projection::new(hierarchy, cells)).transpose()?,
            states: Buffer::unwritten(device, lanes)?,
            retries: Buffer::unwritten(device, lanes)?,
        })
    }

    pub fn begin(&self, r: Mut<f32>) -> Begin {
        Begin {
            cells: self.cells,
            b: self.b.output(),
            r,
            norms: self.norms.output().cast(),
            progress: self.progress.output(),
            retries: self.retries.output(),
            changed: self.changed.output(),
        }
    }

    pub fn lanes(&self) -> Lanes {
        Lanes {
            states: self.states.output(),
            progress: self.progress.output(),
            count: self.cells.lanes,
        }
    }

    pub fn iterates(&self) -> Iterates {
        Iterates(self.x.each_ref().map(Buffer::output))
    }

    /// The iterates once `finish` has run. If it projects, it leaves all in the first copy.
    pub fn answers(&self) -> Iterates {
        if self.projection.is_some() { Iterates([self.x[0].output(); 2]) } else { self.iterates() }
    }

    pub fn residual_norms(&self) -> Partials<2> {
        Partials {
            sums: self.norms.output(),
            per_lane: (self.norms.len() / self.states.len()) as u32,
        }
    }

    pub fn record_residual<V: Real>(
        &self,
        hierarchy: &Hierarchy,
        x: Iterates,
        only: Const<u64>,
        r: Mut<V>,
        recorder: &mut Recorder,
    ) {
        let candidate = Candidate { lanes: self.states.input(), x, only };
        let vectors = (self.b.input(), r, self.norms.output());
        hierarchy.finest.record_residual(recorder, self.cells, candidate, vectors);
    }
}
