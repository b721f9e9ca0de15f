//! The finest level of a lane that is one cell deep and not periodic: red-black sweeps, fused.

mod access;
mod cycle;
mod patch;
mod residual;
mod windows;

pub use cycle::{Ascend, Descend, Smoother};
pub use residual::{Residual, residual_blocks};
pub use windows::Windows;

/// Couplings of a cell.
const FACES: usize = 4;
