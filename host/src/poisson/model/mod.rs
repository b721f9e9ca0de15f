//! The solver for an [`Equation`].

mod equation;
mod flux;
mod medium;
mod network;
mod stored;
mod update;

pub use equation::{Boundary, Equation};
pub use medium::Medium;
pub(super) use network::Network;

use super::builder::{Settings, unless_shared};
use super::grid::{LaneCount, Shape};
use super::multigrid::{Multigrid, footprint};
use super::{Report, Run, SolverBuilder, slices};
use crate::array::{Order, StagedField, StagedOutput};
use crate::buffer::Buffer;
use crate::{Device, Field, Float, Output, Result};
use equation::Extent;
use lanegrid_kernels::diffusion::{Hold, Sources};
use lanegrid_kernels::field::{Results, Values};
use lanegrid_kernels::grid::FACES;
use lanegrid_kernels::multigrid::transfer::UserArray;
use ndarray::ArrayD;
use std::fmt;

/// An [`Equation`] set up on a device, to be solved again and again.
///
/// It keeps its own copy of what it needs. Arrays of cells have the shape of a lane, after a lane
/// axis if there are several. On device arrays, a loop of solves, steps, projections, fluxes and
/// new boundary values allocates nothing after its first turn, and copies only reports.
pub struct Model {
    network: Network,
    settings: Settings,
    /// Absent or `stale` after an update, until the next solve.
    multigrid: Option<Multigrid>,
    stale: bool,
    b: Option<Buffer<f64>>,
    outflows: Option<Buffer<[f64; FACES]>>,
}

impl SolverBuilder<Equation<'_>> {
    /// Checks the equation and sets it up on `device`, which is idle afterwards.
    ///
    /// # Errors
    /// [`Error::Coefficient`](crate::Error::Coefficient) for a negative coefficient, and otherwise
    /// as for a [`Solver`](super::Solver). A NaN is no error: its lane gets a status.
    pub fn build(self, device: &Device) -> Result<Model> {
        let mut model = Model::unprepared(self.network(device)?, self.settings);
        model.multigrid(model.network.lanes)?;
        Ok(model)
    }

    /// Sets up and solves once. A batch of host arrays that would not fit the device
    /// goes through it in slices, and the copies of one overlap the work on another. Progress is
    /// then that of one slice.
    ///
    /// # Errors
    /// As for [`build`](Self::build) and [`Model::solve`]. Earlier slices of `u` may have been
    /// written by then.
    pub fn solve_in_slices<'f, 'u, X: Float>(
        self,
        device: &Device,
        f: impl Into<Field<'f>>,
        u: impl Into<Output<'u, X>>,
        run: Run<'_>,
    ) -> Result<Report> {
        let (Self { problem: equation, settings }, f, u) = (self, f.into(), u.into());
        let (shape, lanes) = equation.extent()?;
        let mut lanes = unless_shared(lanes);
        lanes.admit_output("u", u.shape(), &shape.axes())?;
        f.shape().map(|found| lanes.admit("f", found, &shape.axes())).transpose()?;
        slices::solve(
            device,
            shape,
            equation.is_on_host() && f.is_on_host(),
            (u, run),
            |device, lanes, u, run| {
                let (problem, settings) =
                    (equation.lanes(shape, lanes.clone()), settings.with_lanes(lanes.len()));
                SolverBuilder { problem, settings }.build(device)?.solve_with(
                    f.lanes(shape.rank, lanes),
                    u,
                    run,
                )
            },
        )
    }

    /// The equation's conductances, if the device has room for them and their solver.
    pub(super) fn network(&self, device: &Device) -> Result<Network> {
        let extent = self.problem.check(LaneCount::default())?;
        let Extent { shape, operators, .. } = extent;
        let lanes = self.settings.check(extent.lanes)?;
        let solver = footprint::least(shape, operators, lanes)?;
        device.expect_room(solver + Network::footprint(shape, operators))?;
        Network::new(device, &self.problem, Extent { lanes, ..extent })
    }
}

impl Equation<'_> {
    /// The shape of a lane, and the lanes that the arrays hold.
    pub(super) fn extent(&self) -> Result<(Shape, usize)> {
        self.check(LaneCount::default()).map(|extent| (extent.shape, extent.lanes))
    }
}

impl Network {
    pub(super) fn multigrid(&self) -> Result<Multigrid> {
        // SAFETY: the network has all its operators.
        unsafe { Multigrid::new(self.device(), self.shape, self.operators, self.view(), true) }
    }
}

/// What drives a solve, beside the boundaries.
#[derive(Clone, Copy)]
enum Drive {
    /// `f`.
    Source(Values),
    /// `f + σ u`, with the `u` that the solve replaces.
    Step(Values),
    /// The negative of what the model's `b` holds.
    Divergence,
}

impl Model {
    /// Starts a model of `equation`.
    pub fn builder<'a>(equation: &Equation<'a>) -> SolverBuilder<Equation<'a>> {
        SolverBuilder::new(equation.clone())
    }

    fn unprepared(network: Network, settings: Settings) -> Self {
        Self { network, settings, multigrid: None, stale: false, b: None, outflows: None }
    }

    /// Solves `σu − ∇·(k∇u) = f` in every lane, from zero.
    ///
    /// Fixed and solid cells get the value that they are held at, or else 0. A connected part that
    /// nothing holds has zero mean over its cells.
    ///
    /// # Errors
    /// As for [`Solver::solve`](super::Solver::solve).
    pub fn solve<'f, 'u, X: Float>(
        &mut self,
        f: impl Into<Field<'f>>,
        u: impl Into<Output<'u, X>>,
    ) -> Result<Report> {
        self.solve_with(f, u, Run::new())
    }

    /// [`solve`](Self::solve) with a warm start, a history or a progress callback.
    pub fn solve_with<'f, 'u, X: Float>(
        &mut self,
        f: impl Into<Field<'f>>,
        u: impl Into<Output<'u, X>>,
        run: Run<'_>,
    ) -> Result<Report> {
        self.solve_for(f.into(), u.into(), Drive::Source, run)
    }

    /// Takes an implicit time step: replaces `u` by the `v` with `σ(v − u) − ∇·(k∇v) = f`, where
    /// `σ` is the capacity over the length of the step. It starts warm.
    pub fn step<'f, 'u, X: Float>(
        &mut self,
        f: impl Into<Field<'f>>,
        u: impl Into<Output<'u, X>>,
    ) -> Result<Report> {
        self.solve_for(f.into(), u.into(), Drive::Step, Run::new().warm_start())
    }

    /// What the last solve took off `f V` in each cell, where `V` is the cell's volume: see
    /// [`Solver::removed_source`](super::Solver::removed_source).
    pub fn removed_source(&mut self) -> Result<ArrayD<f64>> {
        let lanes = self.multigrid.as_ref().map_or(self.network.lanes, Multigrid::lanes);
        self.multigrid(lanes)?.removed_source()
    }

    fn solve_for<X: Float>(
        &mut self,
        f: Field<'_>,
        u: Output<'_, X>,
        drive: fn(Values) -> Drive,
        run: Run<'_>,
    ) -> Result<Report> {
        let mut lanes = unless_shared(self.network.lanes);
        let u = self.stage_output("u", u, &self.network.shape.axes(), &mut lanes, run.is_warm())?;
        let f = self.stage("f", &f, &self.network.shape.axes(), &mut lanes)?;
        // SAFETY: both arrays were just checked, and a step is warm.
        let report = unsafe { self.solve_staged(lanes.get(), drive(f.values), &u, run) }?;
        u.deliver().map(|()| report)
    }

    /// # Safety
    /// `lanes` is the network's, unless that is 1. `u` and the drive's values have as many, and `u`
    /// is initialised if `run` is warm, which it is for a step.
    unsafe fn solve_staged<X: Float>(
        &mut self,
        lanes: usize,
        drive: Drive,
        u: &StagedOutput<'_, X>,
        run: Run<'_>,
    ) -> Result<Report> {
        let (device, cells) = (self.network.device().clone(), self.network.shape.cells());
        let (strips, conditions) = (self.strips(lanes)?, self.network.conditions());
        let (b, answer, zero) =
            (self.b(lanes)?.output(), Results::new(u.output(), cells), Values::constant(0.0));
        let (source, previous) = match drive {
            Drive::Source(f) => (f, zero),
            Drive::Step(f) => (f, answer.read_only()),
            Drive::Divergence => (zero, zero),
        };
        let from_b = matches!(drive, Drive::Divergence).into();
        let (stopping, holds) = (self.settings.stopping::<X>(), self.network.holds.contains(&true));
        let multigrid = self.multigrid(lanes)?;
        // SAFETY: `b` has every cell of `lanes`; the rest is passed on from the caller.
        unsafe {
            device.run(Sources {
                strips,
                conditions,
                source,
                previous,
                b: Results::new(b, cells),
                from_b,
            })?;
            let b = UserArray { values: b.read_only(), stride: cells };
            let report = multigrid.solve(lanes, b, u.output(), stopping, run)?;
            if holds {
                device.run(Hold { strips, conditions, u: answer })?;
            }
            Ok(report)
        }
    }

    /// The solver, brought up to date with the network.
    fn multigrid(&mut self, lanes: usize) -> Result<&mut Multigrid> {
        let network = &self.network;
        let multigrid =
            match self.multigrid.take().filter(|old| old.operators() == network.operators) {
                Some(old) => self.multigrid.insert(old),
                None => {
                    self.stale = false;
                    self.multigrid.insert(network.multigrid()?)
                }
            };
        if self.stale {
            // SAFETY: the network has all its operators, and the solver has as many.
            unsafe { multigrid.assign(0..network.operators, network.view(), true) }?;
            self.stale = false;
        }
        multigrid.prepare(lanes).map(|()| multigrid)
    }

    /// A walk over the cells of `lanes`, if there are not too many.
    fn strips(&self, lanes: usize) -> Result<lanegrid_kernels::block::CellStrips> {
        footprint::solving(self.network.shape, lanes)?;
        Ok(self.network.spacing().strips(lanes as u32))
    }

    /// Room for the right-hand sides.
    fn b(&mut self, lanes: usize) -> Result<&Buffer<f64>> {
        Buffer::reuse(&mut self.b, self.network.device(), lanes * self.network.shape.cells())
    }

    /// Checks an input whose lanes have `axes`, and brings it to the device.
    fn stage<'f>(
        &self,
        name: &'static str,
        field: &'f Field<'_>,
        axes: &[usize],
        lanes: &mut LaneCount,
    ) -> Result<StagedField<'f>> {
        field.shape().map(|found| lanes.admit(name, found, axes)).transpose()?;
        field.stage(self.network.device(), name, axes.iter().product())
    }

    /// The same for an output, which on request keeps its values.
    fn stage_output<'o, X: Float>(
        &self,
        name: &'static str,
        output: Output<'o, X>,
        axes: &[usize],
        lanes: &mut LaneCount,
        keep: bool,
    ) -> Result<StagedOutput<'o, X>> {
        lanes.admit_output(name, output.shape(), axes)?;
        output.stage(self.network.device(), name, Order::C, keep)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut model = formatter.debug_struct("Model");
        model
            .field("lanes", &self.network.lanes)
            .field("solver", &self.multigrid)
            .finish_non_exhaustive()
    }
}
