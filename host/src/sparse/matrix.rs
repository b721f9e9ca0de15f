//! A checked sparse matrix on the host.

use super::triplets::{Assembly, is_narrow};
use super::{Index, check};
use crate::{Error, Float, Result};
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// A sparse matrix in compressed rows, whose indices are known to be in range. It borrows the
/// arrays that it is given.
///
/// A *hypersparse* matrix stores only some of its rows, so its size does not depend on its shape.
///
/// ```
/// use lanegrid::sparse::{Matrix, nalgebra_sparse::CsrMatrix};
///
/// let identity = CsrMatrix::<f32>::identity(4);
/// assert_eq!(Matrix::try_from(&identity)?.columns(), [0, 1, 2, 3]);
///
/// let tall = Matrix::from_triplets([1 << 40, 2], &[1_u64 << 39, 7], &[0, 1], &[1.0, 2.0])?;
/// assert_eq!(tall.stored_rows(), Some(&[7, 1 << 39][..]));
/// # Ok::<(), lanegrid::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<'a, T: Float, I: Index = u64> {
    pub(super) shape: [u64; 2],
    pub(super) stored_rows: Option<Cow<'a, [I]>>,
    pub(super) offsets: Cow<'a, [I]>,
    pub(super) columns: Cow<'a, [I]>,
    pub(super) values: Cow<'a, [T]>,
}

/// A matrix without its empty rows and columns, from [`Matrix::compact`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Compact<'a, T: Float> {
    /// What is left.
    pub matrix: Matrix<'a, T>,
    /// The old number of each of its rows, rising.
    pub rows: Vec<u64>,
    /// The old number of each of its columns, rising.
    pub columns: Vec<u64>,
}

impl<'a, T: Float, I: Index> Matrix<'a, T, I> {
    /// The matrix of `shape = [rows, columns]` whose row `i` has the entries
    /// `offsets[i]..offsets[i + 1]`. Within a row, columns may come in any order and repeat.
    ///
    /// # Errors
    /// [`Error::Sparse`] names the first length or index at fault; [`Error::TooLarge`].
    pub fn from_csr(
        shape: [u64; 2],
        offsets: &'a [I],
        columns: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        Self::checked(shape, None, offsets, columns, values)
    }

    /// As [`from_csr`](Self::from_csr), with offsets for the rising `rows` only.
    ///
    /// # Errors
    /// As for [`from_csr`](Self::from_csr).
    pub fn from_hypersparse(
        shape: [u64; 2],
        rows: &'a [I],
        offsets: &'a [I],
        columns: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        Self::checked(shape, Some(rows), offsets, columns, values)
    }

    fn checked(
        shape: [u64; 2],
        rows: Option<&'a [I]>,
        offsets: &'a [I],
        columns: &'a [I],
        values: &'a [T],
    ) -> Result<Self> {
        check::shape(shape)?;
        check::stored_rows(rows.unwrap_or_default(), shape[0])?;
        let entries = check::offsets(offsets, rows.map_or(shape[0], |rows| rows.len() as u64))?;
        check::length("columns", columns, entries)?;
        check::length("values", values, entries)?;
        check::below("columns", columns, shape[1])?;
        let (offsets, columns, values) = (offsets.into(), columns.into(), values.into());
        Ok(Self { shape, stored_rows: rows.map(Cow::from), offsets, columns, values })
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [u64; 2] {
        self.shape
    }

    /// The rows that a hypersparse matrix stores. `None` means that all are stored.
    pub fn stored_rows(&self) -> Option<&[I]> {
        self.stored_rows.as_deref()
    }

    /// The first entry of each stored row, and then the number of entries.
    pub fn offsets(&self) -> &[I] {
        &self.offsets
    }

    /// The column of each entry.
    pub fn columns(&self) -> &[I] {
        &self.columns
    }

    /// The value of each entry.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Leaves out the rows and columns that have no entry. A product with the result needs vectors
    /// no longer than the list of entries, whatever the shape was.
    pub fn compact(&self) -> Compact<'_, T> {
        let rows: Vec<_> = self.filled_rows().map(|(row, _)| row).collect();
        let ends = self.filled_rows().map(|(_, entries)| entries.end);
        let mut columns: Vec<_> = self.columns.iter().map(|column| column.unsigned()).collect();
        columns.par_sort_unstable();
        columns.dedup();
        let renumber = |old: &I| columns.partition_point(|&other| other < old.unsigned()) as u64;
        let matrix = Matrix {
            shape: [rows.len() as u64, columns.len() as u64],
            stored_rows: None,
            offsets: [0].into_iter().chain(ends).collect(),
            columns: Cow::Owned(self.columns.par_iter().map(renumber).collect()),
            values: self.values().into(),
        };
        Compact { matrix, rows, columns }
    }

    /// Each row that has entries, and those.
    pub(super) fn filled_rows(&self) -> impl Iterator<Item = (u64, Range<u64>)> {
        let rows = self.stored_rows();
        let id = move |stored: usize| rows.map_or(stored as u64, |rows| rows[stored].unsigned());
        let ranges = self.offsets.windows(2).map(|pair| pair[0].unsigned()..pair[1].unsigned());
        ranges
            .enumerate()
            .filter(|(_, range)| !range.is_empty())
            .map(move |(k, range)| (id(k), range))
    }
}

impl<T: Float> Matrix<'static, T> {
    /// The matrix with `values[k]` at `(rows[k], columns[k])`. The entries are sorted by row and
    /// column, and duplicates are added up in the given order. The result is hypersparse where
    /// there are far more rows than entries.
    ///
    /// # Errors
    /// As for [`from_csr`](Self::from_csr), and [`Error::OutOfMemory`].
    pub fn from_triplets<I: Index>(
        shape: [u64; 2],
        rows: &[I],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        check::shape(shape)?;
        check::length("rows", rows, values.len() as u64)?;
        check::length("columns", columns, values.len() as u64)?;
        check::below("rows", rows, shape[0])?;
        check::below("columns", columns, shape[1])?;
        let entry = |k: usize| ([rows[k].unsigned(), columns[k].unsigned()], values[k]);
        if is_narrow(shape) {
            Assembly::<T, u32>::of(shape, values.len(), entry)
        } else {
            Assembly::<T, u64>::of(shape, values.len(), entry)
        }
    }
}

impl<'a, T: Float> TryFrom<&'a CsrMatrix<T>> for Matrix<'a, T, usize> {
    type Error = Error;

    /// See [`Matrix::from_csr`].
    fn try_from(csr: &'a CsrMatrix<T>) -> Result<Self> {
        let (offsets, columns, values) = csr.csr_data();
        Self::from_csr([csr.nrows() as u64, csr.ncols() as u64], offsets, columns, values)
    }
}

impl<T: Float> TryFrom<&CooMatrix<T>> for Matrix<'static, T> {
    type Error = Error;

    /// See [`Matrix::from_triplets`].
    fn try_from(coo: &CooMatrix<T>) -> Result<Self> {
        let shape = [coo.nrows() as u64, coo.ncols() as u64];
        Self::from_triplets(shape, coo.row_indices(), coo.col_indices(), coo.values())
    }
}
