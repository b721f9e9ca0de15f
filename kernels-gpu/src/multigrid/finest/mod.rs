//! Level 0, the grid itself: all that knows a stencil.
//!
//! Set-up serves every grid. The cycle has two forms: [`volume`] works on any grid, and [`plane`]
//! is faster on the flat ones that are not periodic.

mod assemble;
mod blocks;
mod coefficients;
mod halves;
mod join;
mod number;
mod order;
mod partition;
pub mod plane;
pub mod volume;

pub use assemble::{Assemble, Census, Equations, Inspect, Row};
pub use blocks::Blocks;
pub use coefficients::{Flaw, UserOperator};
pub use join::Join;
pub use number::Number;
pub use order::anchor_bits;
pub use partition::{Groups, Partition};

use super::krylov::Candidate;
use super::{Cells, Openings};
use crate::simt::{Const, Mut, Plain, Quad, Reader, Real, array};

/// A scaled operator in the padded layout, as the couplings to the cells at `x + 1`, `y + 1` and
/// `z + 1`, and the sink. Each face is stored once, and masked cells are zeros. The third array is
/// null in a grid that is one cell deep.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stencil<T>(pub [Mut<T>; 4]);

impl<T: Plain> Stencil<T> {
    /// The arrays of the operator that starts at `start`.
    #[inline(always)]
    fn read_from(self, start: usize) -> [Const<T>; 4] {
        array(|k| self.0[k].skip(start).read_only())
    }
}

/// What the true residual `r = b − A x` is formed from, with a stencil that holds `A` exactly.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ResidualTerms<T, V> {
    /// The batch.
    pub cells: Cells,
    /// The operators.
    pub stencil: Stencil<T>,
    /// The cells to take.
    pub openings: Openings,
    /// The lanes to take, and their `x`.
    pub candidate: Candidate,
    /// `b`.
    pub b: Const<f64>,
    /// `r`, rounded for the cycle.
    pub r: Mut<V>,
    /// Each block's share of `[‖r‖², ‖diag(A) x‖²]`.
    pub norms: Mut<[f64; 2]>,
}

/// `(A u)` at one cell, from its couplings and neighbours in one order.
#[inline(always)]
fn apply<T: Real, const N: usize>(sink: T, faces: [T; N], centre: T, neighbours: [T; N]) -> T {
    let mut flux = sink * centre;
    for face in 0..N {
        flux = faces[face].fused(centre - neighbours[face], flux);
    }
    flux
}

/// The diagonal of `A` at one cell.
#[inline(always)]
fn diagonal<T: Real, const N: usize>(sink: T, faces: [T; N]) -> T {
    let mut sum = sink;
    for face in 0..N {
        sum = sum + faces[face];
    }
    sum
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
