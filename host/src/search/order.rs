//! The order of a search's candidates, and boxes of them.
//!
//! A candidate is four digits: its row within a period, its period, its column and its seed. Its
//! *position* is the number that they spell. Rows past the area's last have positions too.

use super::Area;
use lanegrid_kernels::search::cell::{LOW_BITS, PERIOD};
use lanegrid_kernels::search::{Record, Region};
use std::ops::Range;

/// Consecutive candidates that form a box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    /// The digits of its first.
    start: [u64; 4],
    /// The values of each digit.
    extents: [u64; 4],
}

impl Part {
    pub fn candidates(&self) -> u128 {
        self.extents.into_iter().map(u128::from).product()
    }

    /// Its first and its second half, unless it is one candidate.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let digit = self.extents.iter().position(|&extent| extent > 1)?;
        let (mut first, mut second) = (*self, *self);
        first.extents[digit] = self.extents[digit].div_ceil(2);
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
        let extents = [height.min(period), height.div_ceil(period), width, self.seeds];
        Part { start: [0; 4], extents }
    }

    /// The fewest boxes that make up these positions, in order: seven at most.
    pub fn parts(&self, mut positions: Range<u128>) -> Vec<Part> {
        let radices = self.all().extents.map(u128::from);
        let weights: [u128; 4] = std::array::from_fn(|digit| radices[digit + 1..].iter().product());
        let mut parts = Vec::new();
        while !positions.is_empty() {
            let (first, left) = (positions.start, positions.end - positions.start);
            let start: [u128; 4] = std::array::from_fn(|at| first / weights[at] % radices[at]);
            let fits = |&digit: &usize| first % weights[digit] == 0 && weights[digit] <= left;
            let digit = (0..3).find(fits).unwrap_or(3);
            let mut extents = radices;
            extents[..digit].fill(1);
            extents[digit] = (left / weights[digit]).min(radices[digit] - start[digit]);
            positions.start += extents[digit] * weights[digit];
            let narrow = |digits: [u128; 4]| digits.map(|digit| digit as u64);
            parts.push(Part { start: narrow(start), extents: narrow(extents) });
        }
        parts
    }

    /// The seeds and corners of a box, unless all its rows lie past the area.
    pub fn region(&self, part: &Part) -> Option<Region> {
        let ([row, period, column, seed], [rows, periods, width, seeds]) =
            (part.start, part.extents);
        let top = period * u64::from(PERIOD) + row;
        let below = self.area.height.checked_sub(top).filter(|&below| below > 0)?;
        Some(Region {
            seed: (self.seed as u64).wrapping_add(seed),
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
    use rayon::slice::ParallelSliceMut;
    records.par_sort_unstable_by_key(|at| (at.row.rotate_right(LOW_BITS), at.column, at.value));
    records.dedup();
}
