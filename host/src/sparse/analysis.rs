//! Slicing a matrix into tiles of equally many entries, and planning how split rows are joined.

use super::{Index, Matrix};
use crate::buffer::host_vec;
use crate::{Float, Result};
use lanegrid_kernels::sparse::product::{Join, NO_PIECE, ScaleEmptyRows, TILE, Tile};
use lanegrid_kernels::sparse::slice::last_at_most;
use lanegrid_kernels::tuning::{JOIN_PIECES, TILE_SLACK};
use rayon::prelude::*;
use std::ops::Range;

/// A tile and the entries that it holds.
pub(super) struct Slice {
    pub tile: Tile,
    pub entries: Range<usize>,
    /// Whether all its columns are within 16 bits of the least.
    pub narrow: bool,
}

/// How a matrix with at most `u32::MAX` rows and columns is shared out.
pub(super) struct Analysis {
    /// The rows that have entries.
    pub filled_rows: Vec<u32>,
    /// Their offsets, which therefore rise.
    pub offsets: Vec<u64>,
    /// The tiles in the order in which they run.
    pub slices: Vec<Slice>,
    /// The joins of each launch.
    pub rounds: Vec<Vec<Join>>,
    /// The pieces that tiles and joins write.
    pub pieces: u32,
}

impl Analysis {
    pub fn of<T: Float, I: Index>(matrix: &Matrix<'_, T, I>) -> Result<Self> {
        let most = matrix.values().len().min(matrix.offsets().len());
        let (mut filled_rows, mut offsets) = (host_vec(most)?, host_vec(most + 1)?);
        offsets.push(0);
        matrix.filled_rows().for_each(|(row, entries)| {
            filled_rows.push(row as u32);
            offsets.push(entries.end);
        });
        let mut analysis =
            Self { filled_rows, offsets, slices: Vec::new(), rounds: Vec::new(), pieces: 0 };
        let split_rows = analysis.slice(matrix.values().len() as u64);
        analysis.plan_joins(split_rows);
        analysis.order_by_columns(matrix.columns());
        Ok(analysis)
    }

    /// The owner of an entry that is at most a tile past one of row `from`.
    fn owner(&self, from: u32, entry: u64) -> u32 {
        let last = from.saturating_add(TILE as u32).min(self.filled_rows.len() as u32 - 1);
        last_at_most(from..=last, entry, |row| self.offsets[row as usize])
    }

    /// Cuts the entries into tiles, and returns all the pieces of each row that this splits.
    fn slice(&mut self, entries: u64) -> Vec<Join> {
        let (mut split_rows, mut start, mut first_row) = (Vec::<Join>::new(), 0, 0);
        while start < entries {
            let mut end = entries.min(start + TILE as u64);
            let next_row = self.owner(first_row, end);
            let next_start = self.offsets[next_row as usize];
            if end < entries && end - next_start <= TILE_SLACK {
                end = next_start;
            }
            let last_row = self.owner(first_row, end - 1);

            let (mut head_piece, mut tail_piece) = (NO_PIECE, NO_PIECE);
            if self.offsets[first_row as usize] < start {
                head_piece = self.new_piece();
                split_rows.last_mut().expect("an earlier tile began the row").count += 1;
            }
            if end < entries && (start..end).contains(&next_start) {
                tail_piece = self.new_piece();
                let row = self.filled_rows[last_row as usize];
                split_rows.push(Join { first: tail_piece, count: 1, row, piece: NO_PIECE });
            }
            let segments = last_row - first_row + 1;
            let tile = Tile { base: 0, first_row, segments, head_piece, tail_piece };
            self.slices.push(Slice { tile, entries: start as usize..end as usize, narrow: false });
            (start, first_row) = (end, next_row);
        }
        split_rows
    }

    fn new_piece(&mut self) -> u32 {
        self.pieces += 1;
        self.pieces - 1
    }

    /// A row with too many pieces for one thread has them added in groups, whose sums are the
    /// pieces of the next round.
    fn plan_joins(&mut self, mut split_rows: Vec<Join>) {
        while !split_rows.is_empty() {
            let (mut round, long): (Vec<_>, _) =
                split_rows.drain(..).partition(|row| row.count <= JOIN_PIECES);
            for row in long {
                let count = row.count.div_ceil(JOIN_PIECES);
                split_rows.push(Join { first: self.pieces, count, ..row });
                for done in (0..row.count).step_by(JOIN_PIECES as usize) {
                    let (first, count) = (row.first + done, JOIN_PIECES.min(row.count - done));
                    round.push(Join { first, count, piece: self.new_piece(), ..row });
                }
            }
            self.rounds.push(round);
        }
    }

    /// Narrow tiles go first and by their columns, so that those which read the same part of `x`
    /// find it in the cache. Tiles are independent, so their order does not change the result.
    fn order_by_columns<I: Index>(&mut self, columns: &[I]) {
        self.slices.par_iter_mut().for_each(|slice| {
            let columns =
                columns[slice.entries.clone()].iter().map(|column| column.unsigned() as u32);
            let (least, most) = columns
                .fold((u32::MAX, 0), |(least, most), column| (column.min(least), column.max(most)));
            (slice.tile.base, slice.narrow) = (least, most - least <= u16::MAX.into());
        });
        self.slices.sort_by_key(|slice| if slice.narrow { slice.tile.base } else { u32::MAX });
    }

    /// The bit set for [`ScaleEmptyRows`], of a matrix with so many rows.
    pub fn empty_rows<T: Float>(&self, rows: usize) -> Result<Vec<u32>> {
        let words = ScaleEmptyRows::<T>::words_for(rows);
        let mut empty = host_vec(words)?;
        empty.resize(words, 0);
        ScaleEmptyRows::<T>::mark(&mut empty, rows, &self.filled_rows);
        Ok(empty)
    }
}
