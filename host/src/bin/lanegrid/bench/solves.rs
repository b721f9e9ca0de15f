//! The solver's cases, on a medium of smooth patches over two decades, with solid discs.

use super::floor::solve_bytes;
use super::{Bench, Case, Timing};
use anyhow::{Result, ensure};
use lanegrid::DeviceArray;
use lanegrid::poisson::{Boundary, Direction, Equation, Medium, Model, keff};
use ndarray::{ArrayD, Dimension};

pub const CASES: [Case; 8] = [
    ("set-up 2-D", |bench| Problem::plane(bench)?.set_up()),
    ("solve 2-D", |bench| Problem::plane(bench)?.solve()),
    ("update and solve", |bench| Problem::plane(bench)?.update()),
    ("time step", |bench| Problem::plane(bench)?.step()),
    ("keff", |bench| Problem::plane(bench)?.keff()),
    ("solve small lanes", |bench| {
        Problem::new(bench, &[256 * bench.scale.pow(2), 64, 64])?.solve()
    }),
    ("set-up 3-D", |bench| Problem::volume(bench)?.set_up()),
    ("solve 3-D", |bench| Problem::volume(bench)?.solve()),
];

struct Problem<'a> {
    bench: &'a Bench,
    k: DeviceArray<f32>,
    f: DeviceArray<f64>,
}

impl<'a> Problem<'a> {
    /// `shape` has a lane axis.
    fn new(bench: &'a Bench, shape: &[usize]) -> Result<Self> {
        let wave = |(axis, &at): (usize, &usize)| (at as f32 / (5.0 + axis as f32)).sin();
        let k = ArrayD::from_shape_fn(shape, |cell| {
            let height: f32 = cell.slice().iter().enumerate().map(wave).sum();
            if height > 1.4 { 0.0 } else { (1.2 * height).exp() }
        });
        Ok(Self { bench, k: DeviceArray::upload(&bench.device, &k)?, f: bench.noise(shape)? })
    }

    fn plane(bench: &'a Bench) -> Result<Self> {
        Self::new(bench, &[1, 1024 * bench.scale, 1024 * bench.scale])
    }

    fn volume(bench: &'a Bench) -> Result<Self> {
        let side = if bench.scale > 1 { 256 } else { 96 };
        Self::new(bench, &[1, side, side, side])
    }

    fn medium(&self) -> Medium<'_> {
        Medium::new(&self.k.shape()[1..]).conductivity(&self.k)
    }

    fn equation(&self) -> Equation<'_> {
        Equation::new(self.medium()).all_sides(Boundary::value(0.0))
    }

    fn timing(&self, seconds: f64) -> Timing {
        Timing { size: format!("{:?}", self.k.shape()), seconds, bytes: None }
    }

    /// Times a call on a model, which must converge, and returns the iterations of all its lanes.
    fn time(
        &self,
        equation: &Equation<'_>,
        call: impl Fn(&mut Model, &mut DeviceArray<f64>) -> lanegrid::Result<lanegrid::poisson::Report>,
    ) -> Result<(Timing, usize)> {
        let device = &self.bench.device;
        let (mut model, mut u) =
            (Model::builder(equation).build(device)?, DeviceArray::zeros(device, self.k.shape())?);
        let (mut converged, mut iterations) = (true, 0);
        let seconds = self.bench.seconds(|| {
            let report = call(&mut model, &mut u)?;
            converged &= report.converged();
            iterations = report.lanes().iter().map(|lane| lane.iterations as usize).sum();
            Ok(())
        })?;
        ensure!(converged, "a lane did not converge");
        Ok((self.timing(seconds), iterations))
    }

    fn set_up(&self) -> Result<Timing> {
        let builder = Model::builder(&self.equation());
        Ok(self.timing(self.bench.seconds(|| builder.clone().build(&self.bench.device).map(drop))?))
    }

    fn solve(&self) -> Result<Timing> {
        let (timing, iterations) =
            self.time(&self.equation(), |model, u| model.solve(&self.f, u))?;
        let bytes = solve_bytes(self.k.shape()[0], &self.k.shape()[1..], iterations);
        Ok(Timing { bytes: Some(bytes), ..timing })
    }

    fn update(&self) -> Result<Timing> {
        let equation = self.equation();
        Ok(self
            .time(&equation, |model, u| {
                model.update(.., &equation).and_then(|()| model.solve(&self.f, u))
            })?
            .0)
    }

    fn step(&self) -> Result<Timing> {
        Ok(self.time(&self.equation().reaction(0.01), |model, u| model.step(&self.f, u))?.0)
    }

    fn keff(&self) -> Result<Timing> {
        let call = || keff(&self.bench.device, &self.medium(), Direction::X, 1e-8).map(drop);
        Ok(self.timing(self.bench.seconds(call)?))
    }
}
