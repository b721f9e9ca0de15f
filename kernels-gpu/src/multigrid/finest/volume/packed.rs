//! The cycle's stencil, in half the bytes.
//!
//! Each value keeps its exponent and 8 significant bits. Couplings and sinks that are all within
//! 0.4% make an operator that is so too, at any contrast, and the cycle needs no better.

use super::star::Couplings;
use crate::multigrid::finest::{Stencil, four};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Reader, array};

/// A [`Stencil`]'s arrays in pairs: the first of each in the upper half of a word.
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

#[inline(always)]
fn unpack(word: u32, part: usize) -> f32 {
    f32::from_bits(if part.is_multiple_of(2) { word & 0xffff_0000 } else { word << 16 })
}

impl Couplings for Packed {
    type Value = f32;

    #[inline(always)]
    fn four(self, reader: impl Reader, part: usize, cell: u32, _: bool) -> [f32; 4] {
        let words = four(reader, self.0[part / 2].read_only(), cell, true, 0);
        array(|k| unpack(words[k], part))
    }

    #[inline(always)]
    fn east(self, reader: impl Reader, cell: u32) -> f32 {
        unpack(self.0[0].read_only().get(reader, cell), 0)
    }
}

/// Rounds and packs a run of cells.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pack {
    /// The number of cells.
    pub count: usize,
    /// Their values.
    pub stencil: Stencil<f32>,
    /// The result.
    pub packed: Packed,
}

impl Kernel for Pack {
    fn launch(&self) -> Launch {
        Launch::items(self.count)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.count, |thread, cell| {
            let half = |part: usize| {
                let values: Const<f32> = self.stencil.0[part].read_only();
                if values.is_null() {
                    0
                } else {
                    (values.get(thread, cell).to_bits() + 0x8000) >> 16
                }
            };
            for pair in 0..2 {
                self.packed.0[pair].set(thread, cell, half(2 * pair) << 16 | half(2 * pair + 1));
            }
        });
    }
}
