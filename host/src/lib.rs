//! Many masked, variable-coefficient Poisson problems at once, on the GPU or the CPU.
//!
//! Each problem of a batch is a *lane*. Start with [`poisson`], which solves them; [`levels`]
//! has the parts from which to compose a multigrid cycle of your own. [`stencil`] has Jacobi
//! sweeps and a three-dimensional star, [`sparse`] has sparse matrices, and [`search`] finds slime
//! chunks. All run on any [`Device`], and [`ranks`] spreads lanes and searches over an MPI job.

mod array;
mod backend;
mod bounds;
mod buffer;
mod device;
mod error;
pub mod levels;
pub mod poisson;
pub mod ranks;
mod scan;
pub mod search;
pub mod sparse;
pub mod stencil;

pub use array::{DeviceArray, Element, Field, Float, Input, Output};
pub use device::{Device, DeviceKind, Traffic};
pub use error::{Defect, Error, Fault, Result};
pub use ndarray;
// For the command, and no part of the API.
#[doc(hidden)]
pub use {array::host_zeros, backend::host_capacity};
