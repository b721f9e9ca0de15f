//! The cycle over the coarse levels: its vectors, and the order of its launches.

use super::hierarchy::Hierarchy;
use super::schedule::Schedule;
use super::tiles::TiledLevel;
use crate::Result;
use crate::backend::Recorder;
use crate::buffer::Buffer;
use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::krylov::Lane;
use lanegrid_kernels::multigrid::tiles::{
    Ascend, Combine, Correction, Descend, FirstStep, Level, Mixture, Probe, Restrict, Restriction,
    SolveDense, Visit,
};
use lanegrid_kernels::simt::{Const, Mut, Real};
use lanegrid_kernels::tuning::TILE_NODES;

/// The most [`Level::sharing`], in planes and volumes.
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
    schedule: Schedule,
    levels: Vec<Vectors<V>>,
}

impl<V: Real> Cycle<V> {
    pub fn new(hierarchy: &Hierarchy, cells: Cells, lanes: Const<Lane>) -> Result<Self> {
        let (device, copies) = (hierarchy.finest.device(), cells.copies() as usize);
        let schedule = Schedule::new::<V>(cells, hierarchy.finest.shape.grid.axes());
        let vectors = |(index, level): (usize, &TiledLevel)| {
            let vector = |count| Buffer::unwritten(device, count * copies * level.nodes);
            let zeros = || Buffer::filled(device, copies * level.nodes, 0);
            let accelerated = level.smoothed.count > 0 && schedule.accelerates(index + 1);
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
        Ok(Self { cells, lanes, schedule, levels })
    }

    /// Where the finest level puts the right-hand side of level 1. A node that it never writes
    /// keeps its zero.
    pub fn right_hand_side(&self) -> Mut<V> {
        self.levels.first().map_or(Mut::NULL, |level| level.b.output())
    }

    /// Level `index + 1`.
    pub fn level(&self, hierarchy: &Hierarchy, index: usize) -> Level<V> {
        let (tiled, vectors) = (&hierarchy.tiled[index], &self.levels[index]);
        let axes = hierarchy.finest.shape.grid.axes();
        Level {
            rows: tiled.rows(),
            parents: hierarchy.parents[index].input(),
            restriction: tiled.restriction.as_ref().map_or(Restriction::NONE, |sums| sums.view()),
            inverses: tiled.inverses.input(),
            inverse_size: tiled.dense.largest.pow(2),
            sharing: ((axes - 1) * index).saturating_sub(1).min(MOST_SHARING[axes - 2]) as u32,
            operators: tiled.operators(),
            nodes: tiled.nodes,
            finer: self.levels[..index].last().map_or(Mut::NULL, |finer| finer.output.output()),
            b: vectors.b.output(),
            output: vectors.output.output(),
            z: vectors.z.output(),
        }
    }

    /// Records the solve of level `index + 1`, and returns where its solution will be.
    pub fn record(
        &self,
        hierarchy: &Hierarchy,
        index: usize,
        recorder: &mut Recorder,
    ) -> Correction<V> {
        let Some(vectors) = self.levels.get(index) else { return Correction::NONE };
        let (tiled, level) = (&hierarchy.tiled[index], self.level(hierarchy, index));
        let visit = |tiles| Visit { cells: self.cells, lanes: self.lanes, tiles };
        if index > 0 {
            recorder.push(Restrict { visit: visit(tiled.all()), level });
        }
        recorder.push(SolveDense { visit: visit(tiled.dense), level });
        let visit = visit(tiled.smoothed);
        let (polynomial, share) = self.schedule.smoothing(index + 1);
        let cycle = |level, first_step, recorder: &mut Recorder| {
            recorder.push(Descend { visit, level, polynomial, first_step });
            let correction = Correction { share, ..self.record(hierarchy, index + 1, recorder) };
            recorder.push(Ascend { visit, level, polynomial, correction });
        };
        let Some(second) = &vectors.second_step else {
            cycle(level, FirstStep::NONE, recorder);
            return Correction::of(&level);
        };

        let (mixtures, q) = (second.mixtures.output(), second.q.output());
        let (products, tile_starts) = (second.products.output(), tiled.tile_starts.input());
        let halvings = hierarchy.finest.shape.grid.axes() * (index + 1);
        let usual_tiles = self.cells.per_lane().unbounded_shr(halvings as u32) / TILE_NODES;
        let z = [level.z, second.z.output()];
        for (step, first_step) in [(0, FirstStep::NONE), (1, FirstStep { mixtures, q })] {
            let level = Level { z: z[step as usize], ..level };
            cycle(level, first_step, recorder);
            recorder.push(Probe { visit, level, step, q, products });
            recorder.push(Combine { visit, tile_starts, usual_tiles, step, products, mixtures });
        }
        Correction { z, mixtures, ..Correction::of(&level) }
    }
}
