//! The cycle over the coarse levels: its vectors, and the order of its launches.

use super::hierarchy::Hierarchy;
use super::tiles::TiledLevel;
use crate::Result;
use crate::backend::Recorder;
use crate::buffer::Buffer;
use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::krylov::Lane;
use lanegrid_kernels::multigrid::tiles::{
    Ascend, Combine, Correction, Descend, FirstStep, Mixture, Probe, Restrict, SolveDense, Tiles,
    Visit,
};
use lanegrid_kernels::simt::{Const, Mut, Real};
use lanegrid_kernels::tuning::TILE_NODES;

/// The levels solved by two steps of conjugate gradients, each for planes and volumes of at least
/// so many cells. Every such level doubles the launches below it, which only a deep hierarchy repays.
/// The `f64` cycle takes them all, since it only gets the lanes that are hard.
const ACCELERATED: [(usize, [u32; 2]); 4] = [
    (2, [1 << 15, 0]),
    (4, [1 << 19, 1 << 25]),
    (6, [1 << 25, u32::MAX]),
    (8, [1 << 29, u32::MAX]),
];

/// The most [`Restrict::sharing`], in planes and volumes.
const MOST_SHARING: [usize; 2] = [3, 5];

/// One level's vectors, for all lanes.
struct Vectors<V> {
    b: Buffer<V>,
    /// The residuals and values after the first smoothing.
    output: Buffer<V>,
    z: Buffer<V>,
    second_step: Option<SecondStep<V>>,
}

/// What an accelerated level needs besides.
struct SecondStep<V> {
    /// It stays zero in a lane that ends on this level.
    z: Buffer<V>,
    q: Buffer<V>,
    products: Buffer<[f64; 3]>,
    mixtures: Buffer<Mixture>,
}

/// The vectors of the levels from 1 on.
pub(super) struct Cycle<V> {
    cells: Cells,
    lanes: Const<Lane>,
    levels: Vec<Vectors<V>>,
}

impl<V: Real> Cycle<V> {
    pub fn new(hierarchy: &Hierarchy, cells: Cells, lanes: Const<Lane>) -> Result<Self> {
        let (device, copies) = (hierarchy.finest.device(), cells.copies() as usize);
        let axes = hierarchy.finest.shape.grid.axes();
        let vectors = |(index, level): (usize, &TiledLevel)| {
            let vector = |count| Buffer::unwritten(device, count * copies * level.nodes);
            let zeros = || Buffer::filled(device, copies * level.nodes, 0);
            let listed = |&(depth, least): &(usize, [u32; 2])| {
                depth == index + 1
                    && (cells.per_lane() >= least[axes - 2] || V::EPSILON == f64::EPSILON)
            };
            let accelerated = level.smoothed.count > 0 && ACCELERATED.iter().any(listed);
            let second_step = accelerated.then(|| -> Result<_> {
                Ok(SecondStep {
                    z: zeros()?,
                    q: vector(1)?,
                    products: Buffer::unwritten(device, copies * level.smoothed.count as usize)?,
                    mixtures: Buffer::unwritten(device, cells.lanes as usize)?,
                })
            });
            let second_step = second_step.transpose()?;
            let b = if index == 0 { zeros() } else { vector(1) }?;
            Ok(Vectors { b, output: vector(2)?, z: vector(1)?, second_step })
        };
        let levels = hierarchy.tiled.iter().enumerate().map(vectors).collect::<Result<_>>()?;
        Ok(Self { cells, lanes, levels })
    }

    /// Where the finest level puts the right-hand side of level 1. A node that it never writes
    /// keeps its zero.
    pub fn right_hand_side(&self) -> Mut<V> {
        self.levels.first().map_or(Mut::NULL, |level| level.b.output())
    }

    /// Records the solve of level `index + 1`, and returns where its solution will be.
    pub fn record(
        &self,
        hierarchy: &Hierarchy,
        index: usize,
        recorder: &mut Recorder,
    ) -> Correction<V> {
        let mut correction = Correction { z: [Mut::NULL; 2], mixtures: Mut::NULL, nodes: 0 };
        let Some(vectors) = self.levels.get(index) else { return correction };
        let level = &hierarchy.tiled[index];
        (correction.z[0], correction.nodes) = (vectors.z.output(), level.nodes);
        let (b, axes) = (vectors.b.output(), hierarchy.finest.shape.grid.axes());
        if let Some(restriction) = &level.restriction {
            let (visit, finer) =
                (self.visit(level, level.all()), self.levels[index - 1].output.output());
            let sharing = ((axes - 1) * index - 1).min(MOST_SHARING[axes - 2]) as u32;
            recorder.push(Restrict { visit, restriction: restriction.view(), sharing, finer, b });
        }
        let (visit, inverses) = (self.visit(level, level.dense), level.inverses.input());
        recorder.push(SolveDense { visit, b, inverses, z: vectors.z.output() });
        let none = FirstStep { mixtures: Mut::NULL, q: Mut::NULL };
        let Some(second) = &vectors.second_step else {
            self.record_cycle(hierarchy, index, none, &vectors.z, recorder);
            return correction;
        };

        let taken = FirstStep { mixtures: second.mixtures.output(), q: second.q.output() };
        let visit = self.visit(level, level.smoothed);
        for (step, first_step, z) in [(0, none, &vectors.z), (1, taken, &second.z)] {
            self.record_cycle(hierarchy, index, first_step, z, recorder);
            recorder.push(Probe {
                visit,
                rows: level.rows(),
                step,
                b: vectors.b.output(),
                z: z.output(),
                q: second.q.output(),
                products: second.products.output(),
            });
            recorder.push(Combine {
                visit,
                tile_starts: level.tile_starts.input(),
                usual_tiles: self.cells.per_lane().unbounded_shr((axes * (index + 1)) as u32)
                    / TILE_NODES,
                step,
                products: second.products.output(),
                mixtures: second.mixtures.output(),
            });
        }
        (correction.z[1], correction.mixtures) = (second.z.output(), second.mixtures.output());
        correction
    }

    /// Smooth, solve the next level, smooth again.
    fn record_cycle(
        &self,
        hierarchy: &Hierarchy,
        index: usize,
        first_step: FirstStep<V>,
        z: &Buffer<V>,
        recorder: &mut Recorder,
    ) {
        let (level, vectors) = (&hierarchy.tiled[index], &self.levels[index]);
        let (visit, rows) = (self.visit(level, level.smoothed), level.rows());
        recorder.push(Descend {
            visit,
            rows,
            b: vectors.b.output(),
            first_step,
            output: vectors.output.output(),
        });
        let correction = self.record(hierarchy, index + 1, recorder);
        recorder.push(Ascend {
            visit,
            rows,
            parents: hierarchy.parents[index].input(),
            b: vectors.b.output(),
            smoothed: vectors.output.output(),
            correction,
            z: z.output(),
        });
    }

    fn visit(&self, level: &TiledLevel, tiles: Tiles) -> Visit {
        Visit { cells: self.cells, lanes: self.lanes, tiles, nodes: level.nodes }
    }
}
