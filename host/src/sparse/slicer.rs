//! The row that owns each entry.

use super::check::{self, MOST_INDEX};
use super::{Index, Matrix};
use crate::buffer::{Buffer, host_vec};
use crate::{Device, Error, Float, Result, bounds};
use lanegrid_kernels::entry::Entry;
use lanegrid_kernels::simt::Const;
use lanegrid_kernels::sparse::owners::{FindCuts, Walk, WriteOwners};
use lanegrid_kernels::sparse::slice::{Offset, Rows};
use rayon::prelude::*;
use std::fmt;
use std::ops::{Range, RangeBounds};

/// The row offsets of a matrix on a device, from which it finds the row of any entry.
///
/// It works in 32 bits where all offsets and rows fit, and otherwise in 64.
///
/// ```
/// use lanegrid::{Device, sparse::Slicer};
///
/// let slicer = Slicer::hypersparse(&Device::auto(), &[5_u64, 1 << 40], &[0, 1, 1 << 33])?;
/// assert_eq!(slicer.owners(..3)?.to_vec()?, [5, 1 << 40, 1 << 40]);
/// assert_eq!(slicer.owner(1 << 32)?, 1 << 40);
/// # Ok::<(), lanegrid::Error>(())
/// ```
pub struct Slicer {
    rows: Width<StoredRows<u32>, StoredRows<u64>>,
    entries: u64,
}

/// The rows of consecutive entries, on the device that found them.
pub struct Owners(Width<Buffer<u32>, Buffer<u64>>);

enum Width<Narrow, Wide> {
    Narrow(Narrow),
    Wide(Wide),
}

impl Slicer {
    /// For the rows of a matrix.
    ///
    /// # Errors
    /// [`Error::TooLarge`] for 2³² stored rows or more, or [`Error::OutOfMemory`].
    pub fn of<T: Float, I: Index>(device: &Device, matrix: &Matrix<'_, T, I>) -> Result<Self> {
        Self::upload(device, matrix.stored_rows(), matrix.offsets())
    }

    /// For rows of which row `i` has the entries `offsets[i]..offsets[i + 1]`.
    ///
    /// # Errors
    /// [`Error::Sparse`] unless the offsets start at 0 and never fall, and as for [`Slicer::of`].
    pub fn new<I: Index>(device: &Device, offsets: &[I]) -> Result<Self> {
        check::offsets(offsets, offsets.len().saturating_sub(1) as u64)?;
        Self::upload(device, None, offsets)
    }

    /// As [`Slicer::new`], with offsets for the rising `rows` only.
    ///
    /// # Errors
    /// As for [`Slicer::new`], and [`Error::Sparse`] unless the rows rise.
    pub fn hypersparse<I: Index>(device: &Device, rows: &[I], offsets: &[I]) -> Result<Self> {
        check::stored_rows(rows, MOST_INDEX)?;
        check::offsets(offsets, rows.len() as u64)?;
        Self::upload(device, Some(rows), offsets)
    }

    fn upload<I: Index>(device: &Device, ids: Option<&[I]>, offsets: &[I]) -> Result<Self> {
        check::at_most("stored rows", offsets.len() as u64 - 1, u32::MAX.into())?;
        let last = |indices: &[I]| indices.last().map_or(0, |index| index.unsigned());
        let entries = last(offsets);
        let rows = if entries.max(ids.map_or(0, last)) <= u32::MAX.into() {
            Width::Narrow(StoredRows::upload(device, ids, offsets)?)
        } else {
            Width::Wide(StoredRows::upload(device, ids, offsets)?)
        };
        Ok(Self { rows, entries })
    }

    /// The number of entries.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// The row of each entry of a range. For `..` that is the row array of the COO format.
    ///
    /// # Errors
    /// [`Error::Argument`] for a range that is not within the entries, or [`Error::OutOfMemory`].
    pub fn owners(&self, entries: impl RangeBounds<u64>) -> Result<Owners> {
        let Range { start, end } = bounds::resolve(entries, self.entries, |entry| entry);
        if start > end || end > self.entries {
            let expected = format!("within 0..{}", self.entries);
            return Err(Error::argument(
                "the range of entries",
                format!("{start}..{end}"),
                expected,
            ));
        }
        Ok(Owners(match &self.rows {
            Width::Narrow(rows) => Width::Narrow(rows.owners(start..end)?),
            Width::Wide(rows) => Width::Wide(rows.owners(start..end)?),
        }))
    }

    /// The row of one entry.
    ///
    /// # Errors
    /// As for [`Slicer::owners`].
    pub fn owner(&self, entry: u64) -> Result<u64> {
        Ok(self.owners(entry..=entry)?.to_vec()?[0])
    }
}

impl Owners {
    /// A copy on the host.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`], or a failure of the device.
    pub fn to_vec(&self) -> Result<Vec<u64>> {
        match &self.0 {
            Width::Narrow(rows) => converted(&rows.to_vec()?, u64::from),
            Width::Wide(rows) => rows.to_vec(),
        }
    }
}

struct StoredRows<W> {
    offsets: Buffer<W>,
    ids: Option<Buffer<W>>,
}

impl<W: Offset> StoredRows<W>
where
    FindCuts<W>: Entry,
    WriteOwners<W>: Entry,
{
    fn upload<I: Index>(device: &Device, ids: Option<&[I]>, offsets: &[I]) -> Result<Self> {
        let upload = |indices: &[I]| {
            Buffer::from_slice(device, &converted(indices, |index| W::narrowed(index.unsigned()))?)
        };
        Ok(Self { offsets: upload(offsets)?, ids: ids.map(upload).transpose()? })
    }

    fn owners(&self, Range { start, end }: Range<u64>) -> Result<Buffer<W>> {
        let device = self.offsets.device();
        let owners = Buffer::unwritten(device, (end - start).try_into().unwrap_or(usize::MAX))?;
        if start == end {
            return Ok(owners);
        }
        let ids = self.ids.as_ref().map_or(Const::NULL, Buffer::input);
        let rows =
            Rows { offsets: self.offsets.input(), ids, count: (self.offsets.len() - 1) as u32 };
        let walk = Walk { rows, start, end };
        let cuts = Buffer::unwritten(device, walk.cuts())?;
        // SAFETY: the offsets, the rows and the range were checked, and both outputs are new and of
        // the lengths that the walk asks for.
        unsafe {
            device.run(FindCuts { walk, cuts: cuts.output() })?;
            device.run(WriteOwners { walk, cuts: cuts.input(), owners: owners.output() })?;
        }
        Ok(owners)
    }
}

fn converted<A: Copy + Sync, B: Send>(
    from: &[A],
    convert: impl Fn(A) -> B + Sync,
) -> Result<Vec<B>> {
    let mut to = host_vec(from.len())?;
    to.par_extend(from.par_iter().with_min_len(1 << 14).map(|&value| convert(value)));
    Ok(to)
}

impl fmt::Debug for Slicer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Slicer").field("entries", &self.entries).finish_non_exhaustive()
    }
}

impl fmt::Debug for Owners {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Owners").finish_non_exhaustive()
    }
}
