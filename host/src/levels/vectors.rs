//! Copies of a level's vectors between the host and the device.

use super::Level;
use crate::buffer::host_vec;
use crate::{Error, Result};
use ndarray::{Array2, AsArray, Ix2};

/// One of the three arrays that a [`Level`] holds for each lane. Masked cells are always 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vector {
    /// The right-hand side.
    B,
    /// The iterate.
    X,
    /// The residual.
    R,
}

impl Vector {
    fn name(self) -> &'static str {
        match self {
            Self::B => "b",
            Self::X => "x",
            Self::R => "r",
        }
    }
}

impl Level {
    /// Overwrites a vector with one array for each lane: pass `&arrays`, or `batch.outer_iter()`
    /// for an array `[lanes][ny][nx]`. What masked cells hold is ignored.
    ///
    /// # Errors
    /// [`Error::Shape`] if an array does not match its lane; [`Error::Argument`] if there are too
    /// few or too many, or an unknown's value is not finite. The vector then stays as it was.
    pub fn upload<'a>(
        &mut self,
        vector: Vector,
        lanes: impl IntoIterator<Item: AsArray<'a, f32, Ix2>>,
    ) -> Result<()> {
        let name = vector.name();
        let miscounted = |found| {
            let expected = format!("one for each of {} lanes", self.lanes());
            Error::argument(name, format!("{found} arrays"), expected)
        };
        let mut arrays = lanes.into_iter();
        let mut values = host_vec(self.operator.rows.len())?;
        for (lane, (grid, _)) in self.operator.lanes().enumerate() {
            let array = arrays.next().ok_or_else(|| miscounted(lane.to_string()))?.into();
            grid.check_shape(name, lane, array.shape())?;
            for (cell, &value) in array.iter().enumerate() {
                let value = if grid.is_unknown(cell) { value } else { 0.0 };
                if !value.is_finite() {
                    let found = format!("{value} in lane {lane}, cell {:?}", grid.position(cell));
                    return Err(Error::argument(name, found, "finite values"));
                }
                values.push(value);
            }
        }
        if arrays.next().is_some() {
            return Err(miscounted(format!("more than {}", self.lanes())));
        }
        self.storage.vector_mut(vector).write(0, &values)
    }

    /// A vector's array for each lane, once all earlier steps are done.
    ///
    /// Steps are plain `f32` arithmetic: a cycle that diverges overflows in the end, and that
    /// lane alone then holds infinities or NaNs.
    pub fn download(&self, vector: Vector) -> Result<Vec<Array2<f32>>> {
        let values = self.storage.vector(vector).to_vec()?;
        let mut arrays = host_vec(self.lanes())?;
        for (grid, cells) in self.operator.lanes() {
            let mut lane = host_vec(cells.len())?;
            lane.extend_from_slice(&values[cells]);
            arrays.push(Array2::from_shape_vec(grid.shape(), lane).expect("one value a cell"));
        }
        Ok(arrays)
    }
}
