//! Where to look.

use super::QueryError;
use crate::Result;
use std::ops::RangeInclusive;

/// A rectangle of chunks: where a pattern's lowest corner, or a cluster's centre, may lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    pub(super) x0: i32,
    pub(super) z0: i32,
    pub(super) width: u64,
    pub(super) height: u64,
}

impl Area {
    /// The 3,750,000² chunks inside the world border.
    pub const WORLD: Self =
        Self { x0: -1_875_000, z0: -1_875_000, width: 3_750_000, height: 3_750_000 };

    /// The chunks with `x0 ≤ x < x0 + width` and `z0 ≤ z < z0 + height`.
    ///
    /// # Errors
    /// [`QueryError::EmptyArea`] or [`QueryError::Coordinate`].
    pub fn new(x0: i32, z0: i32, width: u64, height: u64) -> Result<Self> {
        if width == 0 || height == 0 {
            return Err(QueryError::EmptyArea.into());
        }
        let area = Self { x0, z0, width, height };
        area.require_room(0..=0, 0..=0).map(|()| area)
    }

    /// Its columns.
    pub fn x(&self) -> RangeInclusive<i32> {
        self.x0..=self.x0.wrapping_add_unsigned((self.width - 1) as u32)
    }

    /// Its rows.
    pub fn z(&self) -> RangeInclusive<i32> {
        self.z0..=self.z0.wrapping_add_unsigned((self.height - 1) as u32)
    }

    /// Checks that the chunks at these distances from any of its own have coordinates.
    pub(super) fn require_room(
        &self,
        dx: RangeInclusive<i32>,
        dz: RangeInclusive<i32>,
    ) -> Result<()> {
        for (axis, start, length, reach) in
            [('x', self.x0, self.width, dx), ('z', self.z0, self.height, dz)]
        {
            let first = i128::from(start) + i128::from(*reach.start());
            let last = i128::from(start) + i128::from(length) - 1 + i128::from(*reach.end());
            if let Some(reached) =
                [first, last].into_iter().find(|&end| i32::try_from(end).is_err())
            {
                return Err(QueryError::Coordinate { axis, reached }.into());
            }
        }
        Ok(())
    }
}
