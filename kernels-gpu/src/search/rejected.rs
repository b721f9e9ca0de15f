//! The slime chunks that parity and phase overlook: those whose first draw is rejected.
//!
//! Only 104,848 sums are of that kind, and the column's term moves a sum by at most 2³². So a row
//! meets about three of them, and each fixes the column for a seed, or the seed for a column.

use super::cell::{self, PERIOD, SUM_MASK};
use super::{Region, Target};
use crate::simt::{Block, Const, Kernel, Launch, Thread};

/// The largest size of a column's term.
const REACH: u64 = 1 << 32;

/// Seeds or columns that one thread tries.
const TRIES: u64 = 256;

/// The sums that give slime after a rejected draw, in ascending order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rejections {
    /// The sums.
    pub sums: Const<u64>,
    /// How many there are.
    pub count: u32,
}

impl Rejections {
    /// The threads for each row of `chunks`, and for all.
    #[inline(always)]
    pub(super) fn threads(chunks: &Region) -> (u64, usize) {
        let each = chunks.seeds.min(chunks.width).div_ceil(TRIES);
        (each, (each * chunks.lines()) as usize)
    }

    /// The index of the first sum that is not below `sum`.
    #[inline(always)]
    fn lower_bound(&self, thread: impl Thread, sum: u64) -> u32 {
        let (mut start, mut length) = (0, self.count);
        while length > 1 {
            let half = length / 2;
            start += half * u32::from(self.sums.get(thread, start + half - 1) < sum);
            length -= half;
        }
        start + u32::from(self.sums.get(thread, start) < sum)
    }

    /// Calls `visit(thread, seed, column, row, period)` for each such chunk in the first
    /// `chunks.rows` rows of each period. There are at most 2⁴⁷ seeds.
    #[inline(always)]
    pub(super) fn find<B: Block>(
        &self,
        block: B,
        chunks: &Region,
        visit: impl Fn(B::Thread, u64, u32, u32, u32),
    ) {
        let (each, all) = Self::threads(chunks);
        block.items(all, |thread, item| {
            let (line, first) = (item as u64 / each, item as u64 % each * TRIES);
            let (period, row) = (line / u64::from(chunks.rows), line % u64::from(chunks.rows));
            let row_sum = chunks.row_sum((period * u64::from(PERIOD) + row) as u32);
            let least = row_sum.wrapping_sub(REACH) & SUM_MASK;
            let mut index = self.lower_bound(thread, least);
            loop {
                index = if index == self.count { 0 } else { index };
                let sum = self.sums.get(thread, index);
                if sum.wrapping_sub(least) & SUM_MASK >= 2 * REACH + chunks.seeds {
                    return;
                }
                let rest = sum.wrapping_sub(row_sum);
                let by_seed = chunks.seeds < chunks.width;
                for attempt in first..chunks.seeds.min(chunks.width).min(first + TRIES) {
                    let column = match by_seed {
                        true => cell::column_of(rest.wrapping_sub(attempt) as u32)
                            .wrapping_sub(chunks.x0) as u32,
                        false => attempt as u32,
                    };
                    let seed = rest.wrapping_sub(cell::x_term(chunks.x(column))) & SUM_MASK;
                    if seed < chunks.seeds && u64::from(column) < chunks.width {
                        visit(thread, seed, column, row as u32, period as u32);
                    }
                }
                index += 1;
            }
        });
    }
}

/// Finds the hits with a rejected chunk in their core, among at most 2³⁶ seeds.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rejected {
    /// What to find.
    pub target: Target,
    /// The table.
    pub rejections: Rejections,
}

impl Rejected {
    /// The chunks under the cores.
    #[inline(always)]
    fn chunks(&self) -> Region {
        let Target { region, core, .. } = self.target;
        let width = region.width + u64::from(core.width()) - 1;
        Region { width, rows: region.rows + core.height() - 1, ..region }
    }
}

impl Kernel for Rejected {
    fn launch(&self) -> Launch {
        Launch::items(Rejections::threads(&self.chunks()).1)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Target { region, core, .. } = self.target;
        self.rejections.find(block, &self.chunks(), |thread, seed, column, row, period| {
            for (dx, dz) in core.cells() {
                if column < dx || row < dz || row - dz >= region.rows {
                    continue;
                }
                let (column, row) = (column - dx, period * PERIOD + (row - dz));
                if u64::from(column) < region.width && u64::from(row) < region.height {
                    self.target.confirm(thread, seed, column, row);
                }
            }
        });
    }
}
