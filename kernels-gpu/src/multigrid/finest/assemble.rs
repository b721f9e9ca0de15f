//! From equations to the scaled stencil.

use super::Stencil;
use crate::block::{reduce, reduce_bytes};
use crate::grid::{AXES, FACES, Grid, Point};
use crate::multigrid::{Cells, Magnitude, orphan};
use crate::simt::{Atomic, Block, Const, Kernel, Launch, Mut, Reader, Shared};

/// The cycle raises weaker couplings and sinks to this share of the strongest. None vanishes in
/// `f32`, and their reciprocals leave room below its largest value.
const WEAKEST: f32 = 1.0 / (1_u128 << 90) as f32;

/// The equation of one unknown.
pub struct Row {
    /// Zero where no other unknown lies across the face. Both cells of a face have the same bits.
    pub couplings: [f64; FACES],
    /// The conductance to fixed values.
    pub sink: f64,
    /// The largest of the coefficients that these came from.
    pub peak: Magnitude,
    /// The least key of their [`Flaw`](super::Flaw)s, or all ones.
    pub flaw: u64,
}

/// A form in which operators are given.
pub trait Equations: Copy + Send + Sync + 'static {
    /// The equation of a cell, if it is an unknown.
    fn row(&self, reader: impl Reader, grid: Grid, lane: u32, at: Point) -> Option<Row>;
}

/// Finds each operator's scale and first flaw.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Inspect<E> {
    /// The grid.
    pub grid: Grid,
    /// The operators, as a batch of one lane each.
    pub cells: Cells,
    /// Their equations.
    pub equations: E,
    /// Each operator's largest [`Magnitude`]; zeroed before.
    pub peaks: Mut<u64>,
    /// Each operator's least [`Row::flaw`]; all ones before.
    pub flaws: Mut<u64>,
}

impl<E: Equations> Inspect<E> {
    /// The equation at a cell of the padded layout.
    #[inline(always)]
    fn row(&self, reader: impl Reader, lane: u32, cell: u32) -> Option<Row> {
        let at = self.cells.point(self.grid, cell);
        if at[0] < self.cells.width {
            self.equations.row(reader, self.grid, lane, at)
        } else {
            None
        }
    }
}

impl<E: Equations> Kernel for Inspect<E> {
    fn launch(&self) -> Launch {
        self.cells.strips().launch(reduce_bytes::<[u64; 2]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let strips = self.cells.strips();
        let lane = strips.lane(block);
        let combine = |a: [u64; 2], b: [u64; 2]| [a[0].max(b[0]), a[1].min(b[1])];
        let found = strips.fold(
            block,
            [0, u64::MAX],
            #[inline(always)]
            |thread, found, cell| {
                if let Some(row) = self.row(thread, lane, cell) {
                    *found = combine(*found, [row.peak.0, row.flaw]);
                }
            },
        );
        reduce(block, Shared::START, found, combine, |thread, [peak, flaw]| {
            self.peaks.atomic(thread, lane, Atomic::Max, peak);
            self.flaws.atomic(thread, lane, Atomic::Min, flaw);
        });
    }
}

/// What [`Assemble`] counts in one operator.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Census {
    /// Unknowns with neither sink nor neighbour.
    pub lone_cells: u64,
    /// Values in which the two stencils differ.
    pub inexact: u64,
}

crate::plain!(Census = 16);

/// Writes the scaled stencil and marks the cells. An operator that is not finite becomes zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Assemble<E> {
    /// The launch that found the peaks.
    pub inspected: Inspect<E>,
    /// The stencil of the cycle.
    pub rounded: Stencil<f32>,
    /// The stencil of the residual.
    pub exact: Stencil<f64>,
    /// Marks each cell as masked, floating alone, or else dropped until it gets a parent.
    pub parents: Mut<u32>,
    /// One for each operator; zeroed before.
    pub censuses: Mut<Census>,
}

impl<E: Equations> Kernel for Assemble<E> {
    fn launch(&self) -> Launch {
        self.inspected.cells.strips().launch(reduce_bytes::<[u32; 2]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Inspect { grid, cells, .. } = self.inspected;
        let (strips, peaks): (_, Const<u64>) = (cells.strips(), self.inspected.peaks.read_only());
        let lane = strips.lane(block);
        let peak = Magnitude(peaks.get(block, lane));
        let narrow = |value: f64| {
            if value > 0.0 { WEAKEST.max((value * peak.normaliser()) as f32) } else { 0.0 }
        };
        let counts = strips.fold(
            block,
            [0; 2],
            #[inline(always)]
            |thread, [lone, inexact], cell| {
                let (mark, values) = match self.inspected.row(thread, lane, cell) {
                    None => (orphan::MASKED, [0.0; 4]),
                    Some(_) if !peak.is_finite() => (orphan::DROPPED, [0.0; 4]),
                    Some(Row { couplings, sink, .. }) => {
                        let alone = (0..FACES)
                            .fold(sink == 0.0, |alone, face| alone & (couplings[face] == 0.0));
                        let mark = if alone { orphan::FLOATING } else { orphan::DROPPED };
                        (mark, [couplings[0], couplings[2], couplings[4], sink])
                    }
                };
                let index = cells.start(lane) + cell as usize;
                for k in 0..4 {
                    if k < grid.axes() || k == AXES {
                        let (scaled, narrow) = (values[k] * peak.normaliser(), narrow(values[k]));
                        self.rounded.0[k].set(thread, index, narrow);
                        self.exact.0[k].set(thread, index, scaled);
                        *inexact += u32::from(f64::from(narrow) != scaled);
                    }
                }
                self.parents.set(thread, index, mark);
                *lone += u32::from(mark == orphan::FLOATING);
            },
        );
        let add = |a: [u32; 2], b: [u32; 2]| [a[0] + b[0], a[1] + b[1]];
        reduce(block, Shared::START, counts, add, |thread, counts| {
            let census = self.censuses.skip(lane).cast::<u64>();
            for field in 0..2 {
                census.atomic(thread, field, Atomic::Add, counts[field].into());
            }
        });
    }
}
