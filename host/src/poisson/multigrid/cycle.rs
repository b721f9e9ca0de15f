//! The cycle over the coarse levels: its vectors, and the order of its launches.

use super::hierarchy::Hierarchy;
use super::tiles::{Restriction, TiledLevel};
use crate::Result;
use crate::backend::Recorder;
use crate::buffer::{Buffer, zeroed};
use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::krylov::Lane;
use lanegrid_kernels::multigrid::tiles::{
    Ascend, Combine, Correction, Descend, Mixture, Probe, SolveDense, Source, Tiles, Visit,
};
use lanegrid_kernels::simt::{Const, Mut, Real};
use lanegrid_kernels::tuning::TILE_NODES;

/// The levels solved by two steps of conjugate gradients, each for lanes of at least so many
/// cells. Every such level doubles the launches below it, which only a deep hierarchy repays.
/// The `f64` cycle takes them all, since it only gets the lanes that are hard.
const ACCELERATED: [(usize, u32); 4] = [(2, 0), (4, 1 << 17), (6, 1 << 25), (8, 1 << 29)];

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
        let vectors = |(index, level): (usize, &TiledLevel)| {
            let vector = |count| Buffer::unwritten(device, count * copies * level.nodes);
            let listed = |&(depth, least)| {
                depth == index + 1 && (cells.per_lane() >= least || V::EPSILON == f64::EPSILON)
            };
            let accelerated = level.smoothed.count > 0 && ACCELERATED.iter().any(listed);
            let second_step = accelerated.then(|| -> Result<_> {
                Ok(SecondStep {
                    z: vector(1)?,
                    q: vector(1)?,
                    products: Buffer::unwritten(device, copies * level.smoothed.count as usize)?,
                    mixtures: Buffer::unwritten(device, cells.lanes as usize)?,
                })
            });
            let second_step = second_step.transpose()?;
            Ok(Vectors { b: vector(1)?, output: vector(2)?, z: vector(1)?, second_step })
        };
        let levels = hierarchy.tiled.iter().enumerate().map(vectors).collect::<Result<_>>()?;
        Ok(Self { cells, lanes, levels })
    }

    /// Where the finest level puts the right-hand side of level 1.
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
        let mut correction = Correction { z: [Const::NULL; 2], mixtures: Const::NULL, nodes: 0 };
        let Some(vectors) = self.levels.get(index) else { return correction };
        let level = &hierarchy.tiled[index];
        (correction.z[0], correction.nodes) = (vectors.z.input(), level.nodes);
        let source = Source {
            b: vectors.b.output(),
            finer: index
                .checked_sub(1)
                .map_or(Const::NULL, |finer| self.levels[finer].output.input()),
            restriction: level.restriction.as_ref().map_or_else(zeroed, Restriction::view),
            first_step: Const::NULL,
            q: Const::NULL,
        };
        let (visit, inverses) = (self.visit(level, level.dense), level.inverses.input());
        recorder.push(SolveDense { visit, source, inverses, z: vectors.z.output() });
        let Some(second) = &vectors.second_step else {
            self.record_cycle(hierarchy, index, source, &vectors.z, recorder);
            return correction;
        };

        let rest = Source { first_step: second.mixtures.input(), q: second.q.input(), ..source };
        let (visit, axes) = (self.visit(level, level.smoothed), hierarchy.finest.shape.grid.axes());
        for (step, source, z) in [(0, source, &vectors.z), (1, rest, &second.z)] {
            self.record_cycle(hierarchy, index, source, z, recorder);
            recorder.push(Probe {
                visit,
                rows: level.rows(),
                step,
                b: vectors.b.input(),
                z: z.input(),
                q: second.q.output(),
                products: second.products.output(),
            });
            recorder.push(Combine {
                visit,
                tile_starts: level.tile_starts.input(),
                usual_tiles: self.cells.per_lane().unbounded_shr((axes * (index + 1)) as u32)
                    / TILE_NODES,
                step,
                products: second.products.input(),
                mixtures: second.mixtures.output(),
            });
        }
        (correction.z[1], correction.mixtures) = (second.z.input(), second.mixtures.input());
        correction
    }

    /// Smooth, solve the next level, smooth again.
    fn record_cycle(
        &self,
        hierarchy: &Hierarchy,
        index: usize,
        source: Source<V>,
        z: &Buffer<V>,
        recorder: &mut Recorder,
    ) {
        let (level, vectors) = (&hierarchy.tiled[index], &self.levels[index]);
        let (visit, rows) = (self.visit(level, level.smoothed), level.rows());
        recorder.push(Descend { visit, rows, source, output: vectors.output.output() });
        let correction = self.record(hierarchy, index + 1, recorder);
        recorder.push(Ascend {
            visit,
            rows,
            parents: hierarchy.parents[index].input(),
            b: vectors.b.input(),
            smoothed: vectors.output.input(),
            correction,
            z: z.output(),
        });
    }

    fn visit(&self, level: &TiledLevel, tiles: Tiles) -> Visit {
        Visit { cells: self.cells, lanes: self.lanes, tiles, nodes: level.nodes }
    }
}
