//! A survey's columns, in the order of the tables that they need.

use super::arcs::{STEP, STEPS};
use crate::search::cell::{self, LINEAR_BITS};
use crate::simt::{Block, Const, Kernel, Launch, Mut};

/// The upper bits of a column's term count in *spans* above its linear bits.
const SPAN_BITS: u32 = (STEPS * STEP).ilog2();

/// Columns by ascending *key*, which counts the span, the bits below the steps, and the steps.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Roster {
    /// The columns.
    pub columns: Const<u32>,
    /// Where the columns of each key start, and where the last end.
    pub starts: Const<u32>,
}

impl Roster {
    /// How many keys there are: a column's term has 16 upper bits, with its sign.
    pub const KEYS: u32 = 1 << 16;

    /// How many runs of keys differ only in their steps.
    pub const FAMILIES: u32 = Self::KEYS / STEPS;

    /// Spans come as 0, −1, 1, −2 and so on. A term is the sum of two even spreads, so that puts
    /// the largest families first, and leaves short blocks for the end of a launch.
    #[inline(always)]
    fn key(x: i32) -> u32 {
        let upper = cell::upper(cell::x_term(x));
        let span = upper as i32 >> SPAN_BITS;
        let rank = (span << 1 ^ span >> 31) as u32;
        (rank * STEP + upper % STEP) * STEPS + (upper & LINEAR_BITS) / STEP
    }

    /// The upper bits of a family's columns, without their steps.
    #[inline(always)]
    pub(super) fn upper(family: u32) -> u32 {
        let rank = family / STEP;
        let span = (rank / 2) ^ (rank % 2).wrapping_neg();
        (span << SPAN_BITS) + family % STEP
    }
}

/// A pass of a counting sort: each column takes the next slot of its key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Enrol {
    /// The first column's coordinate.
    pub x0: i32,
    /// How many columns there are.
    pub count: u32,
    /// Each key's next slot.
    pub slots: Mut<u64>,
    /// Where the columns go, or null to count them only.
    pub columns: Mut<u32>,
}

impl Kernel for Enrol {
    fn launch(&self) -> Launch {
        Launch::items(self.count as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.count as usize, |thread, column| {
            let key = Roster::key(self.x0.wrapping_add_unsigned(column as u32));
            let slot = self.slots.skip(key).claim(thread);
            if !self.columns.is_null() {
                self.columns.set(thread, slot as u32, column as u32);
            }
        });
    }
}
