//! `y = α A x + β y`: checking the call, and launching it.

use super::strips::Factors;
use super::tiled::Tiled;
use super::{Index, Matrix, check};
use crate::array::Order;
use crate::buffer::Buffer;
use crate::{Device, Error, Float, Input, Output, Result};
use lanegrid_kernels::simt::Const;
use lanegrid_kernels::sparse::product::Update;
use std::fmt;
use std::sync::{Mutex, PoisonError};

/// With this many entries, tiles and pieces can still be counted in 32 bits.
const MOST_ENTRIES: u64 = 1 << 40;

/// A sparse matrix on a device, analysed once for any number of products.
///
/// Work is shared out by entries, so the lengths of the rows do not matter. Every sum has a fixed
/// order: a product gives the same bits on every run, and in one [`EntryOrder`] on every device.
///
/// ```
/// use lanegrid::sparse::{DeviceMatrix, Matrix};
/// use lanegrid::{Device, DeviceArray};
///
/// let device = Device::auto();
/// let swap = Matrix::from_csr([2, 2], &[0, 1, 2], &[1, 0], &[1.0_f32, 1.0])?;
/// let a = DeviceMatrix::upload(&device, &swap)?;
/// let x = DeviceArray::upload(&device, &[1.0, 2.0])?;
/// let mut y = DeviceArray::zeros(&device, &[2])?;
/// for _ in 0..3 {
///     a.spmv(10.0, &x, 1.0, &mut y)?;
/// }
/// assert_eq!(y.download()?.as_slice(), Some(&[60.0, 30.0][..]));
/// # Ok::<(), lanegrid::Error>(())
/// ```
pub struct DeviceMatrix<T: Float> {
    shape: [usize; 2],
    /// The first factor of a matrix that is cut into strips, and its rows.
    parts: Option<(Tiled<T>, usize)>,
    /// The factor that gives `y`: without `parts`, the whole matrix.
    last: Tiled<T>,
    /// Scratch that no product is using. Each takes its own: a lock held across launches would
    /// deadlock when a waiting CPU thread picks up another product.
    idle: Mutex<Vec<Scratch<T>>>,
}

struct Scratch<T> {
    /// The first factor's product with `x`.
    sums: Buffer<T>,
    pieces: Buffer<T>,
}

/// The order in which a product adds up entries. Each gives its bits on every run and device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryOrder {
    /// The matrix's own, which is the quickest to analyse.
    AsGiven,
    /// Long rows that are scattered over `x` are cut into strips, which find more of it in a GPU's
    /// cache. A matrix that this would not help stays as it is.
    InStrips,
}

impl<T: Float> DeviceMatrix<T> {
    /// Analyses a matrix and copies it to `device`, in the [`EntryOrder`] that multiplies fastest
    /// there: in strips on a GPU, and as given on the CPU.
    ///
    /// # Errors
    /// [`Error::TooLarge`] for 2³² rows or columns or more (see [`Matrix::compact`]), or for more
    /// than 2⁴⁰ entries; [`Error::OutOfMemory`].
    pub fn upload<I: Index>(device: &Device, matrix: &Matrix<'_, T, I>) -> Result<Self> {
        let order = if device.favours_rows() { EntryOrder::AsGiven } else { EntryOrder::InStrips };
        Self::upload_with(device, matrix, order)
    }

    /// [`upload`](Self::upload) in a chosen order.
    ///
    /// # Errors
    /// As for [`upload`](Self::upload).
    pub fn upload_with<I: Index>(
        device: &Device,
        matrix: &Matrix<'_, T, I>,
        order: EntryOrder,
    ) -> Result<Self> {
        check_size(matrix)?;
        let factors = if order == EntryOrder::InStrips { Factors::of(matrix)? } else { None };
        let Some(Factors { parts, sums }) = factors else {
            return Self::new(matrix.shape(), None, Tiled::upload(device, matrix)?);
        };
        let parts = (Tiled::upload(device, &parts)?, parts.shape()[0] as usize);
        Self::new(matrix.shape(), Some(parts), Tiled::upload(device, &sums)?)
    }

    fn new(shape: [u64; 2], parts: Option<(Tiled<T>, usize)>, last: Tiled<T>) -> Result<Self> {
        let mut matrix =
            Self { shape: shape.map(|len| len as usize), parts, last, idle: Mutex::default() };
        matrix.idle = Mutex::new(vec![matrix.scratch()?]);
        Ok(matrix)
    }

    fn scratch(&self) -> Result<Scratch<T>> {
        let (pieces, sums) =
            self.parts.as_ref().map_or((0, 0), |(first, rows)| (first.pieces, *rows));
        Ok(Scratch {
            sums: Buffer::unwritten(self.device(), sums)?,
            pieces: Buffer::unwritten(self.device(), pieces.max(self.last.pieces))?,
        })
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    fn device(&self) -> &Device {
        self.last.device()
    }

    /// `y ← α A x + β y`. With `β = 0` the old `y` is not read, so it may hold NaNs.
    ///
    /// With a device array as `y` the call may return before its work is done; later calls wait.
    ///
    /// # Errors
    /// [`Error::Shape`] unless `x` and `y` are vectors that fit the matrix, [`Error::WrongDevice`]
    /// or [`Error::OutOfMemory`].
    pub fn spmv<'x, 'y>(
        &self,
        alpha: T,
        x: impl Into<Input<'x, T>>,
        beta: T,
        y: impl Into<Output<'y, T>>,
    ) -> Result<()> {
        let (device, x, y) = (self.device(), x.into(), y.into());
        for (array, found, len) in
            [("x", x.shape(), self.shape[1]), ("y", y.shape(), self.shape[0])]
        {
            if found != [len] {
                return Err(Error::Shape {
                    array,
                    expected: format!("[{len}]"),
                    found: found.into(),
                });
            }
        }
        let x = x.stage(device, "x", Order::C)?;
        let y = y.stage(device, "y", Order::C, beta != T::ZERO)?;
        // SAFETY: both lengths were checked, and `y` is borrowed exclusively and holds its old
        // values where `beta` asks for them.
        unsafe { self.launch(x.input(), Update { y: y.output(), alpha, beta }) }?;
        y.deliver()
    }

    /// # Safety
    /// `x` has an element for each column, and `update.y` one for each row that nothing else uses.
    unsafe fn launch(&self, mut x: Const<T>, update: Update<T>) -> Result<()> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = idle().pop();
        let scratch = taken.map_or_else(|| self.scratch(), Ok)?;
        let (sums, pieces) = (scratch.sums.output(), scratch.pieces.output());
        // SAFETY: `sums` has an element for each row of the first factor and column of the last.
        // The next product that takes the scratch launches after this one.
        unsafe {
            if let Some((first, _)) = &self.parts {
                first.launch(x, pieces, Update { y: sums, alpha: T::from(1.0), beta: T::ZERO })?;
                x = sums.read_only();
            }
            self.last.launch(x, pieces, update)?;
        }
        idle().push(scratch);
        Ok(())
    }
}

fn check_size<T: Float, I: Index>(matrix: &Matrix<'_, T, I>) -> Result<()> {
    let [rows, columns] = matrix.shape();
    check::at_most("rows for a product", rows, u32::MAX.into())?;
    check::at_most("columns for a product", columns, u32::MAX.into())?;
    check::at_most("entries for a product", matrix.values().len() as u64, MOST_ENTRIES)
}

impl<T: Float> fmt::Debug for DeviceMatrix<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "DeviceMatrix({:?} on {:?})", self.shape, self.device())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use lanegrid_kernels::sparse::product::Layout;
    use ndarray::Array1;

    #[test]
    fn the_sequential_layout_is_clean_under_the_checked_executor() -> Result<()> {
        let offsets = [0_usize, 3, 3, 5000, 5017, 9000];
        let columns = Vec::from_iter((0..9000).map(|entry| entry * entry / 500));
        let matrix = Matrix::from_csr([5, 162_000], &offsets, &columns, &[1.0; 9000])?;
        let (x, mut y) = (Array1::range(0.0, 162_000.0, 1.0), Array1::zeros(5));
        let tiled = Tiled::upload_in(Layout::Sequential, &Device::checked(), &matrix)?;
        let a = DeviceMatrix::new(matrix.shape(), None, tiled)?;
        a.spmv(1.0, &x, 0.0, &mut y)?;
        let sums =
            offsets.windows(2).map(|row| columns[row[0]..row[1]].iter().sum::<usize>() as f64);
        assert!(y.into_iter().eq(sums));
        Ok(())
    }
}
