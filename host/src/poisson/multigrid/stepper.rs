//! Replaying the step of conjugate gradients until all lanes stop.

use super::cycle::Cycle;
use super::hierarchy::Hierarchy;
use super::step::{Parts, Steps};
use super::sweeps::Vectors;
use super::workspace::Workspace;
use crate::Result;
use crate::buffer::Buffer;
use crate::poisson::run::Watch;
use lanegrid_kernels::simt::{Mut, Real};

/// The steps of every running lane, with a cycle in `V`, and the vectors that they work on.
pub(super) struct Stepper<V> {
    steps: Steps,
    r: Buffer<V>,
    _storage: ([Buffer<V>; 2], Cycle<V>),
}

impl Stepper<f32> {
    /// The steps that every lane starts with.
    pub fn single(hierarchy: &Hierarchy, work: &Workspace) -> Result<Self> {
        Self::new(hierarchy, work, |parts| {
            match hierarchy.finest.resident_smoother(work.cells, parts.vectors) {
                Some(smoother) => parts.resident(smoother),
                None => parts.in_passes(work.retries.output()),
            }
        })
    }
}

impl Stepper<f64> {
    /// The steps of the lanes that those fail in.
    pub fn double(hierarchy: &Hierarchy, work: &Workspace) -> Result<Self> {
        Self::new(hierarchy, work, |parts| parts.in_passes(Mut::NULL))
    }
}

impl<V: Real> Stepper<V> {
    fn new(
        hierarchy: &Hierarchy,
        work: &Workspace,
        record: impl FnOnce(Parts<'_, V>) -> Result<Steps>,
    ) -> Result<Self> {
        let (finest, cells) = (&hierarchy.finest, work.cells);
        let vector = |per_lane| finest.vector(cells.lanes as usize * per_lane);
        let per_lane = cells.per_lane() as usize;
        let (r, p, u) = (vector(per_lane)?, vector(per_lane)?, vector(finest.scratch_per_lane())?);
        let cycle = Cycle::new(hierarchy, cells, work.states.input())?;
        let vectors = Vectors {
            r: r.output(),
            u: u.output(),
            p: p.output(),
            coarse_b: cycle.right_hand_side(),
            coarse_nodes: hierarchy.tiled.first().map_or(0, |level| level.nodes),
        };
        let steps = record(Parts { hierarchy, work, cycle: &cycle, vectors })?;
        Ok(Self { steps, r, _storage: ([p, u], cycle) })
    }

    /// The residual that a step starts from.
    pub fn r(&self) -> Mut<V> {
        self.r.output()
    }

    /// Steps until every lane has stopped, and returns how many want an `f64` cycle: none, if
    /// the solve is cancelled. `steps` follows those of the whole solve, to compare with forecasts.
    ///
    /// # Safety
    /// `work` and its hierarchy are those that `self` was made for, and [`r`](Self::r) holds the
    /// residual of each running lane.
    pub unsafe fn run(
        &mut self,
        work: &mut Workspace,
        watch: &mut Watch<'_>,
        steps: &mut u64,
    ) -> Result<u64> {
        if let Some(all) = self.steps.all.as_mut().filter(|_| !watch.is_watched()) {
            // SAFETY: passed on from the caller.
            unsafe { all.replay() }?;
            let progress = work.progress.get(0)?;
            *steps = progress.forecast;
            return Ok(progress.retries);
        }
        // A step does nothing in a lane that has stopped, so one too many does no harm.
        let mut forecast = 0;
        while watch.goes_on(&work.states)? {
            // SAFETY: passed on from the caller.
            unsafe { self.steps.one.replay() }?;
            *steps += 1;
            if *steps >= forecast {
                let progress = work.progress.get(0)?;
                if progress.stopped == u64::from(work.cells.lanes) {
                    return Ok(progress.retries);
                }
                forecast = progress.forecast;
            }
        }
        Ok(0)
    }
}
