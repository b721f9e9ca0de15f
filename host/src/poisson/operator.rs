//! Equations given as the coefficients of their matrix.

use super::Direction;
use super::grid::{LaneCount, Shape};
use crate::array::{Order, Staged};
use crate::{Device, Error, Float, Input, Result};
use lanegrid_kernels::grid::{AXES, FACES};
use lanegrid_kernels::multigrid::finest::UserOperator;
use lanegrid_kernels::multigrid::transfer::UserArray;
use lanegrid_kernels::simt::{Const, Plain};
use std::ops::Range;

/// The faces' names, in the order of [`Operator::seven_point`].
pub(super) const FACE_NAMES: [&str; FACES] = ["ae", "aw", "an", "as", "at", "ab"];

/// The left-hand sides of a batch: `ap x − ae xE − aw xW − an xN − as xS` in every cell, where
/// east is the next column and north the next row. A volume adds `− at xT − ab xB`, where top is
/// the next plane.
///
/// Each array has the shape of a lane if all lanes share it, and otherwise a lane axis before
/// that. If they share every array, the operator is set up and stored once.
///
/// Faces are symmetric, not negative, and zero on the grid's edge. What `ap` has beyond the sum of
/// its faces is the cell's *sink*: its conductance to a fixed value of zero.
#[derive(Clone, Debug)]
pub struct Operator<'a, T: Float> {
    faces: Vec<Input<'a, T>>,
    centre: Input<'a, T>,
    mask: Option<Input<'a, bool>>,
    periodic: [bool; AXES],
    epsilon: f64,
}

impl<'a, T: Float> Operator<'a, T> {
    /// The operator on `[ny][nx]` lanes with faces `[ae, aw, an, as]` and diagonal `ap`.
    pub fn five_point(faces: [impl Into<Input<'a, T>>; 4], ap: impl Into<Input<'a, T>>) -> Self {
        Self::new(faces.map(Into::into).into(), ap.into())
    }

    /// The operator on `[nz][ny][nx]` lanes with faces `[ae, aw, an, as, at, ab]` and diagonal `ap`.
    pub fn seven_point(faces: [impl Into<Input<'a, T>>; 6], ap: impl Into<Input<'a, T>>) -> Self {
        Self::new(faces.map(Into::into).into(), ap.into())
    }

    fn new(faces: Vec<Input<'a, T>>, centre: Input<'a, T>) -> Self {
        Self { faces, centre, mask: None, periodic: [false; AXES], epsilon: T::EPSILON }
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

    /// Joins the two ends of an axis: the faces there lead to the cells at the other end.
    #[must_use]
    pub fn periodic(mut self, direction: Direction) -> Self {
        self.periodic[direction as usize] = true;
        self
    }

    /// The epsilon of the type that the coefficients were computed in, if that is coarser than
    /// `T`. A sink within `4 epsilon ap` of zero is taken as rounding, and is zero.
    #[must_use]
    pub fn rounding(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    fn rank(&self) -> usize {
        self.faces.len() / 2
    }

    pub(super) fn has_mask(&self) -> bool {
        self.mask.is_some()
    }

    pub(super) fn is_on_host(&self) -> bool {
        self.faces.iter().chain([&self.centre]).all(Input::is_on_host)
            && self.mask.iter().all(Input::is_on_host)
    }

    /// The shape of a lane, and the number of distinct operators.
    pub(super) fn check(&self, mut lanes: LaneCount) -> Result<(Shape, usize)> {
        if !(0.0..0.01).contains(&self.epsilon) {
            let found = format!("{:e}", self.epsilon);
            return Err(Error::argument("the rounding", found, "0 or more, and below 0.01"));
        }
        let (found, rank) = (self.centre.shape(), self.rank());
        if !(rank..=rank + 1).contains(&found.len()) || found.contains(&0) {
            let axes = if rank == AXES { "nz, ny, nx" } else { "ny, nx" };
            let expected = format!("[{axes}] or [lanes, {axes}], with no empty axis");
            return Err(Error::Shape { array: "ap", expected, found: found.into() });
        }
        let axes = &found[found.len() - rank..];
        let faces = FACE_NAMES.into_iter().zip(self.faces.iter().map(Input::shape));
        let mask = self.mask.iter().map(|mask| ("mask", mask.shape()));
        let mut operators = 1;
        for (name, shape) in [("ap", found)].into_iter().chain(faces).chain(mask) {
            operators = operators.max(lanes.admit(name, shape, axes)?);
        }
        Ok((Shape::new("ap", axes, self.periodic)?, operators))
    }

    /// Some lanes of a checked operator on the host.
    pub(super) fn lanes(&self, lanes: Range<usize>) -> Self {
        let (rank, lanes) = (self.rank(), || lanes.clone());
        Self {
            faces: self.faces.iter().map(|face| face.lanes(rank, lanes())).collect(),
            centre: self.centre.lanes(rank, lanes()),
            mask: self.mask.as_ref().map(|mask| mask.lanes(rank, lanes())),
            ..*self
        }
    }

    /// Calls `consume` with the coefficients on `device`.
    pub(super) fn staged<R>(
        &self,
        device: &Device,
        shape: Shape,
        consume: impl FnOnce(UserOperator<T>) -> Result<R>,
    ) -> Result<R> {
        let faces = self.faces.iter().zip(FACE_NAMES);
        let faces: Vec<_> =
            faces.map(|(face, name)| face.stage(device, name, Order::C)).collect::<Result<_>>()?;
        let centre = self.centre.stage(device, "ap", Order::C)?;
        let mask =
            self.mask.as_ref().map(|mask| mask.stage(device, "mask", Order::C)).transpose()?;
        consume(UserOperator {
            faces: std::array::from_fn(|face| user_array(shape, faces.get(face))),
            centre: user_array(shape, Some(&centre)),
            mask: user_array(shape, mask.as_ref()),
            epsilon: self.epsilon,
        })
    }
}

/// The kernels' view of an array; null if it is absent.
pub(super) fn user_array<T: Plain>(shape: Shape, array: Option<&Staged<'_, T>>) -> UserArray<T> {
    UserArray {
        values: array.map_or(Const::NULL, Staged::input),
        stride: array.map_or(0, |array| array.stride(shape.cells())),
    }
}
