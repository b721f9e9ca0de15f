//! Counting under the mask, only where two cheap bounds reach the threshold.
//!
//! The masks of 4 × 4 neighbouring centres lie in a box of 20 × 20 chunks. Its count comes from
//! sums of bytes, eight boxes at a time; then comes the union of the 16 masks, and then each.

use super::stamp::BOX_SIDE;
use super::{Sheet, Stamp};
use crate::search::cell::PERIOD;
use crate::search::survivors::Survivors;
use crate::search::{Queue, Record, funnel, lowest, ones};
use crate::simt::{Block, Const, Kernel, Launch, Quad, Shared, Thread, array};
use crate::tuning::{MAP_THREADS, SCORE_WORDS};

/// Groups of four columns in a block that have a whole box to their right.
const GROUPS: u32 = MAP_THREADS - 4;
const SUM_BYTES: u32 = SCORE_WORDS * MAP_THREADS * 8;

/// The counts of the eight squares of 4 × 4 in four words, a byte each: the even, and the odd.
#[inline(always)]
fn squares(words: Quad<u32>) -> [u32; 2] {
    let nibbles: [u32; 4] = array(|k| {
        let pairs = words.0[k] - (words.0[k] >> 1 & 0x5555_5555);
        (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333)
    });
    let (left, right) = (nibbles[0] + nibbles[1], nibbles[2] + nibbles[3]);
    array(|odd| (left >> (4 * odd) & 0x0F0F_0F0F) + (right >> (4 * odd) & 0x0F0F_0F0F))
}

/// Each square's count plus those of the four below it.
#[inline(always)]
fn stacks([even, odd]: [u32; 2], [next_even, next_odd]: [u32; 2]) -> [u32; 2] {
    let (both, next_both) = (even + odd, next_even + next_odd);
    let middle = funnel(both, next_both, 8);
    [both + middle + funnel(even, next_even, 16), odd + middle + funnel(both, next_both, 16)]
}

/// Sets the top bit of each byte in which five stacks may add up to `threshold`.
#[inline(always)]
fn may_reach(stacks: [u32; 5], threshold: u32) -> u32 {
    let (mut sum, mut any) = (0_u32, 0);
    for k in 0..5 {
        (sum, any) = (sum.wrapping_add(stacks[k]), any | stacks[k]);
    }
    // Five counts below 32 cannot carry into the next byte.
    let reached = ((sum & 0x7F7F_7F7F) + (128 - threshold.min(128)) * 0x0101_0101) | sum;
    (if any & 0xE0E0_E0E0 == 0 { reached } else { u32::MAX }) & 0x8080_8080
}

/// Reports the corners of a sheet whose mask covers at least `threshold` slime chunks.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Score {
    /// A mended sheet.
    pub sheet: Sheet,
    /// The mask.
    pub stamp: Stamp,
    /// The least score to report.
    pub threshold: u32,
    /// What to add to the column and the row of each record.
    pub offset: [u32; 2],
    /// The corners, with their scores as values.
    pub hits: Queue,
}

impl Score {
    /// The blocks across and down a rectangle.
    #[inline(always)]
    fn blocks(&self) -> (u32, u32) {
        let (columns, rows) = (self.sheet.columns, self.sheet.region.rows);
        (columns.div_ceil(4 * GROUPS), rows.div_ceil(32 * SCORE_WORDS))
    }

    /// A word of four columns, or none outside the rectangle.
    #[inline(always)]
    fn group(
        &self,
        thread: impl Thread,
        bits: Const<Quad<u32>>,
        group: u32,
        word: u32,
    ) -> Quad<u32> {
        let groups = self.sheet.stride() / 4;
        let inside = group < groups && word < self.sheet.words();
        if inside { bits.get(thread, word * groups + group) } else { Quad([0; 4]) }
    }

    /// Scores the 16 corners from column `4 group` and row `top` on.
    #[inline(always)]
    fn score_box(
        &self,
        thread: impl Thread,
        bits: Const<Quad<u32>>,
        (group, top): (u32, u32),
        (x_period, z_period): (u32, u32),
    ) {
        let (Sheet { region, columns, .. }, mut chunks) = (&self.sheet, [0; BOX_SIDE]);
        for step in 0..BOX_SIDE / 4 {
            let [upper, lower] =
                array(|k| self.group(thread, bits, group + step as u32, top / 32 + k as u32));
            for k in 0..4 {
                chunks[4 * step + k] = funnel(upper.0[k], lower.0[k], top);
            }
        }
        if self.stamp.union_score(|k| chunks[k]) < self.threshold {
            return;
        }
        for dz in 0..4.min(region.rows - top) {
            let scores: [u32; 4] = array(|dx| self.stamp.score(|k| chunks[dx + k] >> dz));
            for dx in 0..4 {
                let within = 4 * group + dx as u32;
                let (column, row) = (x_period * PERIOD + within, z_period * PERIOD + top + dz);
                let inside = u64::from(column) < region.width && u64::from(row) < region.height;
                if scores[dx] >= self.threshold && within < *columns && inside {
                    let (column, row) = (self.offset[0] + column, self.offset[1] + row);
                    self.hits.push(thread, Record { value: scores[dx].into(), column, row });
                }
            }
        }
    }
}

impl Kernel for Score {
    fn launch(&self) -> Launch {
        let (across, down) = self.blocks();
        let rectangles = self.sheet.periods_across() * self.sheet.region.periods();
        Launch {
            blocks: (across * down * rectangles) as usize,
            threads: MAP_THREADS,
            shared_bytes: SUM_BYTES + Survivors::bytes(SCORE_WORDS * GROUPS),
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (sheet, (across, down)) = (&self.sheet, self.blocks());
        let rectangle = block.index() / (across * down);
        let periods = (rectangle % sheet.periods_across(), rectangle / sheet.periods_across());
        let bits = sheet.bits.read_only().skip(sheet.start(periods.0, periods.1)).cast();
        let (left, top) =
            (block.index() % across * GROUPS, block.index() / across % down * SCORE_WORDS);
        let groups = GROUPS.min(sheet.columns.div_ceil(4) - left);
        let words = SCORE_WORDS.min(sheet.region.rows.div_ceil(32) - top);

        let sums = Shared::<u64>::START;
        let mut survivors = Survivors::new(block, SUM_BYTES);
        block.spread(
            0..groups + 4,
            #[inline(always)]
            |thread, group| {
                let group = group as u32;
                let counts: [[u32; 2]; SCORE_WORDS as usize + 1] = array(
                    #[inline(always)]
                    |word| squares(self.group(thread, bits, left + group, top + word as u32)),
                );
                for word in 0..SCORE_WORDS as usize {
                    let [even, odd] = stacks(counts[word], counts[word + 1]);
                    let both = u64::from(odd) << 32 | u64::from(even);
                    sums.set(thread, word as u32 * MAP_THREADS + group, both);
                }
            },
        );
        block.sync();

        for word in 0..words {
            let in_rows = lowest(sheet.region.rows - 32 * (top + word));
            block.spread(
                0..groups,
                #[inline(always)]
                |thread, group| {
                    let tag = word * MAP_THREADS + group as u32;
                    let row: [u64; 5] = array(|k| sums.skip(tag).get(thread, k));
                    let even = may_reach(array(|k| row[k] as u32), self.threshold);
                    let odd = may_reach(array(|k| (row[k] >> 32) as u32), self.threshold);
                    // A bit at the first row of each box.
                    survivors.push(thread, tag, (even >> 7 | odd >> 3) & in_rows);
                },
            );
        }

        survivors.drain(
            block,
            1,
            #[inline(always)]
            |thread, tag, boxes, _| {
                for row in ones(boxes) {
                    let place = (left + tag % MAP_THREADS, 32 * (top + tag / MAP_THREADS) + row);
                    self.score_box(thread, bits, place, periods);
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::may_reach;

    /// No world has boxes this full, so no search can test them.
    #[test]
    fn a_sum_that_overflows_its_byte_still_passes() {
        assert_eq!(may_reach([52; 5], 221) & 0x80, 0x80);
        assert_eq!(may_reach([31 << 8 | 11; 5], 56), 0x8000);
    }
}
