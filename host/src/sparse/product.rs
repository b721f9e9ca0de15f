//! `y = α A x + β y`: checking the call, and launching it.

use super::analysis::Analysis;
use super::packing::Packed;
use super::{Index, Matrix, check};
use crate::array::Order;
use crate::buffer::Buffer;
use crate::{Device, DeviceArray, Error, Float, Input, Output, Result};
use lanegrid_kernels::simt::Const;
use lanegrid_kernels::sparse::product::{
    Coalesced, Join, JoinPieces, Layout, Product, ScaleEmptyRows, Sequential, Update,
};
use std::fmt;
use std::sync::{Mutex, PoisonError};

/// With this many entries, tiles and pieces can still be counted in 32 bits.
const MOST_ENTRIES: u64 = 1 << 40;

/// A sparse matrix on a device, analysed once for any number of products.
///
/// Work is shared out by entries, so the lengths of the rows do not matter. Every sum has a fixed
/// order: a product gives the same bits on every run and on every device.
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
    packed: Packed<T>,
    gaps: Option<Gaps>,
    rounds: Vec<Buffer<Join>>,
    /// Locked while a product is launched, so that no other comes between its launches.
    pieces: Mutex<Buffer<T>>,
}

/// What only a matrix with empty rows needs.
struct Gaps {
    filled_rows: Buffer<u32>,
    empty_rows: Buffer<u32>,
}

impl<T: Float> DeviceMatrix<T> {
    /// Analyses a matrix and copies it to `device`.
    ///
    /// # Errors
    /// [`Error::TooLarge`] for 2³² rows or columns or more (see [`Matrix::compact`]), or for more
    /// than 2⁴⁰ entries; [`Error::OutOfMemory`].
    pub fn upload<I: Index>(device: &Device, matrix: &Matrix<'_, T, I>) -> Result<Self> {
        let layout = if device.favours_rows() { Layout::Sequential } else { Layout::Coalesced };
        Self::upload_in(layout, device, matrix)
    }

    fn upload_in<I: Index>(
        layout: Layout,
        device: &Device,
        matrix: &Matrix<'_, T, I>,
    ) -> Result<Self> {
        let [rows, columns] = matrix.shape();
        check::at_most("rows for a product", rows, u32::MAX.into())?;
        check::at_most("columns for a product", columns, u32::MAX.into())?;
        check::at_most("entries for a product", matrix.values().len() as u64, MOST_ENTRIES)?;
        let (shape, analysis) = ([rows as usize, columns as usize], Analysis::of(matrix)?);
        let mut gaps = None;
        if analysis.filled_rows.len() < shape[0] {
            gaps = Some(Gaps {
                filled_rows: Buffer::from_slice(device, &analysis.filled_rows)?,
                empty_rows: Buffer::from_slice(device, &analysis.empty_rows::<T>(shape[0])?)?,
            });
        }
        let rounds = analysis.rounds.iter().map(|joins| Buffer::from_slice(device, joins));
        Ok(Self {
            shape,
            packed: Packed::upload(device, matrix, &analysis, layout)?,
            gaps,
            rounds: rounds.collect::<Result<_>>()?,
            pieces: Mutex::new(Buffer::unwritten(device, analysis.pieces as usize)?),
        })
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.packed.tiles.device()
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
        let update = |y: Output<'_, T>| {
            // SAFETY: both lengths were checked, `y` is borrowed exclusively, and the match below
            // sees to it that `y` holds its old values where `beta` asks for them.
            y.fill_with(device, "y", Order::C, |y| unsafe {
                self.launch(x.input(), Update { y, alpha, beta })
            })
        };
        match y {
            Output::Host(mut view)
                if beta != T::ZERO
                    && !(device.shares_host_memory() && view.is_standard_layout()) =>
            {
                let mut copy = DeviceArray::upload(device, &view)?;
                update((&mut copy).into())?;
                view.assign(&copy.download()?);
                Ok(())
            }
            y => update(y),
        }
    }

    /// # Safety
    /// `x` has an element for each column, and `update.y` one for each row that nothing else uses.
    unsafe fn launch(&self, x: Const<T>, update: Update<T>) -> Result<()> {
        let (device, packed) = (self.device(), &self.packed);
        let turn = self.pieces.lock().unwrap_or_else(PoisonError::into_inner);
        let (pieces, Update { y, beta, .. }) = (turn.output(), update);
        let product = Product {
            tiles: packed.tiles.input(),
            runs: packed.runs.input(),
            values: packed.values.input(),
            columns: packed.columns.input(),
            filled_rows: self.gaps.as_ref().map_or(Const::NULL, |gaps| gaps.filled_rows.input()),
            x,
            pieces,
            update,
            count: packed.tiles.len() as u32,
            narrow: packed.narrow as u32,
        };
        // SAFETY: `Matrix` vouches for the columns. The analysis gives each row of `y` and each
        // piece to one tile, join or bit, and a piece is read only by a later launch.
        unsafe {
            match packed.layout {
                Layout::Coalesced => device.run(Coalesced(product))?,
                Layout::Sequential => device.run(Sequential(product))?,
            }
            for joins in &self.rounds {
                device.run(JoinPieces {
                    joins: joins.input(),
                    count: joins.len(),
                    pieces,
                    update,
                })?;
            }
            match &self.gaps {
                Some(Gaps { empty_rows: empty, .. }) if beta != T::from(1.0) => {
                    device.run(ScaleEmptyRows { empty: empty.input(), words: empty.len(), y, beta })
                }
                _ => Ok(()),
            }
        }
    }
}

impl<T: Float> fmt::Debug for DeviceMatrix<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "DeviceMatrix({:?} on {:?})", self.shape, self.device())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::Array1;

    #[test]
    fn the_sequential_layout_is_clean_under_the_checked_executor() -> Result<()> {
        let offsets = [0_usize, 3, 3, 5000, 5017, 9000];
        let columns = Vec::from_iter((0..9000).map(|entry| entry * entry / 500));
        let matrix = Matrix::from_csr([5, 162_000], &offsets, &columns, &[1.0; 9000])?;
        let (x, mut y) = (Array1::range(0.0, 162_000.0, 1.0), Array1::zeros(5));
        let a = DeviceMatrix::upload_in(Layout::Sequential, &Device::checked(), &matrix)?;
        a.spmv(1.0, &x, 0.0, &mut y)?;
        let sums =
            offsets.windows(2).map(|row| columns[row[0]..row[1]].iter().sum::<usize>() as f64);
        assert!(y.into_iter().eq(sums));
        Ok(())
    }
}
