//! The user's description of the equations, and the shapes that its arrays may have.

use crate::{Error, Float, Input, Result};

/// The faces' names, in the order of [`Operator::five_point`].
pub(super) const FACE_NAMES: [&str; 4] = ["ae", "aw", "an", "as"];

/// The left-hand sides of a batch: `ap x − ae xE − aw xW − an xN − as xS` in every cell, where
/// east is the next column and north the next row.
///
/// Each array is `[lanes][ny][nx]`, or `[ny][nx]` if all lanes share it. If they share every
/// array, the operator is set up and stored once.
///
/// Faces are symmetric, not negative, and zero on the grid's edge. What `ap` has beyond the sum of
/// its faces is the cell's *sink*: its conductance to a fixed value of zero.
#[derive(Clone, Debug)]
pub struct Operator<'a, T: Float> {
    pub(super) faces: [Input<'a, T>; 4],
    pub(super) centre: Input<'a, T>,
    pub(super) mask: Option<Input<'a, bool>>,
    pub(super) epsilon: f64,
}

impl<'a, T: Float> Operator<'a, T> {
    /// The operator with faces `[ae, aw, an, as]` and diagonal `ap`.
    pub fn five_point(faces: [impl Into<Input<'a, T>>; 4], ap: impl Into<Input<'a, T>>) -> Self {
        Self { faces: faces.map(Into::into), centre: ap.into(), mask: None, epsilon: T::EPSILON }
    }

    /// Keeps only the cells that are `true` as unknowns. The others' equations are ignored, their
    /// `x` is 0, and nothing flows through their faces.
    ///
    /// The mask may lie over a whole operator: a face that both its cells have is then closed, and
    /// taken off `ap` too. To hold a masked cell's face at a value, give it to `ap` alone.
    #[must_use]
    pub fn mask(self, mask: impl Into<Input<'a, bool>>) -> Self {
        Self { mask: Some(mask.into()), ..self }
    }

    /// The epsilon of the type that the coefficients were computed in, if that is coarser than
    /// `T`. A sink within `4 epsilon ap` of zero is taken as rounding, and is zero.
    #[must_use]
    pub fn rounding(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// The grid, and the number of distinct operators.
    pub(super) fn shape(&self) -> Result<(Grid, usize)> {
        let grid = Grid::of("ap", self.centre.shape())?;
        let faces = FACE_NAMES.into_iter().zip(self.faces.iter().map(Input::shape));
        let mask = self.mask.iter().map(|mask| ("mask", mask.shape()));
        let mut operators = 1;
        for (name, shape) in [("ap", self.centre.shape())].into_iter().chain(faces).chain(mask) {
            let lanes = grid.lanes_of(name, shape, (operators > 1).then_some(operators))?;
            operators = operators.max(lanes);
        }
        Ok((grid, operators))
    }
}

/// The shape of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Grid {
    pub ny: usize,
    pub nx: usize,
}

impl Grid {
    fn of(array: &'static str, shape: &[usize]) -> Result<Self> {
        match *shape {
            [ny, nx] | [_, ny, nx] if !shape.contains(&0) => Ok(Self { ny, nx }),
            _ => Err(Error::Shape {
                array,
                expected: "[ny, nx] or [lanes, ny, nx], with no empty axis".to_owned(),
                found: shape.into(),
            }),
        }
    }

    /// The lanes that an array holds: 1 if it is shared, and otherwise `batch` if that is known.
    pub fn lanes_of(
        self,
        array: &'static str,
        shape: &[usize],
        batch: Option<usize>,
    ) -> Result<usize> {
        let Self { ny, nx } = self;
        match shape.strip_suffix(&[ny, nx]) {
            Some([] | [1]) => Ok(1),
            Some(&[lanes]) if batch.map_or(lanes > 0, |batch| batch == lanes) => Ok(lanes),
            _ => {
                let lanes = batch.map_or("lanes".to_owned(), |lanes| lanes.to_string());
                let expected = format!("[{ny}, {nx}] or [{lanes}, {ny}, {nx}]");
                Err(Error::Shape { array, expected, found: shape.into() })
            }
        }
    }

    /// Elements from one lane to the next in an array of `len`: 0 if it is shared.
    pub fn stride(self, len: usize) -> usize {
        if len == self.ny * self.nx { 0 } else { self.ny * self.nx }
    }
}
