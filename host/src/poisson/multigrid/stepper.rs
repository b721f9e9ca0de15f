//! Replaying the step of conjugate gradients until all lanes stop.

use super::cycle::Cycle;
use super::hierarchy::Hierarchy;
use super::step::Parts;
use super::sweeps::Vectors;
use super::workspace::Workspace;
use crate::Result;
use crate::backend::{Plan, Recorder};
use crate::buffer::Buffer;
use crate::poisson::run::Watch;
use lanegrid_kernels::multigrid::finest::plane::Descend;
use lanegrid_kernels::simt::{Mut, Real};

/// One step of every running lane, with a cycle in `V`, and the vectors that it works on.
pub(super) struct Stepper<V> {
    /// What comes before the first step.
    opening: Plan,
    plan: Plan,
    r: Buffer<V>,
    _storage: ([Buffer<V>; 3], Buffer<[f64; 4]>, Cycle<V>),
}

impl Stepper<f32> {
    /// The steps that every lane starts with.
    pub fn single(hierarchy: &Hierarchy, work: &Workspace) -> Result<Self> {
        Self::new(hierarchy, work, |parts, opening, step| {
            let smoother =
                hierarchy.finest.smoother(work.cells, work.states.input(), parts.vectors);
            match smoother.filter(|smoother| smoother.windows.per_lane() == 1) {
                Some(smoother) => {
                    opening.push(Descend(smoother));
                    parts.record_turn(smoother, step);
                }
                None => parts.record_step(work.retries.output(), step),
            }
        })
    }
}

impl Stepper<f64> {
    /// The steps of the lanes that those fail in.
    pub fn double(hierarchy: &Hierarchy, work: &Workspace) -> Result<Self> {
        Self::new(hierarchy, work, |parts, _, step| parts.record_step(Mut::NULL, step))
    }
}

impl<V: Real> Stepper<V> {
    /// `record` pushes the launches of the opening and of a step.
    fn new(
        hierarchy: &Hierarchy,
        work: &Workspace,
        record: impl FnOnce(Parts<'_, V>, &mut Recorder, &mut Recorder),
    ) -> Result<Self> {
        let (device, cells, finest) = (hierarchy.finest.device(), work.cells, &hierarchy.finest);
        let vector = || Buffer::<V>::unwritten(device, work.b.len());
        let (r, z, p) = (vector()?, vector()?, vector()?);
        let u = Buffer::unwritten(device, cells.lanes as usize * finest.scratch_per_lane())?;
        let cycle = Cycle::new(hierarchy, cells, work.states.input())?;
        let products =
            Buffer::unwritten(device, cells.lanes as usize * finest.product_sums() as usize)?;
        let vectors = Vectors {
            r: r.output(),
            u: u.output(),
            z: z.output(),
            p: p.output(),
            coarse_b: cycle.right_hand_side(),
            coarse_nodes: hierarchy.tiled.first().map_or(0, |level| level.nodes),
            products: products.output(),
        };
        let [mut opening, mut step] = Default::default();
        record(Parts { hierarchy, work, cycle: &cycle, vectors }, &mut opening, &mut step);
        let (opening, plan) = (Plan::new(device, opening)?, Plan::new(device, step)?);
        Ok(Self { opening, plan, r, _storage: ([u, z, p], products, cycle) })
    }

    /// The residual that a step starts from.
    pub fn r(&self) -> Mut<V> {
        self.r.output()
    }

    /// Steps until every lane has stopped, and returns how many want an `f64` cycle: none, if
    /// the solve is cancelled. `steps` counts those of the whole solve.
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
        // SAFETY: passed on from the caller.
        unsafe { self.opening.replay() }?;
        // A step does nothing in a lane that has stopped, so one too many does no harm.
        let mut forecast = 0;
        while watch.goes_on(&work.states)? {
            // SAFETY: passed on from the caller.
            unsafe { self.plan.replay() }?;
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
