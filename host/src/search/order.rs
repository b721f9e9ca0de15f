//! The order of a search's candidates, and boxes of them.
//!
//! A candidate is five digits: its world, its row within a period, its period, its column and its
//! seed. Seeds are counted by the first digit or by the last, and the other is always 0. The
//! *position* is the number that the digits spell. Rows past the area's last have positions too.

use super::Area;
use lanegrid_kernels::search::cell::{LOW_BITS, PERIOD};
use lanegrid_kernels::search::{Record, Region};
use rayon::slice::ParallelSliceMut;
use std::ops::Range;

const DIGITS: usize = 5;
const ROW: usize = 1;

/// Consecutive candidates that form a box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    /// The digits of its first.
    start: [u64; DIGITS],
    /// The values of each digit.
    extents: [u64; DIGITS],
}

impl Part {
    pub fn candidates(&self) -> u128 {
        self.extents.into_iter().map(u128::from).product()
    }

    /// Whether it has several values of the first digit, and so is more than one [`Region`].
    pub fn spans_worlds(&self) -> bool {
        self.extents[0] > 1
    }

    /// Its first and its second half, unless it is one candidate. More than `layer` rows are cut
    /// between whole layers.
    pub fn halves(&self, layer: u64) -> Option<[Self; 2]> {
        let digit = self.extents.iter().position(|&extent| extent > 1)?;
        let (mut first, mut second) = (*self, *self);
        let grain = if digit == ROW && self.extents[ROW] > layer { layer } else { 1 };
        first.extents[digit] = self.extents[digit].div_ceil(2 * grain) * grain;
        second.extents[digit] -= first.extents[digit];
        second.start[digit] += first.extents[digit];
        Some([first, second])
    }
}

/// All candidates of a search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidates {
    pub seed: i64,
    pub seeds: u64,
    pub area: Area,
}

impl Candidates {
    pub fn all(&self) -> Part {
        let (Area { width, height, .. }, period) = (self.area, PERIOD.into());
        // Here the copies of a tile share more work than the seeds at a corner do.
        let corners = u128::from(width) * u128::from(height);
        let by_world = corners >= 1 << 36 && u128::from(self.seeds) << 18 <= corners;
        let (worlds, seeds) = if by_world { (self.seeds, 1) } else { (1, self.seeds) };
        let extents = [worlds, height.min(period), height.div_ceil(period), width, seeds];
        Part { start: [0; DIGITS], extents }
    }

    /// The fewest boxes that make up these positions, in order.
    pub fn parts(&self, mut positions: Range<u128>) -> Vec<Part> {
        let radices = self.all().extents.map(u128::from);
        let weights: [u128; DIGITS] =
            std::array::from_fn(|digit| radices[digit + 1..].iter().product());
        let mut parts = Vec::new();
        while !positions.is_empty() {
            let (first, left) = (positions.start, positions.end - positions.start);
            let start: [u128; DIGITS] = std::array::from_fn(|at| first / weights[at] % radices[at]);
            let fits = |&digit: &usize| first % weights[digit] == 0 && weights[digit] <= left;
            let digit = (0..DIGITS).find(fits).unwrap_or(DIGITS - 1);
            let mut extents = radices;
            extents[..digit].fill(1);
            extents[digit] = (left / weights[digit]).min(radices[digit] - start[digit]);
            positions.start += extents[digit] * weights[digit];
            let narrow = |digits: [u128; DIGITS]| digits.map(|digit| digit as u64);
            parts.push(Part { start: narrow(start), extents: narrow(extents) });
        }
        parts
    }

    /// The seeds and corners in a box's first world, unless all its rows lie past the area.
    pub fn region(&self, part: &Part) -> Option<Region> {
        let [world, row, period, column, seed] = part.start;
        let [_, rows, periods, width, seeds] = part.extents;
        let top = period * u64::from(PERIOD) + row;
        let below = self.area.height.checked_sub(top).filter(|&below| below > 0)?;
        Some(Region {
            seed: (self.seed as u64).wrapping_add(world + seed),
            seeds,
            x0: self.area.x0.wrapping_add_unsigned(column as u32),
            z0: self.area.z0.wrapping_add_unsigned(top as u32),
            width,
            height: below.min((periods - 1) * u64::from(PERIOD) + rows),
            rows: rows as u32,
        })
    }
}

/// Puts a region's records in order, each once.
pub(super) fn sort(records: &mut Vec<Record>) {
    records.par_sort_unstable_by_key(|at| (at.row.rotate_right(LOW_BITS), at.column, at.value));
    records.dedup();
}
