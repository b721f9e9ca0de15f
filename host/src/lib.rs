//! Many masked, variable-coefficient Poisson problems at once, on the GPU or the CPU.
//!
//! Each problem of a batch is a *lane*. Start with [`poisson`], which solves them; [`levels`]
//! has the parts from which to compose a multigrid cycle of your own. [`stencil`] has Jacobi
//! sweeps and a three-dimensional star, and [`sparse`] has sparse matrices.
//! All run on any [`Device`].

mod array;
mod backend;
mod buffer;
mod device;
mod error;
pub mod levels;
pub mod poisson;
mod scan;
pub mod sparse;
pub mod stencil;

pub use array::{DeviceArray, Element, Float, Input, Output};
pub use device::{Device, DeviceKind};
pub use error::{Defect, Error, Fault, Result};
pub use ndarray;
