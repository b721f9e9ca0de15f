//! The finest level of any grid: deep or flat, periodic or not.
//!
//! The smoother is a Chebyshev polynomial in `D⁻¹A`, one pass over memory for each degree but the first. It
//! needs no colouring, which a periodic axis of odd length would not have.

mod cycle;
mod packed;
mod residual;
mod star;

pub use cycle::{Level, Products, Prolong, Relax, Restrict, weights};
pub use packed::{Pack, Packed};
pub use residual::Residual;
pub use star::sums_per_lane;
