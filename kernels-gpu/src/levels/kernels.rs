//! The six kernels: which cells each visits, and in what order.

use super::{Colour, Lanes, Spread};
use crate::simt::{Block, Kernel, Launch};

/// Gauss–Seidel on the cells of one colour.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HalfSweep<L> {
    /// The level.
    pub lanes: L,
    /// Over the cells of `colour`.
    pub spread: Spread,
    /// The cells to relax.
    pub colour: Colour,
}

impl<L: Lanes> Kernel for HalfSweep<L> {
    fn launch(&self) -> Launch {
        self.spread.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let level = self.lanes.level(block, self.spread.lane(block));
        let cells = level.coloured(self.colour);
        self.spread.each_cell(block, cells, |thread, _, cell| level.relax(thread, cell));
    }
}

/// `r = b − A x`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Residual<L> {
    /// The level.
    pub lanes: L,
    /// Over its unknowns.
    pub spread: Spread,
}

impl<L: Lanes> Kernel for Residual<L> {
    fn launch(&self) -> Launch {
        self.spread.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let level = self.lanes.level(block, self.spread.lane(block));
        self.spread.each_cell(block, level.unknowns(), |thread, _, cell| {
            level.store_residual(thread, cell);
        });
    }
}

/// `b_coarse = R r_fine`, where `R` sums each cell's children.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Restrict<L> {
    /// The level that is read.
    pub fine: L,
    /// The level that is written.
    pub coarse: L,
    /// Over the unknowns of `coarse`.
    pub spread: Spread,
}

impl<L: Lanes> Kernel for Restrict<L> {
    fn launch(&self) -> Launch {
        self.spread.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let lane = self.spread.lane(block);
        let (fine, coarse) = (self.fine.level(block, lane), self.coarse.level(block, lane));
        self.spread.each_cell(block, coarse.unknowns(), |thread, place, cell| {
            coarse.b.set(thread, cell, fine.children_residual(thread, place));
        });
    }
}

/// `x_fine += 2 P x_coarse`, where `P` copies each cell to its children.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Prolong<L> {
    /// The level that is written.
    pub fine: L,
    /// The level that is read.
    pub coarse: L,
    /// Over the unknowns of `fine`.
    pub spread: Spread,
}

impl<L: Lanes> Kernel for Prolong<L> {
    fn launch(&self) -> Launch {
        self.spread.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let lane = self.spread.lane(block);
        let (fine, coarse) = (self.fine.level(block, lane), self.coarse.level(block, lane));
        self.spread.each_cell(block, fine.unknowns(), |thread, _, cell| {
            fine.correct(thread, cell, &coarse);
        });
    }
}

/// `x = 0`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Zero<L> {
    /// The level.
    pub lanes: L,
    /// Over its unknowns.
    pub spread: Spread,
}

impl<L: Lanes> Kernel for Zero<L> {
    fn launch(&self) -> Launch {
        self.spread.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let level = self.lanes.level(block, self.spread.lane(block));
        let cells = level.unknowns();
        self.spread.each_cell(block, cells, |thread, _, cell| level.x.set(thread, cell, 0.0));
    }
}

/// Symmetric Gauss–Seidel from `x = 0`, with one thread for each lane.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Coarsest<L> {
    /// The level.
    pub lanes: L,
    /// The number of lanes.
    pub count: u32,
    /// How often to relax red, black, black and red.
    pub sweeps: u32,
}

impl<L: Lanes> Kernel for Coarsest<L> {
    fn launch(&self) -> Launch {
        Launch::items(self.count as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.count as usize, |thread, lane| {
            let level = self.lanes.level(thread, lane as u32);
            let (cells, length) = level.unknowns();
            for place in 0..length {
                level.x.set(thread, cells.get(thread, place), 0.0);
            }
            let half_sweep = |colour| {
                let (cells, length) = level.coloured(colour);
                for place in 0..length {
                    level.relax(thread, cells.get(thread, place));
                }
            };
            for _ in 0..self.sweeps {
                half_sweep(Colour::Red);
                half_sweep(Colour::Black);
                half_sweep(Colour::Black);
                half_sweep(Colour::Red);
            }
        });
    }
}
