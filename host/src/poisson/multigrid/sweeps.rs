//! The finest level's launches in an iteration.

use super::finest::Finest;
use crate::backend::Recorder;
use crate::buffer::Buffer;
use crate::{Device, Result};
use lanegrid_kernels::grid::Grid;
use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::finest::plane::{self, Ascend, Descend, Smoother, Windows};
use lanegrid_kernels::multigrid::finest::volume::{
    self, Level, Pack, Packed, Products, Prolong, Relax, Restrict,
};
use lanegrid_kernels::multigrid::finest::{ResidualTerms, Stencil};
use lanegrid_kernels::multigrid::krylov::{Candidate, Lane};
use lanegrid_kernels::simt::{Const, Mut, Real};
use std::ops::Range;

/// Which kernels serve a grid.
pub(super) enum Sweeps {
    Plane(Windows),
    /// With the arrays of a [`Packed`] stencil.
    Volume([Buffer<u32>; 2]),
}

impl Sweeps {
    pub fn for_grid(device: &Device, grid: Grid, cells: Cells) -> Result<Self> {
        let joins_cells = |axis: usize| grid.periodic >> axis & 1 != 0 && grid.extents[axis] > 1;
        if grid.axes() == 2 && !joins_cells(0) && !joins_cells(1) {
            return Ok(Self::Plane(Windows::covering(cells)));
        }
        let words = || Buffer::unwritten(device, cells.start(cells.lanes));
        Ok(Self::Volume([words()?, words()?]))
    }

    /// Takes in the stencil of some cells.
    ///
    /// # Safety
    /// The cells exist, and `stencil` starts at the first of them and has been written.
    pub unsafe fn refresh(&mut self, cells: Range<usize>, stencil: Stencil<f32>) -> Result<()> {
        let Self::Volume(words) = self else { return Ok(()) };
        let pack = Pack { count: cells.len(), stencil, packed: packed(words).skip(cells.start) };
        // SAFETY: passed on from the caller.
        unsafe { words[0].device().run(pack) }
    }
}

fn packed(words: &[Buffer<u32>; 2]) -> Packed {
    Packed(words.each_ref().map(Buffer::output))
}

/// What the finest level's part of a cycle reads and writes.
#[derive(Clone, Copy)]
pub(super) struct Vectors<V> {
    pub r: Const<V>,
    /// Scratch.
    pub u: Mut<V>,
    /// The result.
    pub z: Mut<V>,
    /// The last direction.
    pub p: Const<V>,
    pub coarse_b: Mut<V>,
    pub coarse_nodes: usize,
    /// Each block's share of `[z·r, z·Az, z·Ap, p·r]`.
    pub products: Mut<[f64; 4]>,
}

impl Finest {
    /// The partial sums that the residual leaves for each lane.
    pub fn residual_sums(&self) -> u32 {
        match self.sweeps {
            Sweeps::Plane(_) => plane::residual_blocks(self.cells),
            Sweeps::Volume(_) => volume::sums_per_lane(self.cells),
        }
    }

    /// The partial sums that a cycle leaves for each lane.
    pub fn product_sums(&self) -> u32 {
        match self.sweeps {
            Sweeps::Plane(windows) => windows.per_lane(),
            Sweeps::Volume(_) => volume::sums_per_lane(self.cells),
        }
    }

    /// Smooth, solve level 1, smooth again. `solve_coarse` returns where its solution will be.
    pub fn record_cycle<V: Real>(
        &self,
        recorder: &mut Recorder,
        cells: Cells,
        lanes: Const<Lane>,
        Vectors { r, u, z, p, coarse_b, coarse_nodes, products }: Vectors<V>,
        solve_coarse: impl FnOnce(&mut Recorder) -> Const<V>,
    ) {
        let (grid, parents) = (self.shape.grid, self.parents.input());
        let stencil = match &self.sweeps {
            Sweeps::Volume(words) => packed(words),
            &Sweeps::Plane(windows) => {
                let stencil = self.rounded.view(0);
                let smoother =
                    Smoother { cells, windows, lanes, stencil, parents, coarse_nodes, r };
                recorder.push(Descend { smoother, u, coarse_b });
                let (u, correction) = (u.read_only(), solve_coarse(recorder));
                return recorder.push(Ascend { smoother, u, correction, p, z, products });
            }
        };

        // The steps write `u` and `z` in turn. There is an even number, so the last writes `z`.
        let level = Level { grid, cells, lanes, stencil, parents, coarse_nodes, r };
        let (mut latest, mut targets) = (Mut::NULL, [u, z].into_iter().cycle());
        let mut smooth = |recorder: &mut Recorder| {
            for (&weight, to) in volume::weights(grid).iter().zip(&mut targets) {
                recorder.push(Relax { level, from: latest.read_only(), to, weight });
                latest = to;
            }
            latest
        };
        let smoothed = smooth(recorder);
        recorder.push(Restrict { level, u: smoothed.read_only(), coarse_b });
        let correction = solve_coarse(recorder);
        recorder.push(Prolong { level, correction, u: smoothed });
        let z = smooth(recorder).read_only();
        recorder.push(Products { level, z, p, products });
    }

    pub fn record_residual<V: Real>(
        &self,
        recorder: &mut Recorder,
        cells: Cells,
        candidate: Candidate,
        (b, r, norms): (Const<f64>, Mut<V>, Mut<[f64; 2]>),
    ) {
        let rounded =
            ResidualTerms { cells, stencil: self.rounded.view(0), candidate, b, r, norms };
        let with = |stencil: Stencil<f64>| ResidualTerms { cells, stencil, candidate, b, r, norms };
        let (grid, exact) = (self.shape.grid, self.exact.as_ref().map(|exact| with(exact.view(0))));
        match (&self.sweeps, exact) {
            (Sweeps::Plane(_), Some(exact)) => recorder.push(plane::Residual(exact)),
            (Sweeps::Plane(_), None) => recorder.push(plane::Residual(rounded)),
            (Sweeps::Volume(_), Some(exact)) => recorder.push(volume::Residual(grid, exact)),
            (Sweeps::Volume(_), None) => recorder.push(volume::Residual(grid, rounded)),
        }
    }
}
