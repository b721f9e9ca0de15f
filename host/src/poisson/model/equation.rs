//! A medium with its boundaries.

use super::Medium;
use crate::poisson::grid::{LaneCount, Shape};
use crate::poisson::{Direction, Side};
use crate::{Error, Field, Result};
use lanegrid_kernels::grid::{AXES, FACES};
use std::ops::Range;

/// What holds on one side of the grid, half a cell beyond the last centres.
///
/// Each [`Field`] is a constant, or has a value for each cell along the side: it has the lane's
/// shape without the axis that crosses the side, and may have a lane axis before that.
#[derive(Clone, Debug)]
pub struct Boundary<'a> {
    pub(super) values: Field<'a>,
    pub(super) transfer: Field<'a>,
    pub(super) is_inflow: bool,
}

impl<'a> Boundary<'a> {
    /// Dirichlet: `u` is given.
    pub fn value(u: impl Into<Field<'a>>) -> Self {
        Self::robin(f64::INFINITY, u)
    }

    /// Neumann: the flow into the grid through a unit of area is given. Every side starts with 0.
    pub fn inflow(flux: impl Into<Field<'a>>) -> Self {
        Self { values: flux.into(), transfer: 0.0.into(), is_inflow: true }
    }

    /// Robin: the flow into the grid through a unit of area is `transfer · (ambient − u)`.
    ///
    /// A `transfer` of 0 closes a face and an infinite one holds it at `ambient`, so one side can
    /// be part wall and part opening.
    pub fn robin(transfer: impl Into<Field<'a>>, ambient: impl Into<Field<'a>>) -> Self {
        Self { values: ambient.into(), transfer: transfer.into(), is_inflow: false }
    }
}

/// The left-hand side and the boundaries of `σu − ∇·(k∇u) = f`, for a batch of lanes.
///
/// At first `σ` is 0, and nothing flows through the sides or into solid cells.
#[derive(Clone, Debug)]
#[must_use]
pub struct Equation<'a> {
    pub(super) medium: Medium<'a>,
    pub(super) reaction: Field<'a>,
    pub(super) sides: [Option<Boundary<'a>>; FACES],
    /// Which cells are fixed, and at what.
    pub(super) fixed: Option<[Field<'a>; 2]>,
    pub(super) solid: Option<Field<'a>>,
    periodic: [bool; AXES],
}

/// Where a field's values lie.
#[derive(Clone, Copy)]
pub(super) enum Support {
    Cells,
    /// The faces across this axis.
    Faces(usize),
    /// The cells at an end of this axis.
    Side(usize),
}

impl Support {
    pub fn axes(self, shape: Shape) -> Vec<usize> {
        match self {
            Self::Cells => shape.axes(),
            Self::Faces(axis) => shape.face_axes(axis),
            Self::Side(axis) => shape.side_axes(axis),
        }
    }
}

/// Which field of an [`Equation`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Conductivity,
    Directed(usize),
    Mask,
    Reaction,
    FixedCells,
    Transfer(usize),
    SideValues(usize),
    FixedValues,
    SolidValues,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::Conductivity => "k",
            Self::Directed(axis) => ["kx", "ky", "kz"][axis],
            Self::Mask => "mask",
            Self::Reaction => "sigma",
            Self::FixedCells => "the mask of fixed cells",
            Self::Transfer(_) => "a side's transfer coefficient",
            Self::SideValues(face) => [
                "the east side",
                "the west side",
                "the north side",
                "the south side",
                "the top side",
                "the bottom side",
            ][face],
            Self::FixedValues => "the value of fixed cells",
            Self::SolidValues => "the value of solid cells",
        }
    }

    /// Whether it changes the left-hand side.
    fn is_coefficient(self) -> bool {
        !matches!(self, Self::SideValues(_) | Self::FixedValues | Self::SolidValues)
    }
}

/// What [`Equation::check`] found.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub shape: Shape,
    /// The lanes that its arrays hold.
    pub lanes: usize,
    /// 1 if they share their left-hand side, and otherwise `lanes`.
    pub operators: usize,
}

impl<'a> Equation<'a> {
    /// Steady diffusion in a closed box of `medium`.
    pub fn new(medium: Medium<'a>) -> Self {
        let (sides, fixed, solid, periodic) = Default::default();
        Self { medium, reaction: 0.0.into(), sides, fixed, solid, periodic }
    }

    /// Sets `σ`: a rate of decay, or a heat capacity over a time step.
    pub fn reaction(self, sigma: impl Into<Field<'a>>) -> Self {
        Self { reaction: sigma.into(), ..self }
    }

    /// Sets the condition on one side.
    pub fn side(mut self, side: Side, boundary: Boundary<'a>) -> Self {
        self.sides[side as usize] = Some(boundary);
        self
    }

    /// Sets the same condition on every side.
    pub fn all_sides(mut self, boundary: Boundary<'a>) -> Self {
        let faces = 2 * self.medium.axes.len().min(AXES);
        self.sides[..faces].fill(Some(boundary));
        self.periodic = [false; AXES];
        self
    }

    /// Joins the two sides at the ends of an axis, in place of their conditions so far.
    pub fn periodic(mut self, direction: Direction) -> Self {
        direction.sides().into_iter().for_each(|side| self.sides[side as usize] = None);
        self.periodic[direction as usize] = true;
        self
    }

    /// Holds the centres of the `cells` that are `true` at `values`. They conduct as other cells do.
    pub fn fixed(self, cells: impl Into<Field<'a>>, values: impl Into<Field<'a>>) -> Self {
        Self { fixed: Some([cells.into(), values.into()]), ..self }
    }

    /// Holds the faces of solid cells at those cells' `values`.
    pub fn solid_value(self, values: impl Into<Field<'a>>) -> Self {
        Self { solid: Some(values.into()), ..self }
    }

    /// Every field that has been given.
    pub(super) fn parts(&mut self) -> Vec<(Part, Support, &mut Field<'a>)> {
        let mut parts = vec![
            (Part::Conductivity, Support::Cells, &mut self.medium.k),
            (Part::Mask, Support::Cells, &mut self.medium.mask),
            (Part::Reaction, Support::Cells, &mut self.reaction),
        ];
        for (axis, directed) in self.medium.directed.iter_mut().enumerate() {
            let Some(directed) = directed else { continue };
            let support = if directed.on_faces { Support::Faces(axis) } else { Support::Cells };
            parts.push((Part::Directed(axis), support, &mut directed.k));
        }
        for (face, side) in self.sides.iter_mut().enumerate() {
            let Some(Boundary { values, transfer, .. }) = side else { continue };
            parts.push((Part::SideValues(face), Support::Side(face / 2), values));
            parts.push((Part::Transfer(face), Support::Side(face / 2), transfer));
        }
        if let Some([cells, values]) = &mut self.fixed {
            parts.push((Part::FixedCells, Support::Cells, cells));
            parts.push((Part::FixedValues, Support::Cells, values));
        }
        parts.extend(self.solid.as_mut().map(|values| (Part::SolidValues, Support::Cells, values)));
        parts
    }

    /// Checks every shape.
    pub(super) fn check(&self, mut lanes: LaneCount) -> Result<Extent> {
        let shape = Shape::new("the medium", &self.medium.axes, self.periodic)?;
        let mut extent = Extent { shape, lanes: 1, operators: 1 };
        for (part, support, field) in self.clone().parts() {
            if let Part::SideValues(face) = part
                && self.periodic[face / 2]
            {
                return Err(Error::argument(
                    part.name(),
                    "given a condition",
                    "none, since it is periodic",
                ));
            }
            if let (Part::Directed(axis), _) | (_, Support::Side(axis)) = (part, support) {
                shape.expect_axis(part.name(), axis)?;
            }
            let Some(found) = field.shape() else { continue };
            let held = lanes.admit(part.name(), found, &support.axes(shape))?;
            extent.lanes = extent.lanes.max(held);
            extent.operators = extent.operators.max(if part.is_coefficient() { held } else { 1 });
        }
        Ok(extent)
    }

    pub(in crate::poisson) fn is_on_host(&self) -> bool {
        self.clone().parts().iter().all(|(.., field)| field.is_on_host())
    }

    /// Some lanes of a checked equation on the host.
    pub(in crate::poisson) fn lanes(&self, shape: Shape, lanes: Range<usize>) -> Self {
        let mut sliced = self.clone();
        for (_, support, field) in sliced.parts() {
            *field = field.lanes(support.axes(shape).len(), lanes.clone());
        }
        sliced
    }

    /// Bit `f` is set if the flow through side `f` is given.
    pub(super) fn inflow_sides(&self) -> usize {
        let is_inflow = |face: &usize| self.sides[*face].as_ref().is_none_or(|side| side.is_inflow);
        (0..FACES).filter(is_inflow).map(|face| 1 << face).sum()
    }
}
