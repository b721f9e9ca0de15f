//! The launches of a step of conjugate gradients, and the vectors that only they need.

use super::cycle::Cycle;
use super::hierarchy::{Hierarchy, dense_nodes};
use super::schedule::RESIDENT;
use super::sweeps::Vectors;
use super::workspace::Workspace;
use crate::Result;
use crate::backend::{Plan, Recorder};
use crate::buffer::Buffer;
use lanegrid_kernels::multigrid::finest::plane::{Recurrence, Resident, Smoother};
use lanegrid_kernels::multigrid::krylov::{Advance, Aim, Judge, Partials};
use lanegrid_kernels::multigrid::tiles::Levels;
use lanegrid_kernels::simt::{Const, Mut, Real};

/// What the launches of a step point to.
pub(super) struct Parts<'a, V> {
    pub hierarchy: &'a Hierarchy,
    pub work: &'a Workspace,
    pub cycle: &'a Cycle<V>,
    pub vectors: Vectors<V>,
}

/// Recorded steps of every running lane.
pub(super) struct Steps {
    pub one: Plan,
    /// All that the lanes need, where one launch can take them.
    pub all: Option<Plan>,
    _storage: Box<dyn Send + Sync>,
}

impl<V: Real> Parts<'_, V> {
    /// A launch for each part of a step. `retries` marks the lanes that this precision fails in.
    /// If it is null, they go on.
    pub fn in_passes(&self, retries: Mut<u64>) -> Result<Steps> {
        let &Self { hierarchy: hierarchy @ Hierarchy { finest, .. }, work, cycle, vectors } = self;
        let (device, cells, lanes, x) =
            (finest.device(), work.cells, work.states.input(), work.iterates());
        let z = finest.vector(work.b.len())?;
        let sums = finest.vector(cells.lanes as usize * finest.product_sums() as usize)?;
        let Vectors { r, p, .. } = vectors;
        let one = Plan::record(device, |recorder| {
            let solve_coarse =
                |recorder: &mut Recorder| cycle.record(hierarchy, 0, recorder).z[0].read_only();
            finest.record_cycle(
                recorder,
                cells,
                lanes,
                vectors,
                (z.output(), sums.output()),
                solve_coarse,
            );
            let products = Partials { sums: sums.output(), per_lane: finest.product_sums() };
            recorder.push(Aim { lanes: work.lanes(), products });
            recorder.push(Advance {
                cells,
                lanes,
                openings: finest.gaps.openings(),
                z: z.input(),
                p,
                x,
            });
            work.record_residual(hierarchy, x, Const::NULL, r, recorder);
            recorder.push(Judge { lanes: work.lanes(), residual: work.residual_norms(), retries });
        })?;
        Ok(Steps { one, all: None, _storage: Box::new((z, sums)) })
    }
}

impl Parts<'_, f32> {
    /// One launch, for planes that fit a window.
    pub fn resident(&self, smoother: Smoother<f32>) -> Result<Steps> {
        let &Self { hierarchy: hierarchy @ Hierarchy { finest, tiled, .. }, work, cycle, vectors } =
            self;
        let levels: Vec<_> = (0..tiled.len()).map(|index| cycle.level(hierarchy, index)).collect();
        let list = Buffer::from_slice(finest.device(), &levels)?;
        let largest = tiled.iter().map(|level| level.smoothed.largest).max().unwrap_or(0);
        let coarse = Levels::new(
            list.input(),
            RESIDENT,
            levels.len() as u32,
            dense_nodes(work.cells),
            largest,
        );
        let coarse = (coarse, levels.first().map_or(Const::NULL, |level| level.z.read_only()));
        let (lanes, b, x, retries) =
            (work.lanes(), work.b.input(), work.iterates(), work.retries.output());
        let (recurrence, rounded) =
            (Recurrence { lanes, b, p: vectors.p, x, retries }, finest.rounded.view(0));
        let kernel = Resident::new(smoother, coarse, recurrence, rounded);
        let plan = |pauses| {
            let kernel = kernel.pausing(pauses);
            Plan::record(finest.device(), |recorder| match &finest.exact {
                Some(exact) => recorder.push(kernel.with_exact(exact.view(0))),
                None => recorder.push(kernel),
            })
        };
        Ok(Steps { one: plan(true)?, all: Some(plan(false)?), _storage: Box::new(list) })
    }
}
