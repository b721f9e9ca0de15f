//! The finest level of a two-dimensional lane: all that knows the five-point stencil.

mod access;
mod assemble;
mod cycle;
mod graph;
mod patch;
mod residual;
mod windows;

pub use assemble::{Assemble, Flaw, Inspect, UserOperator};
pub use cycle::{Ascend, Descend, Smoother};
pub use graph::{Order, ToGraph, anchor_bits};
pub use residual::{Residual, residual_blocks};
pub use windows::Windows;

use crate::simt::{Const, Mut, Plain, Quad, Reader, Real};

/// Couplings of a cell.
pub const FACES: usize = 4;

/// A scaled operator in the padded layout. Each face is stored once, and masked cells are zeros.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stencil<T> {
    /// The coupling to the cell at `x + 1`.
    pub east: Mut<T>,
    /// The coupling to the cell at `y + 1`.
    pub north: Mut<T>,
    /// The sink.
    pub sink: Mut<T>,
}

impl<T: Real> Stencil<T> {
    /// East, north and sink of the operator that starts at `start`.
    #[inline(always)]
    fn read_from(self, start: usize) -> [Const<T>; 3] {
        [self.east, self.north, self.sink].map(|array| array.skip(start).read_only())
    }
}

/// `(A u)` at one cell, from its couplings and neighbours in one order.
#[inline(always)]
fn apply<T: Real>(sink: T, faces: [T; FACES], centre: T, neighbours: [T; FACES]) -> T {
    let mut flux = sink * centre;
    for face in 0..FACES {
        flux = faces[face].fused(centre - neighbours[face], flux);
    }
    flux
}

/// The diagonal of `A` at one cell.
#[inline(always)]
fn diagonal<T: Real>(sink: T, faces: [T; FACES]) -> T {
    (0..FACES).fold(sink, |sum, face| sum + faces[face])
}

/// The four values from `cell` on, if they are `present`, and otherwise `absent`.
#[inline(always)]
fn four<T: Plain>(
    reader: impl Reader,
    array: Const<T>,
    cell: u32,
    present: bool,
    absent: T,
) -> [T; 4]
where
    Quad<T>: Plain,
{
    if present { array.skip(cell).cast::<Quad<T>>().get(reader, 0_usize).0 } else { [absent; 4] }
}

/// The value at `cell`, if it is `present`, and otherwise 0.
#[inline(always)]
fn one<T: Real>(reader: impl Reader, array: Const<T>, cell: u32, present: bool) -> T {
    if present { array.get(reader, cell) } else { T::ZERO }
}
