//! Sparse matrices: the product with a vector, and the row that owns each entry.
//!
//! A [`Matrix`] is on the host, and has been checked. It comes from `nalgebra-sparse`, from slices
//! or from a Matrix Market file. Upload it as a [`DeviceMatrix`] to multiply, or give its rows to a
//! [`Slicer`].
//!
//! ```
//! use lanegrid::ndarray::{Array1, array};
//! use lanegrid::sparse::{DeviceMatrix, Matrix, Slicer};
//!
//! let device = lanegrid::Device::auto();
//! let a = Matrix::from_csr([3, 2], &[0, 2, 2, 3], &[0, 1, 1], &[1.0, 2.0, 3.0])?;
//! let mut y = Array1::zeros(3);
//! DeviceMatrix::upload(&device, &a)?.spmv(1.0, &array![10.0, 1.0], 0.0, &mut y)?;
//! assert_eq!(y, array![12.0, 0.0, 3.0]);
//! assert_eq!(Slicer::of(&device, &a)?.owners(..)?.to_vec()?, [0, 0, 2]);
//! # Ok::<(), lanegrid::Error>(())
//! ```

mod analysis;
mod check;
mod error;
mod market;
mod matrix;
mod packing;
mod product;
#[cfg(test)]
mod slice_tests;
mod slicer;
mod strips;
mod tiled;
mod triplets;

pub use check::Index;
pub use error::MatrixError;
pub use matrix::{Compact, Matrix};
pub use nalgebra_sparse;
pub use product::{DeviceMatrix, EntryOrder};
pub use slicer::{Owners, Slicer};
