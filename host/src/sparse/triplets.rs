//! From entries in any order to compressed rows.
//!
//! A sort in two rounds, each of which stays in cache: every batch of entries is grouped into bands
//! of rows as it arrives, and then every band is gathered from all batches and sorted.

use super::Matrix;
use crate::buffer::host_vec;
use crate::{Float, Result};
use lanegrid_kernels::sparse::slice::Offset;
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// Bands of rows. With a few million entries, each fits a core's own cache.
const BANDS: usize = 256;
/// Entries in a batch that is cut from slices.
const BATCH: usize = 1 << 14;
/// A matrix stores all its rows up to this number, and beyond it up to 4 for each entry.
const FEW_ROWS: u64 = 1 << 16;

/// An entry, whose place is in 32 bits where the shape [`is_narrow`]: fresh memory is much of the
/// cost of reading a file.
#[derive(Clone, Copy, Default)]
pub(super) struct Triplet<T, P> {
    pub row: P,
    pub column: P,
    pub value: T,
}

impl<T, P: Offset> Triplet<T, P> {
    pub fn new([row, column]: [u64; 2], value: T) -> Self {
        Self { row: P::narrowed(row), column: P::narrowed(column), value }
    }
}

pub(super) fn is_narrow(shape: [u64; 2]) -> bool {
    shape.iter().all(|&axis| axis <= u32::MAX.into())
}

/// Entries in numbered groups. Within a group they are in the order of their arrival.
#[derive(Default)]
pub(super) struct Groups<T, P> {
    triplets: Vec<Triplet<T, P>>,
    ends: Vec<usize>,
}

impl<T: Float, P: Offset> Groups<T, P> {
    /// A counting sort into `count` groups.
    fn fill<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a [Triplet<T, P>]> + Clone,
        count: usize,
        group: impl Fn(&Triplet<T, P>) -> usize,
    ) -> Result<()> {
        self.ends.clear();
        self.ends.resize(count, 0);
        let ends = &mut self.ends[..];
        parts.clone().flatten().for_each(|triplet| ends[group(triplet)] += 1);
        let len = ends.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        if len > self.triplets.capacity() {
            self.triplets = host_vec(len)?;
        }
        self.triplets.resize(len, Triplet::default());
        let triplets = &mut self.triplets[..];
        parts.flatten().for_each(|triplet| {
            let next = &mut ends[group(triplet)];
            triplets[*next] = *triplet;
            *next += 1;
        });
        Ok(())
    }

    fn range(&self, group: usize) -> Range<usize> {
        group.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[group]
    }
}

/// The bits that an index below `count` takes.
fn bits(count: u64) -> u32 {
    count.next_power_of_two().ilog2()
}

/// The batches of one matrix, whose entries are all within its shape.
pub(super) struct Assembly<T, P> {
    shape: [u64; 2],
    /// The bits of a row within its band.
    row_bits: u32,
    pub batches: Vec<Groups<T, P>>,
}

impl<T: Float, P: Offset> Assembly<T, P> {
    pub fn new(shape: [u64; 2]) -> Self {
        Self { shape, row_bits: bits(shape[0].div_ceil(BANDS as u64)), batches: Vec::new() }
    }

    /// The matrix of `count` entries, of which `entry` gives the place and the value.
    pub fn of(
        shape: [u64; 2],
        count: usize,
        entry: impl Fn(usize) -> ([u64; 2], T) + Sync,
    ) -> Result<Matrix<'static, T>> {
        let mut assembly = Self::new(shape);
        let batch = |start| {
            let entries = (start..count.min(start + BATCH)).map(&entry);
            assembly
                .batch(&Vec::from_iter(entries.map(|(place, value)| Triplet::new(place, value))))
        };
        assembly.batches =
            (0..count).into_par_iter().step_by(BATCH).map(batch).collect::<Result<_>>()?;
        assembly.finish()
    }

    /// Prepares entries for [`batches`](Self::batches).
    pub fn batch(&self, triplets: &[Triplet<T, P>]) -> Result<Groups<T, P>> {
        let mut batch = Groups::default();
        batch.fill([triplets].into_iter(), BANDS, |triplet| {
            (triplet.row.into() >> self.row_bits) as usize
        })?;
        Ok(batch)
    }

    /// The entries so far, duplicates included.
    pub fn entries(&self) -> usize {
        self.batches.iter().map(|batch| batch.triplets.len()).sum()
    }

    fn band(&self, band: usize) -> impl Iterator<Item = &[Triplet<T, P>]> + Clone {
        self.batches.iter().map(move |batch| &batch.triplets[batch.range(band)])
    }

    /// Sorts the entries, and adds up duplicates in the order of their arrival.
    pub fn finish(self) -> Result<Matrix<'static, T>> {
        let sizes: Vec<usize> =
            (0..BANDS).map(|band| self.band(band).map(<[_]>::len).sum()).collect();
        let (mut columns, mut values) = (zeros(self.entries())?, zeros(self.entries())?);
        let rows: Vec<_> = (parts(&mut columns, &sizes), parts(&mut values, &sizes))
            .into_par_iter()
            .enumerate()
            .map_init(Groups::default, |groups, (band, (columns, values))| {
                self.sort(band, columns.len(), groups)?;
                Ok(merge(&groups.triplets, columns, values))
            })
            .collect::<Result<_>>()?;

        // Duplicates have left a gap after their band.
        let (mut from, mut entries) = (0, 0);
        for (rows, size) in rows.iter().zip(sizes) {
            let kept = rows.iter().map(|&(_, length)| length as usize).sum::<usize>();
            if from > entries {
                columns.copy_within(from..from + kept, entries);
                values.copy_within(from..from + kept, entries);
            }
            (from, entries) = (from + size, entries + kept);
        }
        columns.truncate(entries);
        values.truncate(entries);

        let (shape, rows) = (self.shape, rows.iter().flatten());
        drop(self);
        let (stored_rows, offsets) = if shape[0] <= FEW_ROWS.max(4 * entries as u64) {
            let mut lengths = zeros(shape[0] as usize + 1)?;
            rows.for_each(|&(row, length)| lengths[row as usize + 1] = length);
            (None, running_sums(lengths))
        } else {
            let lengths = [0].into_iter().chain(rows.clone().map(|&(_, length)| length));
            (Some(rows.map(|&(row, _)| row).collect()), running_sums(lengths.collect()))
        };
        Ok(Matrix { shape, stored_rows, offsets, columns: columns.into(), values: values.into() })
    }

    /// Leaves the `size` entries of a band in `groups`, by row and column.
    fn sort(&self, band: usize, size: usize, groups: &mut Groups<T, P>) -> Result<()> {
        // Groups go by the leading bits of the row and then the column, and hold about one entry.
        let (column_bits, group_bits) = (bits(self.shape[1]), bits(size as u64));
        let row_shift = self.row_bits.saturating_sub(group_bits);
        let from_column = group_bits.saturating_sub(self.row_bits).min(column_bits);
        let (first, column_shift) = ((band as u64) << self.row_bits, column_bits - from_column);
        let group = |triplet: &Triplet<T, P>| {
            let (row, column) = (triplet.row.into() - first, triplet.column.into());
            (row >> row_shift << from_column | column >> column_shift) as usize
        };
        groups.fill(self.band(band), 1 << (self.row_bits - row_shift + from_column), group)?;
        let place = |triplet: &Triplet<T, P>| {
            u128::from(triplet.row.into()) << 64 | u128::from(triplet.column.into())
        };
        for next in 1..size {
            if place(&groups.triplets[next]) < place(&groups.triplets[next - 1]) {
                let disordered = groups.range(group(&groups.triplets[next]));
                groups.triplets[disordered].sort_by_key(place);
            }
        }
        Ok(())
    }
}

/// Writes sorted entries, each place once. Returns the rows that have any, with their lengths.
fn merge<T: Float, P: Offset>(
    sorted: &[Triplet<T, P>],
    columns: &mut [u64],
    values: &mut [T],
) -> Vec<(u64, u64)> {
    let (mut rows, mut kept) = (Vec::new(), 0);
    let mut last = [u64::MAX; 2];
    for triplet in sorted {
        let (row, column) = (triplet.row.into(), triplet.column.into());
        if row != last[0] {
            rows.push((row, kept as u64));
        } else if column == last[1] {
            values[kept - 1] = values[kept - 1] + triplet.value;
            continue;
        }
        (columns[kept], values[kept]) = (column, triplet.value);
        (last, kept) = ([row, column], kept + 1);
    }
    // From where each row starts to its length.
    rows.iter_mut().rfold(kept as u64, |end, (_, start)| std::mem::replace(start, end - *start));
    rows
}

/// All threads touch the new pages, which is most of the cost.
fn zeros<T: Default + Clone + Send>(len: usize) -> Result<Vec<T>> {
    let mut values = host_vec(len)?;
    values.par_extend(rayon::iter::repeat_n(T::default(), len));
    Ok(values)
}

fn parts<'a, T>(mut values: &'a mut [T], sizes: &[usize]) -> Vec<&'a mut [T]> {
    sizes.iter().map(|&size| values.split_off_mut(..size).expect("the sizes add up")).collect()
}

fn running_sums(mut values: Vec<u64>) -> Cow<'static, [u64]> {
    (1..values.len()).for_each(|k| values[k] += values[k - 1]);
    values.into()
}
