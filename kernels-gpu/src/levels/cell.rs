//! What each step does to one cell. Products and sums are rounded one by one, in the order given.

use crate::abi::LaneLevel;
use crate::simt::{Const, Thread};

/// Summing 2×2 blocks makes the coarse operator twice as stiff as one discretised on the coarse
/// grid, so its correction is half of what is needed.
const OVERCORRECTION: f32 = 2.0;

/// One half of the chequerboard. All four neighbours of a cell have the other colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Colour {
    /// The cells whose row and column have an even sum.
    Red,
    /// The cells whose row and column have an odd sum.
    Black,
}

impl LaneLevel {
    /// The list of one colour's cells, and its length.
    #[inline(always)]
    pub fn coloured(&self, colour: Colour) -> (Const<u32>, u32) {
        match colour {
            Colour::Red => (self.red, self.n_red as u32),
            Colour::Black => (self.black, self.n_black as u32),
        }
    }

    /// The list of all unmasked cells, and its length.
    #[inline(always)]
    pub fn unknowns(&self) -> (Const<u32>, u32) {
        (self.cells, self.n_cells as u32)
    }

    /// `ae x_E + aw x_W + an x_N + as x_S`. Nothing is read behind a closed face, where there may
    /// be no cell.
    #[inline(always)]
    fn inflow(&self, thread: impl Thread, cell: u32) -> f32 {
        let add = |sum: f32, face: Const<f32>, step: i32| {
            let coefficient = face.get(thread, cell);
            if coefficient == 0.0 {
                return sum;
            }
            sum + coefficient * self.x.get(thread, cell.wrapping_add_signed(step))
        };
        let along_x = add(add(0.0, self.ae, 1), self.aw, -1);
        add(add(along_x, self.an, self.nx), self.as_, -self.nx)
    }

    /// `x = (b + inflow) / ap`
    #[inline(always)]
    pub(super) fn relax(&self, thread: impl Thread, cell: u32) {
        let total = self.b.get(thread, cell) + self.inflow(thread, cell);
        self.x.set(thread, cell, total / self.ap.get(thread, cell));
    }

    /// `r = b − (ap x − inflow)`
    #[inline(always)]
    pub(super) fn store_residual(&self, thread: impl Thread, cell: u32) {
        let outflow = self.ap.get(thread, cell) * self.x.get(thread, cell);
        let applied = outflow - self.inflow(thread, cell);
        self.r.set(thread, cell, self.b.get(thread, cell) - applied);
    }

    /// `Σ r` over the children of the cell at `place` in the coarser level's `cells`.
    #[inline(always)]
    pub(super) fn children_residual(&self, thread: impl Thread, place: u32) -> f32 {
        let mut sum = 0.0;
        for child in self.children_ptr.get(thread, place)..self.children_ptr.get(thread, place + 1)
        {
            sum += self.r.get(thread, self.children_idx.get(thread, child));
        }
        sum
    }

    /// `x += 2 x_parent`
    #[inline(always)]
    pub(super) fn correct(&self, thread: impl Thread, cell: u32, coarse: &Self) {
        let correction = coarse.x.get(thread, self.coarse_of.get(thread, cell));
        self.x.set(thread, cell, self.x.get(thread, cell) + OVERCORRECTION * correction);
    }
}
