//! The step of conjugate gradients, as one replayed plan.

use super::cycle::Cycle;
use super::hierarchy::Hierarchy;
use super::sweeps::Vectors;
use super::workspace::Workspace;
use crate::Result;
use crate::backend::{Plan, Recorder};
use crate::buffer::Buffer;
use crate::poisson::run::Watch;
use lanegrid_kernels::multigrid::krylov::{Advance, Aim, Judge, Partials};
use lanegrid_kernels::simt::{Const, Mut, Real};

/// One step of every running lane, with a cycle in `V`, and the vectors that it works on.
pub(super) struct Stepper<V> {
    plan: Plan,
    r: Buffer<V>,
    _storage: ([Buffer<V>; 3], Buffer<[f64; 4]>, Cycle<V>),
}

impl<V: Real> Stepper<V> {
    /// `retries` marks the lanes that this precision fails in. If it is null, they go on.
    pub fn new(hierarchy: &Hierarchy, work: &Workspace, retries: Mut<u64>) -> Result<Self> {
        let (device, cells, lanes) = (hierarchy.finest.device(), work.cells, work.states.input());
        let vector = || Buffer::<V>::unwritten(device, work.b.len());
        let (r, u, z, p) = (vector()?, vector()?, vector()?, vector()?);
        let cycle = Cycle::new(hierarchy, cells, lanes)?;
        let per_lane = hierarchy.finest.product_sums();
        let products = Buffer::unwritten(device, cells.lanes as usize * per_lane as usize)?;
        let vectors = Vectors {
            r: r.input(),
            u: u.output(),
            z: z.output(),
            p: p.input(),
            coarse_b: cycle.right_hand_side(),
            coarse_nodes: hierarchy.tiled.first().map_or(0, |level| level.nodes),
            products: products.output(),
        };

        let plan = Plan::record(device, |recorder| {
            let solve_coarse = |recorder: &mut Recorder| cycle.record(hierarchy, 0, recorder).z[0];
            hierarchy.finest.record_cycle(recorder, cells, lanes, vectors, solve_coarse);
            let (products, x) = (Partials { sums: products.input(), per_lane }, work.iterates());
            recorder.push(Aim { lanes: work.lanes(), products });
            recorder.push(Advance { cells, lanes, z: z.input(), p: p.output(), x });
            work.record_residual(hierarchy, x, Const::NULL, r.output(), recorder);
            recorder.push(Judge { lanes: work.lanes(), residual: work.residual_norms(), retries });
        })?;
        Ok(Self { plan, r, _storage: ([u, z, p], products, cycle) })
    }

    /// The residual that a step starts from.
    pub fn r(&self) -> Mut<V> {
        self.r.output()
    }

    /// Steps until every lane has stopped, and returns how many want an `f64` cycle: none, if
    /// the solve is cancelled.
    ///
    /// # Safety
    /// `work` and its hierarchy are those that `self` was made for, and [`r`](Self::r) holds the
    /// residual of each running lane.
    pub unsafe fn run(&mut self, work: &mut Workspace, watch: &mut Watch<'_>) -> Result<u64> {
        // The first step goes out unasked: it does nothing in a lane that has stopped.
        while watch.goes_on(&work.states)? {
            // SAFETY: passed on from the caller.
            unsafe { self.plan.replay() }?;
            let [stopped, retries] = work.stopped.get(0)?;
            if stopped == u64::from(work.cells.lanes) {
                return Ok(retries);
            }
        }
        Ok(0)
    }
}
