//! Tables that test a chunk in all periods along z with one look-up.
//!
//! In period `p` a chunk's phase is `base + phase(0, column + row[p] + carry)`, where `column` and
//! `row[p]` are upper bits, and `base` and `carry` come from the low bits, which periods share.
//! Given the rest, each period has slime on one arc of bases. A table cuts the circle of bases into
//! levels, and holds for each the periods whose arc touches it: 21.6% for the true 20%.
//!
//! Columns of one *family* differ only in their [`LINEAR_BITS`], by a number of *steps*. Each step
//! turns all arcs alike, but for a period whose linear bits overflow. So two tables serve a family:
//! one for the periods before their overflow, and one for those after it. The carry takes two more.
//! Which two a chunk needs shows in the top bit of its class, its *side*.

use crate::search::Region;
use crate::search::cell::{self, LINEAR_BITS, PERIOD, PHASE_SLOPE, SLIME_ARC};
use crate::simt::{Block, Shared, Thread, WARP};
use core::mem::replace;

/// The rows that a block has tables for.
pub(super) const BAND_ROWS: u32 = 32;

/// The lowest of the linear bits.
pub(super) const STEP: u32 = 1 << LINEAR_BITS.trailing_zeros();

/// The values of the linear bits.
pub(super) const STEPS: u32 = LINEAR_BITS / STEP + 1;

/// Twice as many levels would double the tables, and mark 20.8%.
const LEVELS: u32 = 64;
const LEVEL_WIDTH: u32 = u32::MAX / LEVELS + 1;

/// One entry of 32 tables, each in its own bank. It has a pair for the rows in one half of each
/// of the band's four octets.
type Line = [u32; WARP as usize];
const PAIRS: u32 = WARP / 2;

/// `[half][side][level]`, in pairs of the periods with slime before and after the overflow.
const SLIME: Shared<Line> = Shared::START;
const SLIME_LINES: u32 = 2 * 2 * LEVELS;
/// `[half][steps]`, in pairs of the periods that have overflowed on either side.
const OVERFLOWS: Shared<Line> = line(SLIME_LINES);
/// `[half][pair]`: the raised class of the row's part of the sum.
const CLASSES: Shared<u32> = line(SLIME_LINES + 2 * STEPS).cast();
/// `[period][half][pair]`: its upper bits.
const UPPERS: Shared<u32> = line(SLIME_LINES + 2 * STEPS + 1).cast();

/// The shared memory that the tables take.
pub(super) const BYTES: u32 = (SLIME_LINES + 2 * STEPS + 1 + u32::BITS) * size_of::<Line>() as u32;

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
    base / LEVEL_WIDTH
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
    // All reads of a turn come before its writes, so that they wait together.
    let (mut inside, mut period, mut bit, mut next) = (0, 0, 1, arc(0));
    while period < periods {
        period += 1;
        let [from, to] = replace(&mut next, arc(period.min(periods - 1)));
        let marks = [table.get(thread, from * WARP), table.get(thread, to * WARP)];
        table.set(thread, from * WARP, marks[0] ^ bit);
        table.set(thread, to * WARP, if from == to { marks[1] } else { marks[1] ^ bit });
        inside |= if to < from { bit } else { 0 };
        bit <<= 1;
    }
    for entry in 0..entries {
        inside ^= table.get(thread, entry * WARP);
        table.set(thread, entry * WARP, inside);
    }
}

/// Stores what [`build`] needs of the rows from `top` on.
#[inline(always)]
pub(super) fn read_rows(block: impl Block, region: &Region, top: u32) {
    block.spread(0..BAND_ROWS * region.periods(), |thread, index| {
        let (period, place) = (index as u32 / BAND_ROWS, index as u32 % BAND_ROWS);
        let (half, pair) = (place / PAIRS, place % PAIRS);
        let row = period * PERIOD + top + pair / 4 * 8 + half * 4 + pair % 4;
        let sum = region.row_sum(row);
        UPPERS.set(thread, index, cell::upper(sum));
        if period == 0 {
            CLASSES.set(thread, place, cell::raised_class(sum as u32));
        }
    });
}

/// Makes the tables for the chunks whose family and carry add up to `column`. In each row they
/// replace those for `column − 2`, which are on the same side.
#[inline(always)]
pub(super) fn build(block: impl Block, periods: u32, column: u32) {
    block.spread(0..3 * BAND_ROWS, |thread, table| {
        // Two tables of slime for each row, and then its overflows.
        let (table, is_slime) = (table as u32, table < 2 * BAND_ROWS as usize);
        let place = if is_slime { table / 2 } else { table % BAND_ROWS };
        let upper = |period| UPPERS.get(thread, period * BAND_ROWS + place).wrapping_add(column);
        let (half, pair, side) = (place / PAIRS, place % PAIRS, upper(0) % 2);
        if is_slime {
            let entries = SLIME.skip((2 * half + side) * LEVELS).cast().skip(table % WARP);
            let overflow = table % 2 * STEPS * STEP;
            // A look-up's base has the slopes of the side and of all steps in it already.
            let surplus = (side + overflow).wrapping_mul(PHASE_SLOPE);
            fill(thread, (entries, LEVELS), periods, |period| {
                let first =
                    surplus.wrapping_sub(cell::phase(0, upper(period).wrapping_add(overflow)));
                [level(first), level(first.wrapping_add(SLIME_ARC - 1 + LEVEL_WIDTH))]
            });
        } else {
            let entries = OVERFLOWS.skip(half * STEPS).cast().skip(2 * pair + side);
            fill(thread, (entries, STEPS), periods, |period| {
                [(STEPS - (upper(period) & LINEAR_BITS) / STEP) % STEPS, 0]
            });
        }
    });
}

/// Where a raised class has its side. It is a kernel's argument: a compiler that knows the side to
/// be 0 or 1 turns the product with it into two more instructions for the GPU's busiest units.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct SideBit(u32);

impl SideBit {
    pub const TOP: Self = Self(u32::BITS - 1);
}

/// What a thread keeps of one row, for the columns that are some steps into the family.
#[derive(Clone, Copy)]
pub(super) struct Row {
    class: u32,
    /// The periods that have overflowed on side 0, and what side 1 adds to that word.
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
        let sides = pair_at(thread, OVERFLOWS.skip(half * STEPS + steps).cast(), pair);
        Self {
            class: CLASSES.skip(half * PAIRS).get(thread, pair),
            overflowed: [sides[0], sides[1].wrapping_sub(sides[0])],
            turn: (steps * STEP).wrapping_mul(PHASE_SLOPE),
            slime: SLIME.skip(half * 2 * LEVELS).cast().skip(pair),
        }
    }

    /// The periods in which the first draw may give slime, in the column with this raised class.
    #[inline(always)]
    pub fn may_have_slime(&self, thread: impl Thread, column: u32, side_bit: SideBit) -> u32 {
        let class = self.class.wrapping_add(column);
        let (draw, side) = (cell::class_draw(class), class >> side_bit.0);
        let base = cell::phase_of(draw).wrapping_add(self.turn);
        let [before, after] = pair_at(thread, self.slime, (side * LEVELS + level(base)) * PAIRS);
        let overflowed = self.overflowed[0].wrapping_add(side.wrapping_mul(self.overflowed[1]));
        let even = 0x5555_5555_u32.rotate_left(draw);
        (before & !overflowed | after & overflowed) & even
    }
}
