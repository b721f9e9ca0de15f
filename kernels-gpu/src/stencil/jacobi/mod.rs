//! Jacobi sweeps of `∇²f = rhs` with a fixed border, several to a pass over memory.
//!
//! Both kernels recompute a halo instead of exchanging it, and give each cell the same operands in
//! the same order. So the bits do not depend on how the sweeps are grouped into passes.

mod registers;
mod wavefront;

pub use registers::InRegisters;
pub use wavefront::Wavefront;

use crate::simt::{Const, Mut, Real, fma};

/// `f ← x (west + east) + y (south + north) + source · rhs`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Weights<T> {
    /// `dy² / 2(dx² + dy²)`.
    pub x: T,
    /// `dx² / 2(dx² + dy²)`.
    pub y: T,
    /// `−dx² dy² / 2(dx² + dy²)`.
    pub source: T,
}

impl<T: Real> Weights<T> {
    /// A cell's next value. `load` is its `source · rhs`.
    #[inline(always)]
    fn relax(self, [west, east]: [T; 2], [south, north]: [T; 2], load: T) -> T {
        fma(self.y, south + north, fma(self.x, west + east, load))
    }
}

/// Rows of an array.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pitched<P> {
    /// The first row.
    pub values: P,
    /// Elements from one row to the next.
    pub pitch: u32,
}

/// Some sweeps from one array into another. With none, it is a copy.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pass<T> {
    /// Columns.
    pub nx: u32,
    /// Rows.
    pub ny: u32,
    /// Sweeps.
    pub sweeps: u32,
    /// The weights.
    pub weights: Weights<T>,
    /// The field before.
    pub from: Pitched<Const<T>>,
    /// The right-hand side.
    pub rhs: Pitched<Const<T>>,
    /// The field after.
    pub to: Pitched<Mut<T>>,
}

impl<P> Pitched<P> {
    #[inline(always)]
    fn index(&self, x: u32, y: u32) -> usize {
        y as usize * self.pitch as usize + x as usize
    }
}
