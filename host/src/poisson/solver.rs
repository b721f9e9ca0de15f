//! The solver for an [`Operator`].

use super::builder::{Settings, unless_shared};
use super::grid::{LaneCount, lane_range};
use super::multigrid::{Multigrid, footprint};
use super::operator::user_array;
use super::{Operator, Report, Run, SolverBuilder, slices};
use crate::array::Order;
use crate::{Device, Error, Float, Input, Output, Result};
use ndarray::ArrayD;
use std::ops::{Bound, RangeBounds};

/// A batch's operators, set up on a device, with the storage to solve them again and again.
///
/// Each lane stops by itself, and its bits depend neither on the run nor on the other lanes.
/// Solvers are independent, so threads can each use their own, on one device too.
#[derive(Debug)]
pub struct Solver {
    multigrid: Multigrid,
    settings: Settings,
}

impl<T: Float> SolverBuilder<Operator<'_, T>> {
    /// Checks the operator and sets up its levels on `device`, which is idle afterwards.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::Coefficient`], [`Error::Argument`], [`Error::TooLarge`] or
    /// [`Error::OutOfMemory`]. A NaN or infinite coefficient is no error: its lane gets a status.
    pub fn build(self, device: &Device) -> Result<Solver> {
        let Self { problem: operator, settings } = self;
        let (shape, operators) = operator.check(LaneCount::default())?;
        let lanes = settings.check(operators)?;
        device.expect_room(footprint::least(shape, operators, lanes)?)?;
        let mut multigrid = operator.staged(device, shape, |equations| {
            // SAFETY: `check` found one lane or `operators` lanes of `shape` in each array.
            unsafe { Multigrid::new(device, shape, operators, equations, operator.has_mask()) }
        })?;
        multigrid.prepare(lanes)?;
        Ok(Solver { multigrid, settings })
    }

    /// Sets up and solves once. A batch of host arrays that would not fit the device
    /// goes through it in slices, and the copies of one overlap the work on another. Progress is
    /// then that of one slice.
    ///
    /// # Errors
    /// As for [`build`](Self::build) and [`Solver::solve`]. Earlier slices of `x` may have been
    /// written by then.
    pub fn solve_in_slices<'b, 'x, B: Float, X: Float>(
        self,
        device: &Device,
        b: impl Into<Input<'b, B>>,
        x: impl Into<Output<'x, X>>,
        run: Run<'_>,
    ) -> Result<Report> {
        let (Self { problem: operator, settings }, b, x) = (self, b.into(), x.into());
        let (shape, operators) = operator.check(LaneCount::default())?;
        let mut lanes = unless_shared(operators);
        lanes.admit_output("x", x.shape(), &shape.axes())?;
        lanes.admit("b", b.shape(), &shape.axes())?;
        let on_host = operator.is_on_host() && b.is_on_host();
        slices::solve(device, shape, on_host, (x, run), |device, lanes, x, run| {
            let (problem, settings) =
                (operator.lanes(lanes.clone()), settings.with_lanes(lanes.len()));
            SolverBuilder { problem, settings }.build(device)?.solve_with(
                b.lanes(shape.rank, lanes),
                x,
                run,
            )
        })
    }
}

impl Solver {
    /// Starts a solver for `operator`.
    pub fn builder<'a, T: Float>(operator: &Operator<'a, T>) -> SolverBuilder<Operator<'a, T>> {
        SolverBuilder::new(operator.clone())
    }

    /// Solves `A x = b` in every lane, from zero. The device is idle afterwards.
    ///
    /// `x` has a lane axis, unless there is one lane; `b` may be one lane for all. On each
    /// floating component the mean is taken off `b`, and `x` has zero mean.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::WrongDevice`] or [`Error::OutOfMemory`], which leave `x` as it
    /// was. A lane that does not converge is no error: see the [`Report`].
    pub fn solve<'b, 'x, B: Float, X: Float>(
        &mut self,
        b: impl Into<Input<'b, B>>,
        x: impl Into<Output<'x, X>>,
    ) -> Result<Report> {
        self.solve_with(b, x, Run::new())
    }

    /// [`solve`](Self::solve) with a warm start, a history or a progress callback.
    pub fn solve_with<'b, 'x, B: Float, X: Float>(
        &mut self,
        b: impl Into<Input<'b, B>>,
        x: impl Into<Output<'x, X>>,
        run: Run<'_>,
    ) -> Result<Report> {
        let (b, x, shape) = (b.into(), x.into(), self.multigrid.shape());
        let mut lanes = unless_shared(self.multigrid.operators());
        lanes.admit_output("x", x.shape(), &shape.axes())?;
        lanes.admit("b", b.shape(), &shape.axes())?;

        let device = self.multigrid.device();
        let (b, x) =
            (b.stage(device, "b", Order::C)?, x.stage(device, "x", Order::C, run.is_warm())?);
        let (b_lanes, stopping) = (user_array(shape, Some(&b)), self.settings.stopping::<X>());
        // SAFETY: both shapes were checked above, and `x` is borrowed exclusively.
        let report =
            unsafe { self.multigrid.solve(lanes.get(), b_lanes, x.output(), stopping, run) }?;
        x.deliver().map(|()| report)
    }

    /// Gives some lanes, or with `..` all, new coefficients and masks on the same grid. Each array
    /// of `operator` holds those lanes, or one for all of them.
    ///
    /// The coarse levels are made anew by the next solve, once for any number of updates.
    ///
    /// # Errors
    /// As for [`SolverBuilder::build`]; the solver then keeps its old coefficients. Lanes that
    /// share one operator can only be updated together.
    pub fn update<T: Float>(
        &mut self,
        lanes: impl RangeBounds<usize>,
        operator: &Operator<'_, T>,
    ) -> Result<()> {
        let (device, known) = (self.multigrid.device().clone(), self.multigrid.shape());
        let operators = self.multigrid.operators();
        if operators == 1 && self.multigrid.lanes() > 1 && lanes.end_bound() != Bound::Unbounded {
            let expected = "`..`, since the lanes share one operator";
            return Err(Error::argument("the lane range", "bounded", expected));
        }
        let lanes = lane_range(lanes, operators)?;
        let (shape, _) = operator.check(LaneCount(Some(lanes.len())))?;
        if shape != known {
            return Err(Error::argument("the new operator's grid", shape, known));
        }
        operator.staged(&device, shape, |equations| {
            // SAFETY: `check` found one lane or `lanes` of `shape` in each array.
            unsafe { self.multigrid.assign(lanes, equations, operator.has_mask()) }
        })
    }

    /// What the last solve took off `b`, with a lane axis: in each cell of a floating component
    /// that component's mean, and elsewhere 0. An update forgets it.
    pub fn removed_source(&self) -> Result<ArrayD<f64>> {
        self.multigrid.removed_source()
    }
}
