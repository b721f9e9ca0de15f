//! Structs that the host writes to device memory and kernels read, with their layouts asserted.

use crate::simt::{Const, Mut};
use core::mem::offset_of;

/// One multigrid level of one lane: 14 pointers, then 6 ints.
///
/// The cell in row `y` and column `x` has the index `y nx + x`, and its equation is
///
/// `ap x_P − ae x_E − aw x_W − an x_N − as x_S = b`
///
/// with east at `+1` and north at `+nx`. Per-cell arrays have `n` elements. A cell that no list
/// names is masked, and no kernel touches it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LaneLevel {
    /// Per cell, the coefficient of the east face.
    pub ae: Const<f32>,
    /// Per cell, the coefficient of the west face.
    pub aw: Const<f32>,
    /// Per cell, the coefficient of the north face.
    pub an: Const<f32>,
    /// Per cell, the coefficient of the south face.
    pub as_: Const<f32>,
    /// Per cell, the diagonal.
    pub ap: Const<f32>,
    /// Per cell, the right-hand side.
    pub b: Mut<f32>,
    /// Per cell, the iterate.
    pub x: Mut<f32>,
    /// Per cell, the residual.
    pub r: Mut<f32>,
    /// The cells that hold an unknown.
    pub cells: Const<u32>,
    /// Those of `cells` whose row and column have an even sum.
    pub red: Const<u32>,
    /// The rest of `cells`.
    pub black: Const<u32>,
    /// Per cell, its parent on the next coarser level.
    pub coarse_of: Const<u32>,
    /// Where in `children_idx` the children of each of the coarser level's `cells` start, and
    /// where the last ones end.
    pub children_ptr: Const<u32>,
    /// `cells`, grouped by parent.
    pub children_idx: Const<u32>,
    /// Cells in the grid, masked or not.
    pub n: i32,
    /// Cells in a row.
    pub nx: i32,
    /// The length of `cells`.
    pub n_cells: i32,
    /// The length of `red`.
    pub n_red: i32,
    /// The length of `black`.
    pub n_black: i32,
    /// Unused: it fills the struct to a multiple of 8 bytes.
    pub pad: i32,
}

crate::plain!(LaneLevel = 14 * 8 + 6 * 4);

macro_rules! assert_offsets {
    ($type:ty: $($field:ident = $offset:literal),+ $(,)?) => {
        $(const _: () = assert!(offset_of!($type, $field) == $offset);)+
    };
}

assert_offsets!(LaneLevel:
    ae = 0, aw = 8, an = 16, as_ = 24, ap = 32, b = 40, x = 48, r = 56,
    cells = 64, red = 72, black = 80, coarse_of = 88, children_ptr = 96, children_idx = 104,
    n = 112, nx = 116, n_cells = 120, n_red = 124, n_black = 128, pad = 132,
);
