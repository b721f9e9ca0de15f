//! The grid in blocks of two cells along each of its `A` axes. No node of level 1 spans two.
//!
//! Bit `a` of a cell's number in its block is its coordinate along axis `a`.

use super::Stencil;
use super::order::z_rank;
use crate::grid::{AXES, Grid, Point};
use crate::multigrid::Cells;
use crate::multigrid::coarsen::needs_parent;
use crate::simt::{Reader, array};

/// The cells of a block in a volume, which is the length of all arrays over them.
pub(super) const CELLS: usize = 1 << AXES;

/// The lines of two cells in such a block.
pub(super) const LINES: usize = AXES * CELLS / 2;

/// The lines in a block with `axes`.
pub(super) const fn lines(axes: usize) -> usize {
    axes << (axes - 1)
}

/// The axis of a line, and its low and high cell.
#[inline(always)]
pub(super) const fn line(axes: usize, index: usize) -> (usize, [usize; 2]) {
    let (axis, across) = (index >> (axes - 1), index % (1 << (axes - 1)));
    let low = (across >> axis << (axis + 1)) | (across % (1 << axis));
    (axis, [low, low | 1 << axis])
}

/// The blocks of all operators.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Blocks {
    /// The grid.
    pub grid: Grid,
    /// The operators, as a batch of one lane each.
    pub cells: Cells,
    /// Their stencils.
    pub stencil: Stencil<f32>,
}

impl Blocks {
    /// One operator's blocks, as a grid.
    #[inline(always)]
    pub fn of_lane(self) -> Grid {
        Grid { extents: array(|axis| self.grid.extents[axis].div_ceil(2)), periodic: 0 }
    }

    /// The blocks of all operators.
    #[inline(always)]
    pub fn count(self) -> usize {
        (self.cells.operators * self.of_lane().cells()) as usize
    }

    /// The block with this index in C order, and its index along the Z curve.
    #[inline(always)]
    pub(super) fn nth<const A: usize>(self, index: u32) -> (Frame<A>, u32) {
        let blocks = self.of_lane();
        let (operator, at) = (index / blocks.cells(), blocks.point(index % blocks.cells()));
        let frame = self.around(operator, array(|axis| 2 * at[axis]));
        (frame, operator * blocks.cells() + z_rank(blocks, at))
    }

    /// The block of an operator's cell.
    #[inline(always)]
    pub(super) fn around<const A: usize>(self, operator: u32, at: Point) -> Frame<A> {
        let extents = self.grid.extents;
        let strides = [1, self.cells.pitch(), self.cells.pitch() * extents[1]];
        let coordinates: [[u32; 4]; A] = array(|axis| {
            let (low, last) = (at[axis] & !1, extents[axis] - 1);
            let next = |coordinate| if coordinate == last { 0 } else { coordinate + 1 };
            [if low == 0 { last } else { low - 1 }, low, next(low), next(next(low))]
        });
        Frame {
            stencil: self.stencil,
            start: operator * self.cells.per_lane(),
            offsets: array(|axis| array(|k| coordinates[axis][k] * strides[axis])),
            coordinates,
        }
    }
}

/// One block, and the cells around it. Indices wrap round the grid, where the coupling is zero
/// unless the axis is periodic.
#[derive(Clone, Copy)]
pub(super) struct Frame<const A: usize> {
    stencil: Stencil<f32>,
    start: u32,
    /// Along each axis: of the cell before the block, of its two, and of the one after.
    coordinates: [[u32; 4]; A],
    offsets: [[u32; 4]; A],
}

impl<const A: usize> Frame<A> {
    /// Whether a cell exists. At the end of an odd axis a block has one layer only.
    #[inline(always)]
    pub fn has(&self, cell: usize) -> bool {
        (0..A)
            .fold(true, |has, axis| has & (cell >> axis & 1 == 0 || self.coordinates[axis][2] != 0))
    }

    /// Where a cell lies in the operators' arrays.
    #[inline(always)]
    pub fn index(&self, cell: usize) -> u32 {
        (0..A).fold(self.start, |index, axis| index + self.offsets[axis][1 + (cell >> axis & 1)])
    }

    /// The index of the cell before (side 0) or after (side 1) a cell, and its coordinate.
    #[inline(always)]
    pub fn beside(&self, cell: usize, axis: usize, side: usize) -> (u32, u32) {
        let (own, offsets) = (1 + (cell >> axis & 1), &self.offsets[axis]);
        let other = own + 2 * side - 1;
        (self.index(cell) - offsets[own] + offsets[other], self.coordinates[axis][other])
    }

    /// Which of the two holds their coupling.
    #[inline(always)]
    pub fn holder(&self, cell: usize, axis: usize, side: usize) -> u32 {
        if side == 0 { self.beside(cell, axis, 0).0 } else { self.index(cell) }
    }

    #[inline(always)]
    pub fn coupling_at(&self, reader: impl Reader, holder: u32, axis: usize) -> f32 {
        self.stencil.0[axis].read_only().get(reader, holder)
    }

    #[inline(always)]
    fn coupling(&self, reader: impl Reader, cell: usize, axis: usize, side: usize) -> f32 {
        self.coupling_at(reader, self.holder(cell, axis, side), axis)
    }

    #[inline(always)]
    pub fn sink(&self, reader: impl Reader, cell: usize) -> f32 {
        self.stencil.0[AXES].read_only().get(reader, self.index(cell))
    }

    /// Each cell's diagonal, or 0 if it gets no parent; and the coupling within each line.
    #[inline(always)]
    pub fn weigh(&self, reader: impl Reader) -> ([f32; CELLS], [f32; LINES]) {
        let (mut masses, mut weights) = ([0.0; CELLS], [0.0; LINES]);
        for cell in 0..1 << A {
            let sink = self.sink(reader, cell);
            let (mut diagonal, mut strongest) = (sink, 0.0);
            for face in 0..2 * A {
                let weight = self.coupling(reader, cell, face / 2, face % 2);
                diagonal += weight;
                strongest = if weight > strongest { weight } else { strongest };
            }
            masses[cell] =
                if self.has(cell) & needs_parent(sink, strongest) { diagonal } else { 0.0 };
        }
        for index in 0..lines(A) {
            let (axis, [low, high]) = line(A, index);
            let weight = self.coupling(reader, low, axis, 1);
            weights[index] = if self.has(high) { weight } else { 0.0 };
        }
        (masses, weights)
    }
}
