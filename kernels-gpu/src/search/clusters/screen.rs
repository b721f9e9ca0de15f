//! Ruling out centres by the bounds in a [`Survey`].
//!
//! A box is 5 × 5 squares of 4 × 4 chunks. The first bound is the sum of all but the four in its
//! corners, in all periods at once: a warp walks along x with two rows of squares to a thread. For
//! the few boxes that are left, the second takes off the slime in the columns beside the mask.

use super::beside::slime_beside;
use super::stamp::BOX_SIDE;
use super::tally::{Quartet, Tally};
use super::{STRIP_ROWS, Stamp, Survey};
use crate::search::cell::{self, PERIOD};
use crate::search::survivors::Survivors;
use crate::search::{Queue, Record, lowest, ones};
use crate::simt::{Block, Kernel, Launch, Thread, WARP, array};
use crate::tuning::{SCREEN_RUN, SCREEN_STEPS};

/// The rows of squares that a warp holds.
const ROWS: u32 = 2 * WARP;
const _: () = assert!(SCREEN_RUN * ROWS <= 1 << 16, "a survivor's place takes 16 bits");

/// The steps that a walk takes before it has passed a whole box.
const LEAD: u32 = BOX_SIDE as u32 / 4 - 1;

/// Sums over the latest five squares of a row.
#[derive(Clone, Copy)]
struct Window {
    /// The last one, the last two and the last three.
    last: [Tally; 3],
    /// The middle three.
    narrow: Tally,
    /// All five.
    wide: Tally,
}

impl Window {
    const EMPTY: Self = Self { last: [Tally::ZERO; 3], narrow: Tally::ZERO, wide: Tally::ZERO };

    #[inline(always)]
    fn slide(self, square: Tally) -> Self {
        let last = [square, self.last[0] + square, (self.last[1] + square).small()];
        Self { last, narrow: self.last[2], wide: self.narrow + last[1] }
    }
}

/// A thread's two rows of squares.
#[derive(Clone, Copy)]
struct Walk {
    windows: [Window; 2],
    /// The next four columns, which load while it adds.
    ahead: [[Quartet; 2]; 4],
}

/// Lists the columns of four corners in which a mask may cover `threshold` slime chunks.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Screen {
    survey: Survey,
    /// That of the [`Stamp`].
    in_corners: [u32; 4],
    threshold: u32,
    /// What the squares must reach if the corners are full.
    hurdle: Tally,
    suspects: Queue,
}

impl Screen {
    /// Screens an amended survey, and lists the first corner of each four, with the slime that
    /// its bound has to spare as the value.
    pub fn new(survey: Survey, stamp: Stamp, threshold: u32, suspects: Queue) -> Self {
        let in_corners = stamp.in_corners;
        let hurdle =
            Tally::hurdle(threshold.saturating_sub(in_corners.into_iter().fold(0, u32::max)));
        Self { survey, in_corners, threshold, hurdle, suspects }
    }

    /// The boxes along x.
    #[inline(always)]
    fn boxes(&self) -> u32 {
        self.survey.columns() / 4 - LEAD
    }

    /// A thread's part of a strip's columns from `4 square` on. Past the survey's edges it repeats
    /// them, which only boxes without a corner see.
    #[inline(always)]
    fn load(&self, thread: impl Thread, strip: u32, square: u32) -> [[Quartet; 2]; 4] {
        let left = (4 * square).min(self.survey.columns() - 4);
        let octet = (strip * (STRIP_ROWS / 8) + thread.index()).min(self.survey.stride() - 1);
        array(|k| self.survey.get(thread, self.survey.place(left + k as u32, octet)))
    }

    /// Applies the second bound to the box from column `left` and row `top` on, whose squares hold
    /// at most `squares`.
    #[inline(always)]
    fn inspect(&self, thread: impl Thread, (left, top): (u32, u32), squares: u32) {
        let region = &self.survey.region;
        let beside =
            slime_beside(|dx| cell::x_term(region.x(left + dx)), |dz| region.row_sum(top + dz));
        for dx in 0..4 {
            let (most, needed) = (squares + self.in_corners[dx], self.threshold + beside[dx]);
            let column = left + dx as u32;
            if most >= needed && u64::from(column) < region.width {
                self.suspects
                    .push(thread, Record { value: (most - needed).into(), column, row: top });
            }
        }
    }
}

/// Gives each thread the value of the one `distance` further on in its warp.
#[inline(always)]
fn from_below<B: Block>(block: B, mut sums: B::Local<Tally>, distance: u32) -> B::Local<Tally> {
    block.shuffle(&mut sums, |place| place + distance, |_, _, other| other);
    sums
}

impl Kernel for Screen {
    fn launch(&self) -> Launch {
        // With one warp in a block, none waits for another's survivors.
        let blocks = (self.boxes().div_ceil(SCREEN_RUN) * self.survey.strips()) as usize;
        Launch { blocks, threads: WARP, shared_bytes: Survivors::bytes(SCREEN_STEPS * ROWS) }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        // A column's strips run side by side, so that the cache has the margins that they share.
        let (region, strips) = (&self.survey.region, self.survey.strips());
        let (strip, start) = (block.index() % strips, block.index() / strips * SCREEN_RUN);
        let rows = STRIP_ROWS.min(region.rows - strip * STRIP_ROWS);
        let mut survivors = Survivors::new(block, 0);
        let mut walks = block.local(|thread| Walk {
            windows: [Window::EMPTY; 2],
            ahead: self.load(thread, strip, start),
        });
        let (mut step, steps) = (0, SCREEN_RUN.min(self.boxes() - start) + LEAD);
        while step < steps {
            block.sync();
            let pause = steps.min(step + SCREEN_STEPS);
            while step < pause {
                block.update(&mut walks, |thread, Walk { windows, ahead }| {
                    for half in 0..2 {
                        let [a, b, c, d] = array(|k| Tally::from(ahead[k][half]));
                        windows[half] = windows[half].slide((a + b) + (c + d));
                    }
                    *ahead = self.load(thread, strip, start + step + 1);
                });
                // Down a box, the rows of squares are narrow, wide, wide, wide and narrow.
                let middles = block.map(&walks, |_, Walk { windows: [a, b], .. }| a.wide + b.wide);
                let ends = block.map(&walks, |_, Walk { windows: [a, _], .. }| a.narrow);
                let tails = block.map(&walks, |_, Walk { windows: [a, b], .. }| a.wide + b.narrow);
                let middles = from_below(block, middles, 1);
                let (ends, tails) = (from_below(block, ends, 2), from_below(block, tails, 2));
                block.map(&walks, |thread, Walk { windows: [a, b], .. }| {
                    let middle = block.own(&middles, thread);
                    let rests = [
                        a.narrow + b.wide + block.own(&ends, thread),
                        b.narrow + block.own(&tails, thread),
                    ];
                    for half in 0..2 {
                        let (rest, row) = (rests[half], 2 * thread.index() + half as u32);
                        let periods =
                            (rest + middle).may_reach(self.hurdle) & lowest(region.periods());
                        if periods != 0 && step >= LEAD && 4 * row < rows {
                            let (place, most) =
                                ((step - LEAD) * ROWS + row, rest.most_with(middle, periods));
                            survivors.push(thread, place << 16 | u32::from(most), periods);
                        }
                    }
                });
                step += 1;
            }
            survivors.drain(
                block,
                1,
                #[inline(always)]
                |thread, tag, periods, _| {
                    let (place, most) = (tag >> 16, tag & 0xFFFF);
                    let (left, top) =
                        (4 * (start + place / ROWS), strip * STRIP_ROWS + 4 * (place % ROWS));
                    for period in ones(periods) {
                        self.inspect(thread, (left, period * PERIOD + top), most);
                    }
                },
            );
        }
    }
}
