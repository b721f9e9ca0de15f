//! Tables that test a chunk in all periods along z with one look-up.
//!
//! In period `p` a chunk's phase is `base + phase(0, column + row[p] + carry)`, where `column` and
//! `row[p]` are upper bits, and `base` and `carry` come from the low bits, which periods share.
//! Given the rest, each period has slime on one arc of bases. A table cuts the circle of bases into
//! levels, and holds for each the periods whose arc touches it: 21.6% for the true 20%.
//!
//! Columns of one *family* differ only in their [`LINEAR_BITS`], by a number of *steps*. Each step
//! turns all arcs alike, but for a period whose linear bits overflow. So two tables serve a family:
//! one for the periods before their overflow, and one for those after it.

use crate::search::Region;
use crate::search::cell::{self, LINEAR_BITS, PERIOD, PHASE_SLOPE, SLIME_ARC};
use crate::simt::{Block, Shared, Thread, WARP};

/// The rows that a block has tables for.
pub(super) const BAND_ROWS: u32 = 32;

/// The lowest of the linear bits.
pub(super) const STEP: u32 = 1 << LINEAR_BITS.trailing_zeros();

/// The values of the linear bits.
pub(super) const STEPS: u32 = LINEAR_BITS / STEP + 1;

/// Twice as many levels would double the tables, and mark 20.8%.
const LEVELS: u32 = 64;

/// One entry of 32 tables, each in its own bank. It has a pair for the rows in one half of each
/// of the band's four octets.
type Line = [u32; WARP as usize];
const PAIRS: u32 = WARP / 2;

/// `[half][carry][level]`, in pairs of the periods with slime before and after the overflow.
const SLIME: Shared<Line> = Shared::START;
const SLIME_LINES: u32 = 2 * 2 * LEVELS;
/// `[half][steps]`, in pairs of the periods that have overflowed, without and with a carry.
const OVERFLOWS: Shared<Line> = line(SLIME_LINES);
/// `[half]`, in pairs of the low bits of the row's part of the sum, and the periods in which the
/// upper bits are even.
const HEADS: Shared<Line> = line(SLIME_LINES + 2 * STEPS);
/// `[period][half][pair]`: the upper bits of the sum, without steps and carry.
const UPPERS: Shared<u32> = line(SLIME_LINES + 2 * STEPS + 2).cast();

/// The shared memory that the tables take.
pub(super) const BYTES: u32 = (SLIME_LINES + 2 * STEPS + 2 + u32::BITS) * size_of::<Line>() as u32;

const fn line(index: u32) -> Shared<Line> {
    Shared::at(index as u64 * size_of::<Line>() as u64)
}

#[inline(always)]
fn pair_at(thread: impl Thread, pairs: Shared<u64>, index: u32) -> [u32; 2] {
    let both = pairs.get(thread, index);
    [both as u32, (both >> 32) as u32]
}

#[inline(always)]
fn level(base: u32) -> u32 {
    base >> (u32::BITS - LEVELS.ilog2())
}

/// Fills a table in which each period is set on `arc(period)`: from one entry up to another,
/// around the circle. It marks the ends, and then accumulates them.
#[inline(always)]
fn fill(
    thread: impl Thread,
    (table, entries): (Shared<u32>, u32),
    periods: u32,
    arc: impl Fn(u32) -> [u32; 2],
) {
    for entry in 0..entries {
        table.set(thread, entry * WARP, 0);
    }
    let mut inside = 0;
    for period in 0..periods {
        let ends = arc(period);
        inside |= u32::from(ends[1] < ends[0]) << period;
        for k in 0..2 {
            table.set(thread, ends[k] * WARP, table.get(thread, ends[k] * WARP) ^ 1 << period);
        }
    }
    for entry in 0..entries {
        inside ^= table.get(thread, entry * WARP);
        table.set(thread, entry * WARP, inside);
    }
}

/// Makes the tables for the rows from `top` on, and the columns whose upper bits are `family` plus
/// some steps. They are ready when it returns.
#[inline(always)]
pub(super) fn build(block: impl Block, region: &Region, top: u32, family: u32) {
    let periods = region.periods();
    block.spread(0..BAND_ROWS * periods, |thread, index| {
        let (period, place) = (index as u32 / BAND_ROWS, index as u32 % BAND_ROWS);
        let (half, pair) = (place / PAIRS, place % PAIRS);
        let row = period * PERIOD + top + pair / 4 * 8 + half * 4 + pair % 4;
        let sum = region.seed.wrapping_add(cell::z_term(region.z(row)));
        let upper = cell::upper(sum).wrapping_add(family);
        UPPERS.set(thread, index, upper);
        if period == 0 {
            let head = [sum as u32 % PERIOD, 0x5555_5555_u32.rotate_left(upper)];
            HEADS.cast().set(thread, place, head);
        }
    });
    block.sync();

    block.spread(0..6 * WARP, |thread, table| {
        let (set, bank) = (table as u32 / WARP, table as u32 % WARP);
        let upper = |half, period| UPPERS.get(thread, period * BAND_ROWS + half * PAIRS + bank / 2);
        if set < 4 {
            let (half, carry, overflow) = (set / 2, set % 2, bank % 2 * STEPS * STEP);
            // A look-up's base has the slopes of the carry and of all steps in it already.
            let surplus = (carry + overflow).wrapping_mul(PHASE_SLOPE);
            fill(thread, (SLIME.skip(set * LEVELS).cast().skip(bank), LEVELS), periods, |period| {
                let upper = upper(half, period).wrapping_add(carry + overflow);
                let first = surplus.wrapping_sub(cell::phase(0, upper));
                [level(first), (level(first.wrapping_add(SLIME_ARC - 1)) + 1) % LEVELS]
            });
        } else {
            let (half, carry) = (set % 2, bank % 2);
            fill(
                thread,
                (OVERFLOWS.skip(half * STEPS).cast().skip(bank), STEPS),
                periods,
                |period| {
                    let taken = (upper(half, period).wrapping_add(carry) & LINEAR_BITS) / STEP;
                    [(STEPS - taken) % STEPS, 0]
                },
            );
        }
    });
    block.sync();
}

/// What a thread keeps of one row, for the columns that are some steps into the family.
#[derive(Clone, Copy)]
pub(super) struct Row {
    low: u32,
    /// The periods in which the upper bits, without a carry, are even.
    even: u32,
    /// The periods that have overflowed, and what a carry adds to that word.
    overflowed: [u32; 2],
    /// How far the steps turn the arcs.
    turn: u32,
    slime: Shared<u64>,
}

impl Row {
    /// The row `8 (pair / 4) + 4 half + pair % 4` of the band. Half a warp meets no bank twice if
    /// its `pair`s all differ.
    #[inline(always)]
    pub fn new(thread: impl Thread, half: u32, pair: u32, steps: u32) -> Self {
        let [low, even] = pair_at(thread, HEADS.skip(half).cast(), pair);
        let [without, with] = pair_at(thread, OVERFLOWS.skip(half * STEPS + steps).cast(), pair);
        Self {
            low,
            even,
            overflowed: [without, with.wrapping_sub(without)],
            turn: (steps * STEP).wrapping_mul(PHASE_SLOPE),
            slime: SLIME.skip(half * 2 * LEVELS).cast().skip(pair),
        }
    }

    /// The periods in which the first draw may give slime, in the column with these low bits.
    #[inline(always)]
    pub fn may_have_slime(&self, thread: impl Thread, column_low: u32) -> u32 {
        let low = self.low + column_low;
        let (draw, carry) = (cell::low_draw(low), low / PERIOD);
        let base = cell::phase_of(draw).wrapping_add(self.turn);
        let [before, after] = pair_at(thread, self.slime, (carry * LEVELS + level(base)) * PAIRS);
        // A product, since a GPU's multipliers are less busy here than its logic units.
        let overflowed = self.overflowed[0].wrapping_add(carry.wrapping_mul(self.overflowed[1]));
        (before & !overflowed | after & overflowed) & self.even.rotate_left(draw)
    }
}
