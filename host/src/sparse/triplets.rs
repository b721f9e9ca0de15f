//! From entries in any order to compressed rows.
//!
//! A sort in two rounds, each of which stays in cache: every batch of entries is grouped into bands
//! of rows as it arrives, and then every band is gathered from all batches and sorted.

use super::Matrix;
use crate::buffer::host_vec;
use crate::{Float, Result};
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// Bands of rows. With a few million entries, each fits a core's own cache.
const BANDS: usize = 256;
/// Entries in a batch that is cut from slices.
const BATCH: usize = 1 << 14;
/// A matrix stores all its rows up to this number, and beyond it up to 4 for each entry.
const FEW_ROWS: u64 = 1 << 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Triplet<T> {
    pub row: u64,
    pub column: u64,
    pub value: T,
}

/// Entries in groups of consecutive rows. Within a group they are in the order of their arrival.
#[derive(Default)]
pub(super) struct Groups<T> {
    triplets: Vec<Triplet<T>>,
    ends: Vec<usize>,
}

impl<T: Float> Groups<T> {
    /// A counting sort of entries in the rows `rows`, into at most `most` groups. That is 2 or more.
    fn fill<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a [Triplet<T>]> + Clone,
        rows: Range<u64>,
        most: usize,
    ) -> Result<()> {
        let shift = group_shift(rows.end - rows.start, most);
        let group = |triplet: &Triplet<T>| ((triplet.row - rows.start) >> shift) as usize;
        self.ends.clear();
        self.ends.resize((rows.end - rows.start).div_ceil(1 << shift) as usize, 0);
        parts.clone().flatten().for_each(|triplet| self.ends[group(triplet)] += 1);
        let len =
            self.ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        if len > self.triplets.capacity() {
            self.triplets = host_vec(len)?;
        }
        self.triplets.resize(len, Triplet::default());
        parts.flatten().for_each(|triplet| {
            let next = &mut self.ends[group(triplet)];
            self.triplets[*next] = *triplet;
            *next += 1;
        });
        Ok(())
    }

    fn range(&self, group: usize) -> Range<usize> {
        group.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[group]
    }
}

/// The least shift that maps `rows` rows to at most `most` groups.
fn group_shift(rows: u64, most: usize) -> u32 {
    rows.div_ceil(most as u64).next_power_of_two().ilog2()
}

/// The batches of one matrix, whose entries are all within its shape.
pub(super) struct Assembly<T> {
    shape: [u64; 2],
    pub batches: Vec<Groups<T>>,
}

impl<T: Float> Assembly<T> {
    pub fn new(shape: [u64; 2]) -> Self {
        Self { shape, batches: Vec::new() }
    }

    /// The matrix of the entries `triplet(0)` to `triplet(count − 1)`.
    pub fn of(
        shape: [u64; 2],
        count: usize,
        triplet: impl Fn(usize) -> Triplet<T> + Sync,
    ) -> Result<Matrix<'static, T>> {
        let mut assembly = Self::new(shape);
        let batch =
            |start| assembly.batch(&Vec::from_iter((start..count).take(BATCH).map(&triplet)));
        assembly.batches =
            (0..count).into_par_iter().step_by(BATCH).map(batch).collect::<Result<_>>()?;
        assembly.finish()
    }

    /// Prepares entries for [`batches`](Self::batches).
    pub fn batch(&self, triplets: &[Triplet<T>]) -> Result<Groups<T>> {
        let mut batch = Groups::default();
        batch.fill([triplets].into_iter(), 0..self.shape[0], BANDS)?;
        Ok(batch)
    }

    /// The entries so far, duplicates included.
    pub fn entries(&self) -> usize {
        self.batches.iter().map(|batch| batch.triplets.len()).sum()
    }

    fn band(&self, band: usize) -> impl Iterator<Item = &[Triplet<T>]> + Clone {
        self.batches.iter().map(move |batch| &batch.triplets[batch.range(band)])
    }

    /// Sorts the entries, and adds up duplicates in the order of their arrival.
    pub fn finish(self) -> Result<Matrix<'static, T>> {
        let bands = self.batches.first().map_or(0, |batch| batch.ends.len());
        let sizes: Vec<usize> =
            (0..bands).map(|band| self.band(band).map(<[_]>::len).sum()).collect();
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
    fn sort(&self, band: usize, size: usize, groups: &mut Groups<T>) -> Result<()> {
        let shift = group_shift(self.shape[0], BANDS);
        let first = (band as u64) << shift;
        groups.fill(self.band(band), first..first + (1 << shift), 2 * size.max(1))?;
        for group in 0..groups.ends.len() {
            let range = groups.range(group);
            groups.triplets[range].sort_by_key(|triplet| (triplet.row, triplet.column));
        }
        Ok(())
    }
}

/// Writes sorted entries, each place once. Returns the rows that have any, with their lengths.
fn merge<T: Float>(
    sorted: &[Triplet<T>],
    columns: &mut [u64],
    values: &mut [T],
) -> Vec<(u64, u64)> {
    let mut next = 0;
    let write_row = |row: &[Triplet<T>]| {
        let start = next;
        for same in row.chunk_by(|a, b| a.column == b.column) {
            columns[next] = same[0].column;
            values[next] = same[1..].iter().fold(same[0].value, |sum, other| sum + other.value);
            next += 1;
        }
        (row[0].row, (next - start) as u64)
    };
    sorted.chunk_by(|a, b| a.row == b.row).map(write_row).collect()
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
