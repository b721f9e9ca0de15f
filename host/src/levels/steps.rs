//! The launches.
//!
//! Each is in bounds because `Storage` derives the index lists from the masks, and a `Row` has a
//! non-zero face only towards another unknown of its grid. No other host thread can interfere,
//! because the level that a step writes is borrowed exclusively.

use super::operator::Form;
use super::storage::Spreads;
use super::{Colour, Level};
use crate::{Error, Result};
use lanegrid_kernels::levels::{
    Coarsest, HalfSweep, LaneTable, Prolong, Residual, Restrict, SharedMask, Zero,
};

/// Runs the kernel for `$level`'s form, with the arguments before the `;` in that form too.
macro_rules! run {
    ($level:expr, $kernel:ident { $($role:ident: $lanes:expr),+; $($rest:tt)+ }) => {
        match $level.operator.form {
            Form::SharedMask => $level
                .device()
                .run($kernel { $($role: SharedMask::from(&$lanes.storage),)+ $($rest)+ }),
            Form::OwnMasks => $level
                .device()
                .run($kernel { $($role: LaneTable::from(&$lanes.storage),)+ $($rest)+ }),
        }
    };
}

impl Level {
    /// `x = 0`
    pub fn zero(&mut self) -> Result<()> {
        let spread = self.storage.spreads.unknowns;
        // SAFETY: in bounds as the module says, and each thread writes a cell of its own.
        unsafe { run!(self, Zero { lanes: self; spread }) }
    }

    /// Half a Gauss–Seidel sweep. On the cells of one colour,
    ///
    /// `x_P = (b + ae x_E + aw x_W + an x_N + as x_S) / ap`
    pub fn half_sweep(&mut self, colour: Colour) -> Result<()> {
        let Spreads { red, black, .. } = self.storage.spreads;
        let spread = if colour == Colour::Red { red } else { black };
        // SAFETY: in bounds as the module says. Each thread writes a cell of its own, and reads
        // `x` only at the other colour, since `Row::checked` lets no face wrap round a row's end.
        unsafe { run!(self, HalfSweep { lanes: self; spread, colour }) }
    }

    /// `r = b − A x`
    pub fn residual(&mut self) -> Result<()> {
        let spread = self.storage.spreads.unknowns;
        // SAFETY: in bounds as the module says; each thread writes its own cell of the unread `r`.
        unsafe { run!(self, Residual { lanes: self; spread }) }
    }

    /// `coarse.b = R r`: each coarse cell gets the sum of its children's residuals.
    ///
    /// # Errors
    /// [`Error::UnrelatedLevels`] unless `coarse` came from this level's [`coarsen`](Self::coarsen).
    pub fn restrict_to(&self, coarse: &mut Self) -> Result<()> {
        self.check_coarse(coarse)?;
        let spread = coarse.storage.spreads.unknowns;
        // SAFETY: `check_coarse` passed, and each thread writes a coarse cell of its own.
        unsafe { run!(self, Restrict { fine: self, coarse: coarse; spread }) }
    }

    /// `x += 2 P coarse.x`: each cell gains twice its parent's value. The factor makes up for
    /// `R A P` being twice as stiff as the operator discretised on the coarse grid.
    ///
    /// # Errors
    /// [`Error::UnrelatedLevels`] unless `coarse` came from this level's [`coarsen`](Self::coarsen).
    pub fn prolong_from(&mut self, coarse: &Self) -> Result<()> {
        self.check_coarse(coarse)?;
        let spread = self.storage.spreads.unknowns;
        // SAFETY: `check_coarse` passed, and each thread updates a fine cell of its own.
        unsafe { run!(self, Prolong { fine: self, coarse: coarse; spread }) }
    }

    /// Sets `x = 0`, then relaxes red, black, black and red, `sweeps` times, in one launch.
    ///
    /// One thread does a whole lane, so this suits levels of a few cells.
    pub fn solve_coarsest(&mut self, sweeps: u32) -> Result<()> {
        let count = self.lanes() as u32;
        // SAFETY: in bounds as the module says, and each thread stays in a lane of its own.
        unsafe { run!(self, Coarsest { lanes: self; count, sweeps }) }
    }

    /// Passes only if `coarse` has this level's device, form and lanes, and the grids that its
    /// transfer lists point into.
    fn check_coarse(&self, coarse: &Self) -> Result<()> {
        if coarse.finer == Some(self.id) { Ok(()) } else { Err(Error::UnrelatedLevels) }
    }
}
