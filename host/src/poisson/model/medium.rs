//! Cells, and how well they conduct.

use crate::poisson::Direction;
use crate::poisson::grid::Shape;
use crate::{Error, Field, Result};
use lanegrid_kernels::grid::AXES;

/// A grid of cells with their sizes, conductivities and mask.
///
/// Each [`Field`] is a constant, an array in the shape of a lane, or one with a lane axis before
/// that. Between two cells, the two half cells conduct in series: on equal cells that is the
/// harmonic mean. A cell that is masked, or has `k = 0` and no `σ`, is *solid*.
#[derive(Clone, Debug)]
#[must_use]
pub struct Medium<'a> {
    pub(super) axes: Vec<usize>,
    pub(super) k: Field<'a>,
    /// What takes the place of `k` along each axis.
    pub(super) directed: [Option<Directed<'a>>; AXES],
    pub(super) mask: Field<'a>,
    sizes: [Option<Vec<f64>>; AXES],
}

#[derive(Clone, Debug)]
pub(super) struct Directed<'a> {
    pub k: Field<'a>,
    pub on_faces: bool,
}

impl<'a> Medium<'a> {
    /// Unit cells with `k = 1`, in lanes of `[ny, nx]` or `[nz, ny, nx]`.
    pub fn new(shape: impl AsRef<[usize]>) -> Self {
        let (directed, sizes) = Default::default();
        Self { axes: shape.as_ref().into(), k: 1.0.into(), directed, mask: 1.0.into(), sizes }
    }

    /// Sets the conductivity `k` of each cell.
    pub fn conductivity(self, k: impl Into<Field<'a>>) -> Self {
        Self { k: k.into(), ..self }
    }

    /// Gives the cells another conductivity along one direction.
    pub fn conductivity_along(mut self, direction: Direction, k: impl Into<Field<'a>>) -> Self {
        self.directed[direction as usize] = Some(Directed { k: k.into(), on_faces: false });
        self
    }

    /// Sets the conductivity of each face across one direction, the outer ones included: an array
    /// is one longer than the lane along that direction.
    pub fn face_conductivity(mut self, direction: Direction, k: impl Into<Field<'a>>) -> Self {
        self.directed[direction as usize] = Some(Directed { k: k.into(), on_faces: true });
        self
    }

    /// Makes the cells that are `false` or 0 solid. Their other values are ignored.
    pub fn mask(self, mask: impl Into<Field<'a>>) -> Self {
        Self { mask: mask.into(), ..self }
    }

    /// Sets the size of all cells along one direction.
    pub fn cell_size(self, direction: Direction, size: f64) -> Self {
        self.cell_sizes(direction, &[size])
    }

    /// Sets the size of each column, row or plane, for a stretched grid.
    pub fn cell_sizes(mut self, direction: Direction, sizes: &[f64]) -> Self {
        self.sizes[direction as usize] = Some(sizes.into());
        self
    }

    /// The size of each column, row and plane.
    pub(super) fn widths(&self, shape: Shape) -> Result<[Vec<f64>; AXES]> {
        let mut widths = shape.grid.extents.map(|extent| vec![1.0; extent as usize]);
        for (axis, widths) in widths.iter_mut().enumerate() {
            let Some(sizes) = &self.sizes[axis] else { continue };
            shape.expect_axis("the cell size", axis)?;
            match sizes[..] {
                [size] => widths.fill(size),
                _ if sizes.len() == widths.len() => widths.clone_from(sizes),
                _ => {
                    let (expected, found) = (format!("[{}]", widths.len()), vec![sizes.len()]);
                    return Err(Error::Shape { array: "the cell sizes", expected, found });
                }
            }
        }
        // Within this range, no volume and no ratio of an area to a length leaves that of `f64`.
        match widths.iter().flatten().find(|size| !(1e-100..=1e100).contains(*size)) {
            Some(size) => {
                Err(Error::argument("the cell size", format!("{size:?}"), "1e-100 to 1e100"))
            }
            None => Ok(widths),
        }
    }
}
