//! Ruling out centres by the bounds in a [`Survey`].
//!
//! A box is 5 × 5 squares of 4 × 4 chunks. The first bound is the sum of all but the four in its
//! corners, in all periods at once: a warp walks along x with two rows of squares to a thread. For
//! the few boxes that are left, the second takes off the slime in the columns beside the mask.

use super::stamp::BOX_SIDE;
use super::tally::{Quartet, Tally};
use super::{MASK_SIDE, Stamp, Survey};
use crate::search::cell::{self, FirstDraw, PERIOD};
use crate::search::survivors::Survivors;
use crate::search::{Queue, Record, lowest, ones};
use crate::simt::{Block, Kernel, Launch, Thread, WARP, array};
use crate::tuning::{SCREEN_STEPS, SCREEN_THREADS};

const WARPS: u32 = SCREEN_THREADS / WARP;

/// The steps that a walk takes before it has passed a whole box.
const LEAD: u32 = BOX_SIDE as u32 / 4 - 1;

/// The longest run: a survivor's tag has 24 bits for its step and its row.
const MOST_RUN: u32 = (1 << 24) / (2 * SCREEN_THREADS) - LEAD;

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
    in_corners: [u32; 4],
    threshold: u32,
    /// What the squares must reach if the corners are full.
    hurdle: Tally,
    /// The boxes along x that each warp takes.
    run: u32,
    suspects: Queue,
}

impl Screen {
    /// Screens an amended survey in one wave of blocks, and lists the first corner of each four.
    pub fn new(
        survey: Survey,
        Stamp { in_corners, .. }: Stamp,
        threshold: u32,
        multiprocessors: u32,
        suspects: Queue,
    ) -> Self {
        let hurdle =
            Tally::hurdle(threshold.saturating_sub(in_corners.into_iter().fold(0, u32::max)));
        let run = Self::boxes(&survey).div_ceil(multiprocessors * 4 * WARPS).min(MOST_RUN);
        Self { survey, in_corners, threshold, hurdle, run, suspects }
    }

    fn boxes(survey: &Survey) -> u32 {
        survey.columns() / 4 - LEAD
    }

    /// A thread's part of the columns from `4 square` on. Past the survey's edges it repeats
    /// them, which only boxes without a corner see.
    #[inline(always)]
    fn load(&self, thread: impl Thread, square: u32) -> [[Quartet; 2]; 4] {
        let left = (4 * square).min(self.survey.columns() - 4);
        let octet = (thread.index() % WARP).min(self.survey.stride() - 1);
        array(|k| self.survey.get(thread, self.survey.place(left + k as u32, octet)))
    }

    /// Applies the second bound to the box from column `left` and row `top` on, whose squares hold
    /// at most `squares`.
    #[inline(always)]
    fn inspect(&self, thread: impl Thread, (left, top): (u32, u32), squares: u32) {
        let region = &self.survey.region;
        // Each mask leaves out three of the first three and the last three columns.
        let terms: [u64; 6] =
            array(|k| cell::x_term(region.x(left + (k / 3 * MASK_SIDE + k % 3) as u32)));
        let mut slime = [0; 6];
        for row in top + 4..top + BOX_SIDE as u32 - 4 {
            let sum = region.seed.wrapping_add(cell::z_term(region.z(row)));
            for k in 0..6 {
                slime[k] += u32::from(FirstDraw::new(sum.wrapping_add(terms[k])).gives_slime());
            }
        }
        for dx in 0..4 {
            let beside: u32 = (0..3).map(|k| slime[if k < dx { k } else { k + 3 }]).sum();
            let column = left + dx as u32;
            let may_reach = squares + self.in_corners[dx] >= self.threshold + beside;
            if may_reach && u64::from(column) < region.width {
                self.suspects.push(thread, Record { value: 0, column, row: top });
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
        Launch {
            blocks: Self::boxes(&self.survey).div_ceil(self.run * WARPS) as usize,
            threads: SCREEN_THREADS,
            shared_bytes: Survivors::bytes(SCREEN_STEPS * SCREEN_THREADS * 2),
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let region = &self.survey.region;
        let start = |thread: u32| (block.index() * WARPS + thread / WARP) * self.run;
        // A box's place counts its step, its thread and its half of the octet.
        let top = |place: u32| 4 * (place % (2 * WARP));
        let left = |place: u32| {
            4 * (start(place / 2 % SCREEN_THREADS) + place / (2 * SCREEN_THREADS) - LEAD)
        };
        let has_corners = |place: u32| {
            let is_whole = place >= LEAD * 2 * SCREEN_THREADS;
            is_whole && top(place) < region.rows && left(place) < region.width as u32
        };

        let mut survivors = Survivors::new(block, 0);
        let mut walks = block.local(|thread| Walk {
            windows: [Window::EMPTY; 2],
            ahead: self.load(thread, start(thread.index())),
        });
        let (mut step, steps) = (0, self.run + LEAD);
        while step < steps {
            block.sync();
            let pause = steps.min(step + SCREEN_STEPS);
            while step < pause {
                block.update(&mut walks, |thread, Walk { windows, ahead }| {
                    for half in 0..2 {
                        let [a, b, c, d] = array(|k| Tally::from(ahead[k][half]));
                        windows[half] = windows[half].slide((a + b) + (c + d));
                    }
                    *ahead = self.load(thread, start(thread.index()) + step + 1);
                });
                // Down a box, the rows of squares are narrow, wide, wide, wide and narrow.
                let middles = block.map(&walks, |_, Walk { windows: [a, b], .. }| a.wide + b.wide);
                let ends = block.map(&walks, |_, Walk { windows: [a, _], .. }| a.narrow);
                let tails = block.map(&walks, |_, Walk { windows: [a, b], .. }| a.wide + b.narrow);
                let middles = from_below(block, middles, 1);
                let (ends, tails) = (from_below(block, ends, 2), from_below(block, tails, 2));
                block.map(&walks, |thread, Walk { windows: [a, b], .. }| {
                    let middle = block.own(&middles, thread);
                    let sums = [
                        a.narrow + block.own(&ends, thread) + b.wide + middle,
                        b.narrow + middle + block.own(&tails, thread),
                    ];
                    for half in 0..2 {
                        let place = (step * SCREEN_THREADS + thread.index()) * 2 + half as u32;
                        let periods = sums[half].may_reach(self.hurdle) & lowest(region.periods());
                        if periods != 0 && has_corners(place) {
                            let tag = place << 8 | u32::from(sums[half].most(periods));
                            survivors.push(thread, tag, periods);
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
                    let (left, top) = (left(tag >> 8), top(tag >> 8));
                    for period in ones(periods) {
                        self.inspect(thread, (left, period * PERIOD + top), tag & 0xFF);
                    }
                },
            );
        }
    }
}
