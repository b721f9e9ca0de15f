//! The launches of one step of conjugate gradients.

use super::cycle::Cycle;
use super::hierarchy::Hierarchy;
use super::sweeps::Vectors;
use super::workspace::Workspace;
use crate::backend::Recorder;
use lanegrid_kernels::multigrid::finest::plane::{Smoother, Turn};
use lanegrid_kernels::multigrid::krylov::{Advance, Aim, Judge, Partials};
use lanegrid_kernels::simt::{Const, Mut, Real};

/// What the launches of a step point to.
pub(super) struct Parts<'a, V> {
    pub hierarchy: &'a Hierarchy,
    pub work: &'a Workspace,
    pub cycle: &'a Cycle<V>,
    pub vectors: Vectors<V>,
}

impl<V: Real> Parts<'_, V> {
    fn solve_coarse(&self, recorder: &mut Recorder) -> Const<V> {
        self.cycle.record(self.hierarchy, 0, recorder).z[0].read_only()
    }

    /// `retries` marks the lanes that this precision fails in. If it is null, they go on.
    pub fn record_step(&self, retries: Mut<u64>, recorder: &mut Recorder) {
        let &Self { hierarchy, work, vectors, .. } = self;
        let (cells, lanes, x) = (work.cells, work.states.input(), work.iterates());
        hierarchy
            .finest
            .record_cycle(recorder, cells, lanes, vectors, |recorder| self.solve_coarse(recorder));
        let products =
            Partials { sums: vectors.products, per_lane: hierarchy.finest.product_sums() };
        recorder.push(Aim { lanes: work.lanes(), products });
        recorder.push(Advance { cells, lanes, z: vectors.z.read_only(), p: vectors.p, x });
        work.record_residual(hierarchy, x, Const::NULL, vectors.r, recorder);
        recorder.push(Judge { lanes: work.lanes(), residual: work.residual_norms(), retries });
    }
}

impl Parts<'_, f32> {
    /// A step from the middle of one cycle to the middle of the next.
    pub fn record_turn(&self, smoother: Smoother<f32>, recorder: &mut Recorder) {
        let (&Self { hierarchy, work, vectors: Vectors { p, .. }, .. }, correction) =
            (self, self.solve_coarse(recorder));
        let (lanes, x, b, retries) =
            (work.lanes(), work.iterates(), work.b.input(), work.retries.output());
        let rounded = hierarchy.finest.rounded.view(0);
        let turn = Turn { smoother, correction, lanes, p, x, rounded, exact: rounded, b, retries };
        match &hierarchy.finest.exact {
            Some(exact) => recorder.push(turn.with_exact(exact.view(0))),
            None => recorder.push(turn),
        }
    }
}
