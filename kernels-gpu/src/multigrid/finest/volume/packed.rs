//! The cycle's stencil, in half the bytes.

use super::star::{Couplings, Star};
use crate::grid::Grid;
use crate::multigrid::finest::halves::{pack, unpack};
use crate::multigrid::finest::{Stencil, four};
use crate::multigrid::{Cells, reciprocals};
use crate::simt::{Block, Kernel, Launch, Mut, Quad, Reader, array};

/// A [`Stencil`]'s arrays in pairs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Packed(pub [Mut<u32>; 2]);

impl Packed {
    /// The operator that starts at `start`.
    #[inline(always)]
    pub fn skip(self, start: usize) -> Self {
        Self(array(|pair| self.0[pair].skip(start)))
    }
}

impl Couplings for Packed {
    type Value = f32;

    #[inline(always)]
    fn four(self, reader: impl Reader, part: usize, cell: u32, _: bool) -> [f32; 4] {
        let words = four(reader, self.0[part / 2].read_only(), cell, true, 0);
        array(|k| unpack(words[k], part % 2))
    }

    #[inline(always)]
    fn east(self, reader: impl Reader, cell: u32) -> f32 {
        unpack(self.0[0].read_only().get(reader, cell), 0)
    }
}

/// Rounds and packs the operators, and inverts their diagonals.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pack {
    /// The grid.
    pub grid: Grid,
    /// The operators, as a batch of one lane each.
    pub cells: Cells,
    /// Their stencils.
    pub stencil: Stencil<f32>,
    /// The result.
    pub packed: Packed,
    /// `D⁻¹`.
    pub inverses: Mut<f32>,
}

impl Kernel for Pack {
    fn launch(&self) -> Launch {
        self.cells.quads::<1>().launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        self.cells.quads::<1>().each(
            block,
            #[inline(always)]
            |thread, operator, index| {
                let (star, start) =
                    (Star::nth(self.grid, self.cells, index), self.cells.start(operator));
                let rows = star.rows::<_, f32>(thread, self.stencil.read_from(start));
                let (parts, diagonal) = (
                    [[rows.faces[0], rows.faces[2]], [rows.faces[4], rows.sink]],
                    rows.diagonal(thread),
                );
                for pair in 0..2 {
                    let words = Quad(array(|k| pack([parts[pair][0][k], parts[pair][1][k]])));
                    self.packed.0[pair].skip(start).cast().set(thread, index, words);
                }
                star.store(thread, self.inverses.skip(start), reciprocals(thread, diagonal));
            },
        );
    }
}
