//! Taking a field's mean off each floating component.

use super::hierarchy::Hierarchy;
use crate::Result;
use crate::backend::Recorder;
use crate::buffer::Buffer;
use lanegrid_kernels::multigrid::Cells;
use lanegrid_kernels::multigrid::floating::{Project, Spread, Total, Totals};
use lanegrid_kernels::multigrid::krylov::Partials;
use lanegrid_kernels::simt::{Const, Mut};

/// The storage of that projection, for all lanes.
pub(super) struct Projection {
    cells: Cells,
    totals: Vec<Buffer<[f64; 2]>>,
    squares: Buffer<[f64; 1]>,
    /// What was last taken off `b`, scaled and padded.
    pub removed: Buffer<f64>,
}

impl Projection {
    pub fn new(hierarchy: &Hierarchy, cells: Cells) -> Result<Self> {
        let (device, copies) = (hierarchy.finest.device(), cells.copies() as usize);
        let levels = hierarchy.parents.iter().take(hierarchy.families.len());
        let totals = levels.map(|parents| Buffer::unwritten(device, copies * parents.len()));
        Ok(Self {
            cells,
            totals: totals.collect::<Result<_>>()?,
            squares: Buffer::unwritten(
                device,
                cells.lanes as usize * cells.strips().blocks() as usize,
            )?,
            removed: Buffer::filled(device, cells.start(cells.lanes), 0)?,
        })
    }

    /// The squared norm of what the last projection took off.
    pub fn squares(&self) -> Partials<1> {
        Partials { sums: self.squares.output(), per_lane: self.cells.strips().blocks() }
    }

    /// Records the projection of `field`. What it takes off goes to `removed`, and it marks those lanes
    /// in `changed`. Either may be null.
    pub fn record(
        &self,
        hierarchy: &Hierarchy,
        field: Mut<f64>,
        removed: Mut<f64>,
        changed: Mut<u64>,
        recorder: &mut Recorder,
    ) {
        let (cells, copies) = (self.cells, self.cells.copies() as usize);
        // Past the last level, and where only lone cells float, there are no nodes to read.
        let totals = |index: usize| match self.totals.get(index) {
            Some(values) => Totals { values: values.output(), nodes: values.len() / copies },
            None => Totals { values: Mut::NULL, nodes: 0 },
        };
        for (index, families) in hierarchy.families.iter().enumerate() {
            let (field, finer) = match index {
                0 => (
                    field.read_only(),
                    Totals { values: Mut::NULL, nodes: cells.start(cells.operators) },
                ),
                _ => (Const::NULL, totals(index - 1)),
            };
            recorder.push(Total {
                copies,
                families: families.view(),
                field,
                finer,
                totals: totals(index),
            });
        }
        for index in (0..self.totals.len()).rev() {
            let parents = hierarchy.parents[index].input();
            recorder.push(Spread {
                copies,
                parents,
                totals: totals(index),
                coarser: totals(index + 1),
            });
        }
        let (parents, partials) = (hierarchy.finest.parents.input(), self.squares.output());
        recorder.push(Project {
            cells,
            parents,
            coarser: totals(0),
            field,
            removed,
            partials,
            changed,
        });
    }
}
