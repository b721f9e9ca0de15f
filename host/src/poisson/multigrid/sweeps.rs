//! The finest level's launches in an iteration.

use super::finest::Finest;
use crate::backend::Recorder;
use crate::buffer::Buffer;
use crate::{Device, Result};
use lanegrid_kernels::grid::Grid;
use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::finest::plane::{
    self, Ascend, Descend, Room, Smoother, Windows, patches_per_lane,
};
use lanegrid_kernels::multigrid::finest::volume::{
    self, Level, Products, Prolong, Relax, Restrict,
};
use lanegrid_kernels::multigrid::finest::{ResidualTerms, Stencil};
use lanegrid_kernels::multigrid::krylov::{Candidate, Lane};
use lanegrid_kernels::simt::{Const, Mut, Quad, Real};

/// Which kernels serve a grid, with the storage of their packed operators.
pub(super) enum Sweeps {
    Plane(Windows, Buffer<Quad<u32>>),
    /// With `D⁻¹` too.
    Volume([Buffer<u32>; 2], Buffer<f32>),
}

impl Sweeps {
    pub fn for_grid(device: &Device, grid: Grid, cells: Cells) -> Result<Self> {
        let joins_cells = |axis: usize| grid.periodic >> axis & 1 != 0 && grid.extents[axis] > 1;
        if grid.axes() == 2 && !joins_cells(0) && !joins_cells(1) {
            let patches = cells.lanes as usize * patches_per_lane(cells) as usize;
            return Ok(Self::Plane(
                Windows::covering(cells),
                Buffer::unwritten(device, patches * plane::Packed::PARTS)?,
            ));
        }
        let words = || Buffer::unwritten(device, cells.start(cells.lanes));
        Ok(Self::Volume([words()?, words()?], Buffer::unwritten(device, cells.start(cells.lanes))?))
    }
}

fn packed(words: &[Buffer<u32>; 2]) -> volume::Packed {
    volume::Packed(words.each_ref().map(Buffer::output))
}

/// What the finest level's part of every cycle reads and writes.
#[derive(Clone, Copy)]
pub(super) struct Vectors<V> {
    pub r: Mut<V>,
    /// Scratch.
    pub u: Mut<V>,
    /// The last direction.
    pub p: Mut<V>,
    pub coarse_b: Mut<V>,
    pub coarse_nodes: usize,
}

impl<V: Real> Vectors<V> {
    fn smoother(self, cells: Cells, windows: Windows, words: &Buffer<Quad<u32>>) -> Smoother<V> {
        let Self { r, u, coarse_b, coarse_nodes, .. } = self;
        let (room, packed) = (Room::new::<V>(windows), plane::Packed(words.output()));
        Smoother { cells, windows, room, packed, coarse_nodes, r, coarse_b, red: u.cast() }
    }
}

impl Finest {
    /// Packs the operators for the cycle, once their cells have parents.
    pub fn pack(&mut self) -> Result<()> {
        let (cells, stencil, parents) = (self.cells, self.rounded.view(0), self.parents.input());
        // SAFETY: all operators have been assembled, and the storage was sized for them.
        unsafe {
            match &self.sweeps {
                Sweeps::Plane(_, words) => self.device().run(plane::Pack {
                    cells,
                    stencil,
                    parents,
                    packed: plane::Packed(words.output()),
                }),
                Sweeps::Volume(words, inverses) => self.device().run(volume::Pack {
                    grid: self.shape.grid,
                    cells,
                    stencil,
                    packed: packed(words),
                    inverses: inverses.output(),
                }),
            }
        }
    }

    /// The length of each lane's [`Vectors::u`].
    pub fn scratch_per_lane(&self) -> usize {
        match self.sweeps {
            Sweeps::Plane(..) => plane::RED_CELLS * patches_per_lane(self.cells) as usize,
            Sweeps::Volume(..) => self.cells.per_lane() as usize,
        }
    }

    /// The partial sums that the residual leaves for each lane.
    pub fn residual_sums(&self) -> u32 {
        match self.sweeps {
            Sweeps::Plane(..) => plane::residual_blocks(self.cells),
            Sweeps::Volume(..) => volume::sums_per_lane(self.cells),
        }
    }

    /// The partial sums that a cycle leaves for each lane.
    pub fn product_sums(&self) -> u32 {
        match self.sweeps {
            Sweeps::Plane(windows, _) => windows.per_lane(),
            Sweeps::Volume(..) => volume::sums_per_lane(self.cells),
        }
    }

    /// The smoother of a plane that fits one window.
    pub fn resident_smoother(&self, cells: Cells, vectors: Vectors<f32>) -> Option<Smoother<f32>> {
        match &self.sweeps {
            Sweeps::Plane(windows, words) if windows.per_lane() == 1 => {
                Some(vectors.smoother(cells, *windows, words))
            }
            _ => None,
        }
    }

    /// Smooth, solve level 1, smooth again, into `z`. Each block leaves its share of the `products`
    /// `[z·r, z·Az, z·Ap, p·r]`. `solve_coarse` returns where its solution will be.
    pub fn record_cycle<V: Real>(
        &self,
        recorder: &mut Recorder,
        cells: Cells,
        lanes: Const<Lane>,
        vectors: Vectors<V>,
        (z, products): (Mut<V>, Mut<[f64; 4]>),
        solve_coarse: impl FnOnce(&mut Recorder) -> Const<V>,
    ) {
        let Vectors { r, u, p, coarse_b, coarse_nodes } = vectors;
        let p = p.read_only();
        let (words, inverses) = match &self.sweeps {
            Sweeps::Volume(words, inverses) => (words, inverses),
            Sweeps::Plane(windows, words) => {
                let smoother = vectors.smoother(cells, *windows, words);
                let descent = Descend { smoother, lanes, open_windows: self.gaps.open_windows() };
                recorder.push(descent);
                let correction = solve_coarse(recorder);
                return recorder.push(Ascend { descent, correction, p, z, products });
            }
        };

        let (grid, parents, inverses) = (self.shape.grid, self.parents.input(), inverses.input());
        let level = Level {
            grid,
            cells,
            lanes,
            openings: self.gaps.openings(),
            stencil: packed(words),
            inverses,
            parents,
            coarse_nodes,
            r: r.read_only(),
        };
        // The steps write `z` and `u` in turn. There is an odd number, so the last writes `z`.
        let (weights, mut latest, mut targets) =
            (volume::weights(grid), Mut::NULL, [z, u].into_iter().cycle());
        let mut smooth = |recorder: &mut Recorder, steps: &[f32]| {
            for (&weight, to) in steps.iter().zip(&mut targets) {
                recorder.push(Relax {
                    level,
                    from: latest.read_only(),
                    to,
                    weight,
                    first_weight: weights[0],
                });
                latest = to;
            }
            latest
        };
        let smoothed = smooth(recorder, &weights[1..]);
        recorder.push(Restrict { level, u: smoothed.read_only(), coarse_b });
        let correction = solve_coarse(recorder);
        recorder.push(Prolong { level, correction, u: smoothed });
        let z = smooth(recorder, weights).read_only();
        recorder.push(Products { level, z, p, products });
    }

    pub fn record_residual<V: Real>(
        &self,
        recorder: &mut Recorder,
        cells: Cells,
        candidate: Candidate,
        (b, r, norms): (Const<f64>, Mut<V>, Mut<[f64; 2]>),
    ) {
        let openings = self.gaps.openings();
        let rounded = ResidualTerms {
            cells,
            stencil: self.rounded.view(0),
            openings,
            candidate,
            b,
            r,
            norms,
        };
        let with = |stencil: Stencil<f64>| ResidualTerms {
            cells,
            stencil,
            openings,
            candidate,
            b,
            r,
            norms,
        };
        let (grid, exact) = (self.shape.grid, self.exact.as_ref().map(|exact| with(exact.view(0))));
        match (&self.sweeps, exact) {
            (Sweeps::Plane(..), Some(exact)) => recorder.push(plane::Residual(exact)),
            (Sweeps::Plane(..), None) => recorder.push(plane::Residual(rounded)),
            (Sweeps::Volume(..), Some(exact)) => recorder.push(volume::Residual(grid, exact)),
            (Sweeps::Volume(..), None) => recorder.push(volume::Residual(grid, rounded)),
        }
    }
}
