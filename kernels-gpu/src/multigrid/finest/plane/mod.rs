//! The finest level of a lane that is one cell deep and not periodic: red-black sweeps, fused.

mod access;
mod cycle;
mod open;
mod packed;
mod patch;
mod resident;
mod residual;
mod smoother;
mod windows;

pub use cycle::{Ascend, Descend};
pub use open::FindOpenWindows;
pub use packed::{Pack, Packed, patches_per_lane};
pub use resident::{Recurrence, Resident};
pub use residual::{Residual, residual_blocks};
pub use smoother::{Room, Smoother};
pub use windows::Windows;

/// The red cells of a patch.
pub const RED_CELLS: usize = patch::HALF;

/// Couplings of a cell.
const FACES: usize = 4;
