//! `y = α A x + β y`, balanced by entries.
//!
//! The entries are cut into *tiles*, one to a block, and a tile into *runs*, one to a thread. The
//! part of a row that lies in one tile is a *segment*. Where a tile's edge splits a row, its
//! segments are stored as *pieces* for [`JoinPieces`]. Every sum has a fixed order: within each
//! run, then run after run, then piece after piece.

mod finish;
mod layout;
mod tiles;

pub use finish::{Join, JoinPieces, ScaleEmptyRows};
pub use layout::{Layout, NO_PIECE, RUN, RUNS, Run, TILE, Tile};
pub use tiles::{Coalesced, Product, Sequential};

use crate::simt::{Mut, Real, Thread, fma};

/// How a row's sum enters `y`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Update<T> {
    /// The output, and the old values unless `beta` is zero.
    pub y: Mut<T>,
    /// `α`.
    pub alpha: T,
    /// `β`.
    pub beta: T,
}

impl<T: Real> Update<T> {
    /// `y ← α sum + β y`.
    #[inline(always)]
    fn write(&self, thread: impl Thread, row: usize, sum: T) {
        let old = if self.beta == T::ZERO { T::ZERO } else { self.y.get(thread, row) };
        self.y.set(thread, row, fma(self.beta, old, self.alpha * sum));
    }
}

/// The terms, added from the left. On the GPU a `for` of unknown length would test each step twice.
#[inline(always)]
fn total<T: Real>(range: core::ops::Range<u32>, term: impl Fn(usize) -> T) -> T {
    let (mut index, mut sum) = (range.start as usize, T::ZERO);
    while index < range.end as usize {
        (index, sum) = (index + 1, sum + term(index));
    }
    sum
}
