//! What a launch looks for, where, and where its finds go.

use super::cell::{self, PERIOD};
use crate::simt::{Const, Mut, Thread};

/// Seeds and corners. Its rows are the first `rows` of each [`PERIOD`], as far as `height` goes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Region {
    /// The first seed.
    pub seed: u64,
    /// How many seeds.
    pub seeds: u64,
    /// The first column.
    pub x0: i32,
    /// The first row.
    pub z0: i32,
    /// How many columns.
    pub width: u64,
    /// All rows lie less than this far from the first.
    pub height: u64,
    /// Rows in each period.
    pub rows: u32,
}

impl Region {
    /// How many periods the rows reach into.
    #[inline(always)]
    pub fn periods(&self) -> u32 {
        self.height.div_ceil(PERIOD.into()) as u32
    }

    /// How many rows there would be if `height` did not cut the last period short.
    #[inline(always)]
    pub fn lines(&self) -> u64 {
        u64::from(self.rows) * u64::from(self.periods())
    }

    /// The row of one of the [`lines`](Self::lines), unless it is cut off.
    #[inline(always)]
    pub(super) fn row(&self, line: u32) -> Option<u32> {
        let row = line / self.rows * PERIOD + line % self.rows;
        (u64::from(row) < self.height).then_some(row)
    }

    /// A column's coordinate.
    #[inline(always)]
    pub fn x(&self, column: u32) -> i32 {
        self.x0.wrapping_add_unsigned(column)
    }

    /// A row's part of the sums, with the first seed.
    #[inline(always)]
    pub(super) fn row_sum(&self, row: u32) -> u64 {
        self.seed.wrapping_add(cell::z_term(self.z(row)))
    }

    /// A row's coordinate.
    #[inline(always)]
    pub fn z(&self, row: u32) -> i32 {
        self.z0.wrapping_add_unsigned(row)
    }

    /// The [`cell::sum`] of a chunk, with all three counted from the region's start.
    #[inline(always)]
    pub(super) fn sum(&self, seed: u64, column: u32, row: u32) -> u64 {
        cell::sum(self.seed.wrapping_add(seed), self.x(column), self.z(row))
    }
}

/// A find, counted from the start of its [`Region`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Record {
    /// Its seed, its class of seeds or its score.
    pub value: u64,
    /// Its column.
    pub column: u32,
    /// Its row.
    pub row: u32,
}

/// Records in any order. The count goes on past the capacity, so the host sees what was lost.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Queue {
    /// The records.
    pub records: Mut<Record>,
    /// How many fit.
    pub capacity: u64,
    /// How many were pushed.
    pub count: Mut<u64>,
}

impl Queue {
    #[inline(always)]
    pub(super) fn push(&self, thread: impl Thread, record: Record) {
        let slot = self.count.claim(thread);
        if slot < self.capacity {
            self.records.set(thread, slot as usize, record);
        }
    }
}

/// A chunk that a pattern cares about, placed from the corner of its [`Core`].
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct PatternCell {
    /// Columns from the corner.
    pub dx: i32,
    /// Rows from the corner.
    pub dz: i32,
    /// 1 for slime, 0 for none.
    pub slime: u64,
}

crate::plain!(Record = 16, PatternCell = 16);

/// The most columns and rows of a [`Core`].
pub const CORE_SIDE: u32 = 8;

/// The slime chunks of a pattern that the fast kernels look at: bit `8 column + row`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Core(pub u64);

impl Core {
    /// How many chunks it has.
    #[inline(always)]
    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// The rows that it has in one column.
    #[inline(always)]
    pub(super) fn column(self, column: u32) -> u8 {
        (self.0 >> (CORE_SIDE * column)) as u8
    }

    /// Rows from the corner's to the last.
    #[inline(always)]
    pub fn height(self) -> u32 {
        u8::BITS - (0..CORE_SIDE).fold(0, |rows, column| rows | self.column(column)).leading_zeros()
    }

    /// Columns from the corner's to the last.
    #[inline(always)]
    pub(super) fn width(self) -> u32 {
        CORE_SIDE - self.0.leading_zeros() / CORE_SIDE
    }

    /// The column and row of each chunk.
    #[inline(always)]
    pub(super) fn cells(self) -> impl Iterator<Item = (u32, u32)> {
        let mut left = self.0;
        core::iter::from_fn(move || {
            let bit = (left != 0).then_some(left.trailing_zeros())?;
            left &= left - 1;
            Some((bit / CORE_SIDE, bit % CORE_SIDE))
        })
    }
}

/// A pattern to find. The region holds the corners of its core.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Target {
    /// Where to look.
    pub region: Region,
    /// The core.
    pub core: Core,
    /// All of the pattern, least likely chunks first.
    pub cells: Const<PatternCell>,
    /// How many there are.
    pub cell_count: u32,
    /// The hits, with their seeds as values.
    pub hits: Queue,
}

impl Target {
    /// Reports a candidate if the game's own test finds the whole pattern there.
    #[inline(always)]
    pub(super) fn confirm(&self, thread: impl Thread, seed: u64, column: u32, row: u32) {
        for index in 0..self.cell_count {
            let PatternCell { dx, dz, slime } = self.cells.get(thread, index);
            let (column, row) = (column.wrapping_add_signed(dx), row.wrapping_add_signed(dz));
            if cell::is_slime(self.region.sum(seed, column, row)) != (slime as u32 != 0) {
                return;
            }
        }
        self.hits.push(thread, Record { value: seed, column, row });
    }
}
