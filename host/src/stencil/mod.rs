//! Constant-coefficient stencils: [`Jacobi`] sweeps in two dimensions and a [`Star`] in three.
//!
//! Both take host or device arrays, in `f32` or `f64`, and give the same bits on every device. With
//! a device array as output a call may return before its work is done; later calls wait for it.

mod jacobi;
mod star;

pub use jacobi::Jacobi;
pub use star::{Schedule, Star};

use crate::{Error, Result};

/// The shape as `N` axes, each short enough to index in 32 bits with room for a tile.
fn extents<const N: usize>(array: &'static str, shape: &[usize]) -> Result<[u32; N]> {
    let limit = 1 << 30;
    let wrong_rank = || Error::Shape { array, expected: format!("{N} axes"), found: shape.into() };
    let axes: [usize; N] = shape.try_into().map_err(|_| wrong_rank())?;
    match axes.iter().find(|&&axis| axis as u64 > limit) {
        Some(&axis) => {
            Err(Error::TooLarge { what: "cells along an axis", found: axis as u128, limit })
        }
        None => Ok(axes.map(|axis| axis as u32)),
    }
}

fn require_shape(array: &'static str, found: &[usize], expected: &[u32]) -> Result<()> {
    if found.iter().map(|&axis| axis as u64).eq(expected.iter().map(|&axis| u64::from(axis))) {
        return Ok(());
    }
    Err(Error::Shape { array, expected: format!("{expected:?}"), found: found.into() })
}
