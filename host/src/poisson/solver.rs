//! The solver as users call it.

use super::hierarchy::Hierarchy;
use super::iteration::{Iteration, Stopping};
use super::plane::user_array;
use super::{LaneReport, Operator, Report};
use crate::array::Order;
use crate::{Device, Error, Float, Input, Output, Result};
use lanegrid_kernels::multigrid::Magnitude;
use ndarray::Array3;
use std::fmt;

/// The options of a [`Solver`].
#[derive(Clone, Debug)]
#[must_use]
pub struct SolverBuilder<'a, T: Float> {
    operator: Operator<'a, T>,
    lanes: Option<usize>,
    tolerance: Option<f64>,
    max_iterations: u32,
}

impl<T: Float> SolverBuilder<'_, T> {
    /// The relative residual `‖b − Ax‖₂ / ‖b‖₂` at which a lane has converged.
    ///
    /// The default is 1e-8 for an `f64` answer. For an `f32` answer it is 1e-4, since rounding `x`
    /// leaves a residual of its own.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The most cycles that a lane may take. The default is 200.
    pub fn max_iterations(self, max_iterations: u32) -> Self {
        Self { max_iterations, ..self }
    }

    /// The lanes to allocate for, where they share one operator. A solve with another number
    /// allocates anew.
    pub fn lanes(self, lanes: usize) -> Self {
        Self { lanes: Some(lanes), ..self }
    }

    /// Checks the operator and sets up its levels on `device`, which is idle afterwards.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::Coefficient`], [`Error::Argument`], [`Error::TooLarge`] or
    /// [`Error::OutOfMemory`]. A NaN or infinite coefficient is no error: its lane gets a status.
    pub fn build(self, device: &Device) -> Result<Solver> {
        let require = |name, value: f64, range: std::ops::Range<f64>, expected: &str| {
            let (expected, found) = (expected.to_owned(), format!("{value:e}"));
            range.contains(&value).then_some(()).ok_or(Error::Argument { name, expected, found })
        };
        let tolerance = self.tolerance.unwrap_or_default();
        require("the tolerance", tolerance, 0.0..f64::INFINITY, "a finite number, 0 or more")?;
        require("the rounding", self.operator.epsilon, 0.0..0.01, "0 or more, and below 0.01")?;
        let (_, operators) = self.operator.shape()?;
        let lanes = self.lanes.unwrap_or(operators);
        if lanes == 0 || (operators > 1 && lanes != operators) {
            let expected = if operators > 1 {
                format!("the operator's {operators}")
            } else {
                "1 or more".into()
            };
            return Err(Error::Argument {
                name: "the lane count",
                expected,
                found: lanes.to_string(),
            });
        }

        let hierarchy = Hierarchy::new(device, &self.operator)?;
        let iteration = Some(Iteration::new(&hierarchy, lanes)?);
        device.synchronize()?;
        Ok(Solver {
            iteration,
            hierarchy,
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
        })
    }
}

/// A batch's operators, set up on a device, with the storage to solve them again and again.
///
/// Each lane stops by itself, and its bits depend neither on the run nor on the other lanes.
/// Solvers are independent, so threads can each use their own, on one device too.
pub struct Solver {
    /// Absent only after it could not be allocated for a new lane count.
    iteration: Option<Iteration>,
    hierarchy: Hierarchy,
    tolerance: Option<f64>,
    max_iterations: u32,
}

impl Solver {
    /// Starts a solver for `operator`.
    pub fn builder<'a, T: Float>(operator: &Operator<'a, T>) -> SolverBuilder<'a, T> {
        SolverBuilder {
            operator: operator.clone(),
            lanes: None,
            tolerance: None,
            max_iterations: 200,
        }
    }

    /// Solves `A x = b` in every lane, from zero. The device is idle afterwards.
    ///
    /// `x` is `[lanes][ny][nx]`, or `[ny][nx]` for one lane; `b` may be one lane for all. On each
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
        let (b, x, hierarchy) = (b.into(), x.into(), &self.hierarchy);
        let (device, grid) = (hierarchy.finest.device(), hierarchy.finest.grid);
        let lanes = self.lanes_of_answer(x.shape())?;
        grid.lanes_of("b", b.shape(), Some(lanes))?;

        // Dropping the old storage first leaves its memory to the new.
        let fitting =
            self.iteration.take().filter(|old| old.workspace.cells.lanes as usize == lanes);
        let iteration =
            self.iteration.insert(fitting.map_or_else(|| Iteration::new(hierarchy, lanes), Ok)?);
        let default_tolerance = if X::EPSILON > f64::EPSILON { 1e-4 } else { 1e-8 };
        let tolerance = self.tolerance.unwrap_or(default_tolerance);
        let stopping = Stopping { tolerance, max_iterations: self.max_iterations };
        let b = b.stage(device, "b", Order::C)?;
        let states = x.fill_with(device, "x", Order::C, |x| {
            // SAFETY: `iteration` was made for `hierarchy`, both shapes were checked above, and `x`
            // is borrowed exclusively.
            unsafe { iteration.solve(hierarchy, stopping, user_array(grid, &b), x) }
        })?;
        let components = hierarchy.floating_components.iter().cycle();
        Ok(Report(
            states
                .iter()
                .zip(components)
                .map(|(lane, &count)| LaneReport::new(lane, count))
                .collect(),
        ))
    }

    /// What the last solve took off `b`, as `[lanes][ny][nx]`: in each cell of a floating
    /// component that component's mean, and elsewhere 0.
    pub fn removed_source(&self) -> Result<Array3<f64>> {
        let grid = self.hierarchy.finest.grid;
        let workspace = self.iteration.as_ref().map(|iteration| &iteration.workspace);
        let shape = (workspace.map_or(0, |work| work.cells.lanes as usize), grid.ny, grid.nx);
        let Some((work, projection)) =
            workspace.and_then(|work| Some((work, work.projection.as_ref()?)))
        else {
            return Ok(Array3::zeros(shape));
        };
        let (removed, peaks) = (projection.removed.to_vec()?, work.peaks.to_vec()?);
        Ok(Array3::from_shape_fn(shape, |(lane, y, x)| {
            let cell = work.cells.start(lane as u32) + y * work.cells.pitch() as usize + x;
            removed[cell] / Magnitude(peaks[lane]).normaliser()
        }))
    }

    fn lanes_of_answer(&self, shape: &[usize]) -> Result<usize> {
        let (grid, operators) =
            (self.hierarchy.finest.grid, self.hierarchy.finest.cells.operators as usize);
        if operators == 1 {
            return grid.lanes_of("x", shape, None);
        }
        let expected = [operators, grid.ny, grid.nx];
        let mismatch =
            || Error::Shape { array: "x", expected: format!("{expected:?}"), found: shape.into() };
        (shape == expected).then_some(operators).ok_or_else(mismatch)
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let finest = &self.hierarchy.finest;
        let nodes: Vec<_> = self.hierarchy.tiled.iter().map(|level| level.nodes).collect();
        formatter
            .debug_struct("Solver")
            .field("device", finest.device())
            .field("grid", &finest.grid)
            .field("operators", &finest.cells.operators)
            .field("coarse_nodes", &nodes)
            .finish_non_exhaustive()
    }
}
