//! Reordering a matrix whose long rows are scattered over `x`.
//!
//! Every entry of such a row misses the nearest cache. So the columns are divided into *panels*
//! that fit it, and a row's consecutive entries in one panel, a *strip*, become a row of their own:
//!
//! ```text
//! A x = S (P x)
//! ```
//!
//! `P` has the strips, panel after panel, and then what is left of each row. `S` has a 1 for each
//! of these parts, in the row that it came from.

use super::{Index, Matrix};
use crate::{Float, Result, host_zeros};
use bytemuck::Zeroable;
use lanegrid_kernels::tuning::{
    LEAST_ENTRIES_IN_STRIPS, LEAST_STRIP, LONG_ROW, NARROW_PANEL_BYTES, PART_COST, WIDE_PANEL_BYTES,
};
use rayon::prelude::*;
use std::ops::Range;

/// What a cache fetches for one entry.
const SECTOR_BYTES: usize = 32;
/// Ranges of entries that one task copies.
const BATCH: usize = 256;

/// The `2^bits` columns from `index · 2^bits` on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Panel {
    bits: u32,
    index: u32,
}

struct Strip {
    panel: Panel,
    entries: Range<u32>,
}

/// `A = S P`.
pub(super) struct Factors<T: Float> {
    /// `P`, which has no empty row.
    pub parts: Matrix<'static, T, u32>,
    /// `S`.
    pub sums: Matrix<'static, T, u32>,
}

impl<T: Float> Factors<T> {
    /// The factors of a matrix with at most `u32::MAX` rows and columns, if they are the faster way.
    pub fn of<I: Index>(matrix: &Matrix<'_, T, I>) -> Result<Option<Self>> {
        if !(LEAST_ENTRIES_IN_STRIPS..=u32::MAX as usize).contains(&matrix.values().len()) {
            return Ok(None);
        }
        let strips = find_strips(matrix);
        let in_strips: usize = strips.iter().map(|strip| strip.entries.len()).sum();
        let pays = in_strips >= LEAST_ENTRIES_IN_STRIPS
            && in_strips >= PART_COST * (strips.len() + matrix.filled_rows().count());
        pays.then(|| Self::with(&strips, matrix)).transpose()
    }

    fn with<I: Index>(strips: &[Strip], matrix: &Matrix<'_, T, I>) -> Result<Self> {
        let mut by_panel = Vec::from_iter(0..strips.len() as u32);
        by_panel.par_sort_by_key(|&strip| strips[strip as usize].panel);
        let (mut parts, mut part_of_strip) = (Parts::new(), vec![0; strips.len()]);
        for strip in by_panel {
            parts.extend(strips[strip as usize].entries.clone());
            part_of_strip[strip as usize] = parts.close().expect("a strip has entries");
        }

        let (mut rows, mut offsets, mut summands) = (Vec::new(), vec![0], Vec::new());
        let mut strips = strips.iter().map(|strip| &strip.entries).zip(part_of_strip).peekable();
        for (row, entries) in matrix.filled_rows() {
            let mut left = entries.start as u32..entries.end as u32;
            while let Some((strip, part)) = strips.next_if(|(strip, _)| strip.start < left.end) {
                summands.push(part);
                parts.extend(left.start..strip.start);
                left.start = strip.end;
            }
            parts.extend(left);
            summands.extend(parts.close());
            rows.push(row as u32);
            offsets.push(summands.len() as u32);
        }

        let ([height, width], count) = (matrix.shape(), summands.len());
        let sums = Matrix {
            shape: [height, count as u64],
            stored_rows: Some(rows.into()),
            offsets: offsets.into(),
            columns: summands.into(),
            values: vec![T::from(1.0); count].into(),
        };
        let parts = Matrix {
            shape: [count as u64, width],
            stored_rows: None,
            columns: parts.gather(matrix.columns(), |column| column.unsigned() as u32)?.into(),
            values: parts.gather(matrix.values(), |value| value)?.into(),
            offsets: parts.offsets.into(),
        };
        Ok(Self { parts, sums })
    }
}

/// The strips of all scattered rows, in the order of their entries.
fn find_strips<T: Float, I: Index>(matrix: &Matrix<'_, T, I>) -> Vec<Strip> {
    let scattered_rows = matrix.offsets().par_windows(2).filter_map(|pair| {
        let (start, end) = (pair[0].unsigned() as usize, pair[1].unsigned() as usize);
        let columns = &matrix.columns()[start..end];
        Some((start as u32, columns, panel_width::<T, I>(columns)?.ilog2()))
    });
    let strips = scattered_rows.flat_map_iter(|(mut end, columns, bits)| {
        let panel = move |column: &I| Panel { bits, index: column.unsigned() as u32 >> bits };
        columns.chunk_by(move |a, b| panel(a) == panel(b)).filter_map(move |strip| {
            let entries = end..end + strip.len() as u32;
            end = entries.end;
            (strip.len() >= LEAST_STRIP).then(|| Strip { panel: panel(&strip[0]), entries })
        })
    });
    strips.collect()
}

/// The columns in each panel of a row that is scattered: it is long, spans more of `x` than the
/// cache holds, and needs a new sector for most of its entries.
fn panel_width<T, I: Index>(columns: &[I]) -> Option<usize> {
    let len = columns.len();
    if len < LONG_ROW {
        return None;
    }
    let byte = |entry: usize| columns[entry].unsigned() as usize * size_of::<T>();
    let leaves_sector =
        |&entry: &usize| byte(entry) / SECTOR_BYTES != byte(entry - 1) / SECTOR_BYTES;
    let span = byte(0).abs_diff(byte(len - 1));
    // The span alone rules out a dense row, which spares reading it.
    let is_scattered = span > WIDE_PANEL_BYTES.max(len / 2 * SECTOR_BYTES)
        && (1..len).filter(leaves_sector).count() > len / 2;
    let has_spare = len >= span.div_ceil(NARROW_PANEL_BYTES) * LONG_ROW;
    let bytes = if has_spare { NARROW_PANEL_BYTES } else { WIDE_PANEL_BYTES };
    is_scattered.then_some(bytes / size_of::<T>())
}

/// The rows of `P`, as ranges of the entries of `A`.
struct Parts {
    ranges: Vec<Range<u32>>,
    offsets: Vec<u32>,
    entries: u32,
}

impl Parts {
    fn new() -> Self {
        Self { ranges: Vec::new(), offsets: vec![0], entries: 0 }
    }

    /// Adds entries to the open row.
    fn extend(&mut self, range: Range<u32>) {
        self.entries += range.len() as u32;
        if !range.is_empty() {
            self.ranges.push(range);
        }
    }

    /// Ends the open row and returns its number, unless it is empty.
    fn close(&mut self) -> Option<u32> {
        let row = self.offsets.len() - 1;
        (self.offsets[row] < self.entries).then(|| {
            self.offsets.push(self.entries);
            row as u32
        })
    }

    /// An array with an element for each entry of `A`, in the order of `P`.
    fn gather<A: Copy + Sync, B: Zeroable + Send>(
        &self,
        from: &[A],
        convert: impl Fn(A) -> B + Sync,
    ) -> Result<Vec<B>> {
        let mut gathered = host_zeros(&[from.len()])?;
        let mut rest = &mut gathered[..];
        let batches = Vec::from_iter(self.ranges.chunks(BATCH).map(|ranges| {
            let len = ranges.iter().map(Range::len).sum();
            (ranges, rest.split_off_mut(..len).expect("the ranges hold each entry once"))
        }));
        batches.into_par_iter().for_each(|(ranges, slots)| {
            let mut slots = slots.iter_mut();
            for range in ranges {
                let elements = from[range.start as usize..range.end as usize].iter();
                elements.zip(&mut slots).for_each(|(&element, slot)| *slot = convert(element));
            }
        });
        Ok(gathered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The columns of each row of `P`, and of `S`.
    fn factors(rows: &[Vec<u32>]) -> Result<[Vec<Vec<u32>>; 2]> {
        let ends = (0..=rows.len()).map(|end| rows[..end].iter().map(|row| row.len() as u32).sum());
        let (offsets, columns) = (Vec::from_iter(ends), rows.concat());
        let values = Vec::from_iter(columns.iter().map(|&column| column as f32));
        let matrix = Matrix::from_csr([rows.len() as u64, 1 << 20], &offsets, &columns, &values)?;
        let Factors { parts, sums } = Factors::with(&find_strips(&matrix), &matrix)?;
        assert!(parts.values().iter().zip(parts.columns()).all(|(&a, &j)| a == j as f32));
        Ok([parts, sums].map(|factor| {
            let row = |pair: &[u32]| factor.columns()[pair[0] as usize..pair[1] as usize].to_vec();
            factor.offsets().windows(2).map(row).collect()
        }))
    }

    #[test]
    fn strips_come_by_panel_and_the_rest_by_row() -> Result<()> {
        let strip = |panel: u32| Vec::from_iter((0..20).map(|k| (panel << 15) + 100 * k));
        let loose = [vec![5], strip(2), vec![100_000, 140_000], strip(9)].concat();
        let [parts, sums] = factors(&[loose, vec![], vec![7], [strip(9), strip(1)].concat()])?;
        let rest = [vec![5, 100_000, 140_000], vec![7]];
        assert_eq!(parts, [&[1, 2, 9, 9].map(strip)[..], &rest].concat());
        assert_eq!(sums, [vec![1, 2, 4], vec![5], vec![3, 0]]);
        Ok(())
    }

    #[test]
    fn rows_that_the_cache_serves_stay_whole() -> Result<()> {
        let dense = Vec::from_iter(0..100_000);
        let clustered = Vec::from_iter((0..81).map(|k| k / 27 * 50_000 + k));
        let banded = Vec::from_iter((0..100).map(|k| 20_000 + 300 * k));
        let rows = [dense, clustered, banded];
        assert!(factors(&rows)?[0] == rows);
        Ok(())
    }
}
