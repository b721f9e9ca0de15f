//! Filling a [`Sheet`].

use super::{SHEET_PERIODS, Sheet};
use crate::search::cell::{self, PERIOD, SLIME_ARC};
use crate::search::{Region, Rejections, pack};
use crate::simt::{Atomic, Block, Kernel, Launch, Quad, Shared, array};
use crate::tuning::MAP_THREADS;

/// A value for each row of a word, read in 16-byte pieces.
type Rows = [Quad<u32>; 8];

/// Sets the bits of the chunks whose first draw gives slime.
///
/// All copies of a chunk share their sum's low bits, and of two copies side by side just one is
/// even. So a thread takes a word of two such copies down all periods, and tests one phase for
/// every two chunks.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Paint(pub Sheet);

impl Kernel for Paint {
    fn launch(&self) -> Launch {
        let sheet = &self.0;
        let words = sheet.words() * sheet.periods_across().div_ceil(2);
        Launch {
            blocks: (words * sheet.stride().div_ceil(MAP_THREADS)) as usize,
            threads: MAP_THREADS,
            shared_bytes: (SHEET_PERIODS + 1) * size_of::<Rows>() as u32,
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (sheet, region) = (self.0, self.0.region);
        let strips = sheet.stride().div_ceil(MAP_THREADS);
        let (left, line) = (block.index() % strips * MAP_THREADS, block.index() / strips);
        let (word, x_period) = (line % sheet.words(), line / sheet.words() * 2);

        // The rows' part of the sums: its low bits, and then its upper bits in each period.
        let (lows, uppers) = (Shared::<Rows>::START, Shared::<Rows>::START.skip(1_u32));
        block.spread(0..32 * region.periods(), |thread, index| {
            let row = index as u32 / 32 * PERIOD + 32 * word + index as u32 % 32;
            let sum = region.row_sum(row);
            uppers.cast().set(thread, index, cell::upper(sum));
            if index < 32 {
                lows.cast().set(thread, index, sum as u32);
            }
        });
        block.sync();

        block.spread(
            left..sheet.stride().min(left + MAP_THREADS),
            #[inline(always)]
            |thread, column| {
                let column = column as u32;
                let [near, far] =
                    array(|k| cell::x_term(region.x((x_period + k as u32) * PERIOD + column)));
                let (rows, term) = (lows.get(thread, 0_u32), near as u32);
                let (near, far) = (cell::upper(near), cell::upper(far));
                let low = |k: usize| rows[k / 4].0[k % 4];
                let bases: [u32; 32] = array(|k| cell::phase_base(low(k).wrapping_add(term)));
                let carries = pack(|k| low(k) % PERIOD + term % PERIOD >= PERIOD);
                let carry = |k: usize| carries >> k & 1;
                let mut near_is_odd = pack(|k| cell::is_odd(low(k).wrapping_add(term)));
                // The column's part of the upper bits, in whichever copy is even.
                let mut even: [u32; 32] = array(|k| {
                    (if near_is_odd >> k & 1 == 1 { far } else { near }).wrapping_add(carry(k))
                });
                for first in 0..region.periods().min(2) {
                    if first == 1 {
                        near_is_odd = !near_is_odd;
                        for k in 0..32 {
                            even[k] = near
                                .wrapping_add(far)
                                .wrapping_add(2 * carry(k))
                                .wrapping_sub(even[k]);
                        }
                    }
                    let mut z_period = first;
                    while z_period < region.periods() {
                        let rows = uppers.get(thread, z_period);
                        let slime = pack(
                            #[inline(always)]
                            |k| {
                                let upper = even[k].wrapping_add(rows[k / 4].0[k % 4]);
                                cell::phase(bases[k], upper) < SLIME_ARC
                            },
                        );
                        let place = word * sheet.stride() + column;
                        let at = |x_period| sheet.start(x_period, z_period) + place;
                        sheet.bits.set(thread, at(x_period), slime & !near_is_odd);
                        if x_period + 1 < sheet.periods_across() {
                            sheet.bits.set(thread, at(x_period + 1), slime & near_is_odd);
                        }
                        z_period += 2;
                    }
                }
            },
        );
    }
}

/// Sets the bits of the slime chunks whose first draw is rejected.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Mend {
    /// A painted sheet.
    pub sheet: Sheet,
    /// The table.
    pub rejections: Rejections,
}

impl Mend {
    #[inline(always)]
    fn chunks(&self) -> Region {
        let sheet = &self.sheet;
        let width = u64::from(sheet.periods_across() * PERIOD);
        Region { width, rows: 32 * sheet.words(), ..sheet.region }
    }
}

impl Kernel for Mend {
    fn launch(&self) -> Launch {
        Launch::items(Rejections::threads(&self.chunks()).1)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let sheet = &self.sheet;
        self.rejections.find(block, &self.chunks(), |thread, _, column, row, z_period| {
            let (x_period, column) = (column / PERIOD, column % PERIOD);
            if column < sheet.stride() {
                let word = sheet.start(x_period, z_period) + row / 32 * sheet.stride() + column;
                // The bit is clear and is found once, so adding sets it.
                let bit = 1 << (word % 2 * 32 + row % 32);
                sheet.bits.cast::<u64>().atomic(thread, word / 2, Atomic::Add, bit);
            }
        });
    }
}
