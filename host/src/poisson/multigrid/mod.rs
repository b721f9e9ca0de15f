//! The multigrid solver behind every interface: set-up, cycle and iteration.

mod cycle;
mod finest;
mod first_level;
mod floating;
pub mod footprint;
mod gaps;
mod graph;
mod hierarchy;
mod iteration;
mod schedule;
mod step;
mod stepper;
mod sweeps;
mod tiles;
mod workspace;

pub use iteration::Stopping;

use super::grid::Shape;
use super::run::Watch;
use super::{LaneReport, Report, Run};
use crate::array::host_zeros;
use crate::{Device, Float, Result};
use finest::Finest;
use hierarchy::Hierarchy;
use iteration::Iteration;
use lanegrid_kernels::entry::Entry;
use lanegrid_kernels::multigrid::Magnitude;
use lanegrid_kernels::multigrid::finest::{Assemble, Equations, Inspect};
use lanegrid_kernels::multigrid::transfer::UserArray;
use lanegrid_kernels::simt::{Const, Mut};
use ndarray::ArrayD;
use std::fmt;
use std::ops::Range;

/// A batch's operators on a device, and whatever has been derived from them so far.
pub struct Multigrid {
    /// Points into `hierarchy`, and is dropped before that changes.
    iteration: Option<Iteration>,
    hierarchy: Hierarchy,
    /// The lanes of the last solve.
    lanes: usize,
}

impl Multigrid {
    /// `lone_cells_count` says whether an unknown without any coefficient is a component.
    ///
    /// # Safety
    /// `equations` can be read in every cell of `operators` lanes of `shape`, on `device`.
    pub unsafe fn new<E: Equations>(
        device: &Device,
        shape: Shape,
        operators: usize,
        equations: E,
        lone_cells_count: bool,
    ) -> Result<Self>
    where
        Inspect<E>: Entry,
        Assemble<E>: Entry,
    {
        let hierarchy = Hierarchy::new(Finest::unassigned(device, shape, operators)?);
        let mut multigrid = Self { iteration: None, hierarchy, lanes: operators };
        // SAFETY: passed on from the caller.
        unsafe { multigrid.assign(0..operators, equations, lone_cells_count) }?;
        Ok(multigrid)
    }

    /// Replaces some operators, or on an error none.
    ///
    /// # Safety
    /// As for [`new`](Self::new), with as many lanes as `operators` has, which all exist.
    pub unsafe fn assign<E: Equations>(
        &mut self,
        operators: Range<usize>,
        equations: E,
        lone_cells_count: bool,
    ) -> Result<()>
    where
        Inspect<E>: Entry,
        Assemble<E>: Entry,
    {
        // SAFETY: passed on from the caller.
        let inspected = unsafe { self.hierarchy.finest.inspect(operators, equations) }?;
        self.iteration = None;
        self.hierarchy.discard_levels();
        // SAFETY: the equations are still there.
        unsafe { self.hierarchy.finest.assemble(inspected, lone_cells_count) }
    }

    /// Makes the levels and the storage that a solve of `lanes` lacks. The device is idle then.
    pub fn prepare(&mut self, lanes: usize) -> Result<()> {
        if self.iteration.is_none() || lanes != self.lanes {
            // Dropping the old storage first leaves its memory to the new.
            self.iteration = None;
            if !self.hierarchy.is_coarsened() {
                let (device, cells) = (self.device().clone(), self.hierarchy.finest.parents.len());
                // Level 1 has a node, and so a thread, for about four cells.
                device.backend().within_pool(cells / 4, || self.hierarchy.coarsen())?;
            }
            (self.iteration, self.lanes) = (Some(Iteration::new(&self.hierarchy, lanes)?), lanes);
            self.device().synchronize()?;
        }
        Ok(())
    }

    /// # Safety
    /// `lanes` is the number of operators, unless that is 1. `b` holds every lane that it strides
    /// over. `x` has room for all lanes, is not otherwise in use, and is initialised if `run` is warm.
    pub unsafe fn solve<B: Float, X: Float>(
        &mut self,
        lanes: usize,
        b: UserArray<B>,
        x: Mut<X>,
        stopping: Stopping,
        run: Run<'_>,
    ) -> Result<Report> {
        self.prepare(lanes)?;
        let (iteration, mut watch) = (self.iteration.as_mut().expect("prepared"), Watch::new(run));
        // SAFETY: `iteration` was made for `hierarchy`; the rest is passed on from the caller.
        let states = unsafe { iteration.solve(&self.hierarchy, stopping, b, x, &mut watch) }?;
        watch.record(states);
        let components = self.hierarchy.floating_components.iter().cycle();
        let lanes =
            states.iter().zip(components).map(|(lane, &count)| LaneReport::new(lane, count));
        Ok(Report { lanes: lanes.collect(), history: watch.history, cancelled: watch.cancelled })
    }

    /// What the last solve took off `b`, with a lane axis.
    pub fn removed_source(&self) -> Result<ArrayD<f64>> {
        let shape = [vec![self.lanes], self.shape().axes()].concat();
        let zeros = host_zeros(&shape)?;
        let mut means = ArrayD::from_shape_vec(shape, zeros).expect("it has that many");
        let work = self.iteration.as_ref().map(|iteration| &iteration.workspace);
        if let Some((work, projection)) =
            work.and_then(|work| Some((work, work.projection.as_ref()?)))
        {
            let (cells, removed, peaks) =
                (work.cells, projection.removed.to_vec()?, work.peaks.to_vec()?);
            let rows = means.rows_mut().into_iter().zip(removed.chunks(cells.pitch() as usize));
            for (row, (means, removed)) in rows.enumerate() {
                let scale = Magnitude(peaks[row / cells.rows as usize]).normaliser();
                means.into_iter().zip(removed).for_each(|(mean, removed)| *mean = removed / scale);
            }
        }
        Ok(means)
    }

    pub fn device(&self) -> &Device {
        self.hierarchy.finest.device()
    }

    pub fn shape(&self) -> Shape {
        self.hierarchy.finest.shape
    }

    pub fn operators(&self) -> usize {
        self.hierarchy.finest.cells.operators as usize
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// Each operator's largest magnitude.
    pub fn peaks(&self) -> Const<u64> {
        self.hierarchy.finest.peaks.input()
    }
}

impl fmt::Debug for Multigrid {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes: Vec<_> = self.hierarchy.tiled.iter().map(|level| level.nodes).collect();
        formatter
            .debug_struct("Multigrid")
            .field("device", self.device())
            .field("grid", &format_args!("{}", self.shape()))
            .field("operators", &self.operators())
            .field("skips_gaps", &self.hierarchy.finest.gaps.are_skipped())
            .field("coarse_nodes", &nodes)
            .finish_non_exhaustive()
    }
}
