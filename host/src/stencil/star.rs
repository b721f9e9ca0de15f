//! The forward star: checking the call, and choosing how to walk it.

use super::{extents, require_shape};
use crate::array::Order;
use crate::{Device, Error, Float, Input, Output, Result};
use lanegrid_kernels::stencil::star::{self, PerCell, PerRow, PerTile};

/// A way to walk the range of a [`Star`]. All give the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    /// The fastest for the device: rows on the CPU, and on the GPU tiles that suit the shape.
    #[default]
    Auto,
    /// Tiles of this shape along `i`, `j` and `k`. They need not divide the range.
    Tiles([usize; 3]),
    /// The two outer loops collapsed: one thread walks each row that is contiguous in memory.
    CollapseTwo,
    /// All three loops collapsed: one thread for each cell.
    CollapseAll,
}

/// The seven-term forward stencil, from `[a+2][b+2][c+2]` to `[a][b][c]`:
///
/// ```text
/// A(i,j,k) = ( B(i+2,j,k) + B(i+1,j,k) + B(i,j+2,k) + B(i,j+1,k)
///            + B(i,j,k+2) + B(i,j,k+1) + B(i,j,k) ) / 4
/// ```
///
/// The terms are added from the left, in C and in Fortran order alike. Neither is transposed.
///
/// ```
/// use lanegrid::ndarray::Array3;
/// use lanegrid::{Device, stencil::Star};
///
/// let (b, mut a) = (Array3::<f64>::ones((6, 5, 4)), Array3::zeros((4, 3, 2)));
/// Star::new().run(&Device::auto(), &b, &mut a)?;
/// assert!(a.iter().all(|&value| value == 1.75));
/// # Ok::<(), lanegrid::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Star {
    schedule: Schedule,
}

impl Star {
    /// The stencil with [`Schedule::Auto`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how the range is walked.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule }
    }

    /// The shape of the output for an input of `shape`. An axis of 2 or less leaves nothing.
    pub fn output_shape(shape: &[usize]) -> Vec<usize> {
        shape.iter().map(|axis| axis.saturating_sub(2)).collect()
    }

    /// Applies the stencil to `b`. A device array `a` must have `b`'s memory order.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::Argument`] for a tile with no cells or for the memory order,
    /// [`Error::WrongDevice`], [`Error::TooLarge`] or [`Error::OutOfMemory`].
    pub fn run<'b, 'a, T: Float>(
        self,
        device: &Device,
        b: impl Into<Input<'b, T>>,
        a: impl Into<Output<'a, T>>,
    ) -> Result<()> {
        let (b, a) = (b.into(), a.into());
        let range = extents::<3>("b", b.shape())?.map(|extent| extent.saturating_sub(2));
        require_shape("a", a.shape(), &range)?;
        if let Schedule::Tiles(tile) = self.schedule
            && tile.contains(&0)
        {
            let expected = "at least one cell along each axis";
            return Err(Error::argument("the tile", format!("{tile:?}"), expected));
        }

        let order = b.order();
        let in_memory = |[i, j, k]: [u32; 3]| if order == Order::C { [i, j, k] } else { [k, j, i] };
        let (extents, b) = (in_memory(range), b.stage(device, "b", order)?);
        a.fill_with(device, "a", order, |a| {
            let star =
                star::Star { extents, reversed: (order == Order::Fortran).into(), b: b.input(), a };
            let clamp = |cells: usize| cells.try_into().unwrap_or(u32::MAX);
            if extents.contains(&0) {
                return Ok(());
            }
            let tiled = match self.schedule {
                Schedule::Auto if !device.favours_rows() => {
                    PerTile::new(star, PerTile::<T>::usual_tile(extents))
                }
                Schedule::Tiles(tile) => Some(
                    PerTile::new(star, in_memory(tile.map(clamp)))
                        .ok_or_else(|| plane_too_large(extents))?,
                ),
                _ => None,
            };
            let by_rows = self.schedule == Schedule::CollapseTwo
                || (self.schedule == Schedule::Auto && device.favours_rows());
            // SAFETY: both shapes were checked, and `a` is borrowed exclusively.
            unsafe {
                match tiled {
                    Some(tiled) => device.run(tiled),
                    None if by_rows => device.run(PerRow(star)),
                    None => device.run(PerCell(star)),
                }
            }
        })
    }
}

fn plane_too_large([_, middle, fast]: [u32; 3]) -> Error {
    let found = u128::from(middle + 2) * u128::from(fast + 2);
    Error::TooLarge {
        what: "cells in a plane, for tiles",
        found,
        limit: star::MOST_PLANE_CELLS as u64,
    }
}
