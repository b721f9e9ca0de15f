//! Changing a model in place.

use super::equation::{Extent, Part, Support};
use super::{Equation, Model, Network};
use crate::poisson::Side;
use crate::poisson::grid::{LaneCount, lane_range};
use crate::{Error, Field, Result};
use std::ops::RangeBounds;

impl Model {
    /// Gives some lanes, or with `..` all, a new equation on the same grid. Each of its arrays
    /// holds those lanes, or one for all of them.
    ///
    /// The solver is set up anew by the next solve, once for any number of updates. New boundary
    /// values alone need no set-up: see [`set_side`](Self::set_side).
    ///
    /// # Errors
    /// As for [`SolverBuilder::build`](crate::poisson::SolverBuilder::build); the model then keeps
    /// its old equation. All lanes have the same cell sizes, and a given inflow on the same sides.
    pub fn update(
        &mut self,
        lanes: impl RangeBounds<usize>,
        equation: &Equation<'_>,
    ) -> Result<()> {
        let network = &mut self.network;
        let lanes = lane_range(lanes, network.lanes)?;
        let Extent { shape, operators, .. } = equation.check(LaneCount(Some(lanes.len())))?;
        if shape != network.shape {
            return Err(Error::argument("the new equation's grid", shape, network.shape));
        }
        let is_whole = lanes.len() == network.lanes;
        let is_alike = equation.medium.widths(shape)? == network.widths
            && equation.inflow_sides() == network.inflow_sides;
        if !is_alike && !is_whole {
            let expected = "the other lanes' cell sizes, and a given inflow on the same sides";
            return Err(Error::argument("the new equation", "of another kind", expected));
        }

        self.stale = true;
        if !is_alike {
            let extent = Extent { shape, operators, lanes: network.lanes };
            *network = Network::new(network.device(), equation, extent)?;
            return Ok(());
        }
        if network.operators < network.lanes && (operators > 1 || !is_whole) {
            network.unshare()?;
        }
        // SAFETY: checked above, and only lanes that go on sharing an operator still do.
        unsafe { network.assign(lanes, equation) }
    }

    /// Gives one side of some lanes, or with `..` of all, new values: those of `u`, of the inflow,
    /// or of the ambient `u`, as its [`Boundary`](super::Boundary) has it.
    ///
    /// # Errors
    /// [`Error::Shape`], or [`Error::Argument`] for a side that is periodic or absent.
    pub fn set_side<'v>(
        &mut self,
        lanes: impl RangeBounds<usize>,
        side: Side,
        values: impl Into<Field<'v>>,
    ) -> Result<()> {
        let (part, axis) = (Part::SideValues(side as usize), side as usize / 2);
        self.network.shape.expect_axis(part.name(), axis)?;
        let is_periodic = self.network.shape.grid.periodic >> axis & 1 != 0;
        let lack = is_periodic.then_some("none, since it is periodic");
        self.set(lanes, part, Support::Side(axis), &values.into(), lack)
    }

    /// Gives the fixed cells of some lanes, or with `..` of all, new values.
    ///
    /// # Errors
    /// [`Error::Shape`], or [`Error::Argument`] without [`Equation::fixed`].
    pub fn set_fixed<'v>(
        &mut self,
        lanes: impl RangeBounds<usize>,
        values: impl Into<Field<'v>>,
    ) -> Result<()> {
        let lack = (!self.network.holds[0]).then_some("none, since the equation fixes no cell");
        self.set(lanes, Part::FixedValues, Support::Cells, &values.into(), lack)
    }

    /// Gives the solid cells of some lanes, or with `..` of all, new values.
    ///
    /// # Errors
    /// [`Error::Shape`], or [`Error::Argument`] without [`Equation::solid_value`].
    pub fn set_solid_value<'v>(
        &mut self,
        lanes: impl RangeBounds<usize>,
        values: impl Into<Field<'v>>,
    ) -> Result<()> {
        let lack =
            (!self.network.holds[1]).then_some("none, since the equation closes their faces");
        self.set(lanes, Part::SolidValues, Support::Cells, &values.into(), lack)
    }

    /// `lack` is why the values would have no effect, if so.
    fn set(
        &mut self,
        lanes: impl RangeBounds<usize>,
        part: Part,
        support: Support,
        values: &Field<'_>,
        lack: Option<&str>,
    ) -> Result<()> {
        if let Some(expected) = lack {
            return Err(Error::argument(part.name(), "given values", expected));
        }
        let (lanes, axes) =
            (lane_range(lanes, self.network.lanes)?, support.axes(self.network.shape));
        let values = self.stage(part.name(), values, &axes, &mut LaneCount(Some(lanes.len())))?;
        // SAFETY: the range and the array were just checked.
        unsafe { self.network.set(lanes, part, &values) }
    }
}
