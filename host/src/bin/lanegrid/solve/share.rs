//! Solving this rank's lanes.

use super::Arguments;
use super::problem::Problem;
use crate::memory::share_bytes;
use crate::numpy::{Target, read_shares, zeros};
use crate::timing::{median, timed};
use anyhow::Result;
use lanegrid::poisson::{Operator, Report, Run, Solver, SolverBuilder};
use lanegrid::ranks::Ranks;
use lanegrid::{Device, DeviceArray, DeviceKind, Element, Float, Input};
use ndarray::ArrayD;
use std::time::Duration;

/// One rank's part of a [`Problem`], in memory.
pub struct Share<T> {
    /// The faces, then `ap`.
    pub coefficients: Vec<ArrayD<T>>,
    pub mask: Option<ArrayD<bool>>,
    b: ArrayD<f64>,
    guess: Option<ArrayD<f64>>,
    /// The solution, with a lane axis.
    pub x: ArrayD<f64>,
    /// Of set-up and solve.
    pub times: [Duration; 2],
}

impl<T: Float + Target> Share<T> {
    /// The bytes of each array that [`read`](Self::read) makes.
    pub fn sizes(ranks: &Ranks, problem: &Problem) -> Vec<u128> {
        let Problem { mask, b, guess, axes, shape, .. } = problem;
        let coefficients = problem.coefficients().into_iter();
        let vectors = guess.iter().map(|guess| &guess.shape).chain([&b.shape, shape]);
        coefficients
            .map(|array| share_bytes::<T>(ranks, &array.shape, *axes))
            .chain(mask.iter().map(|mask| share_bytes::<bool>(ranks, &mask.shape, *axes)))
            .chain(vectors.map(|shape| share_bytes::<f64>(ranks, shape, *axes)))
            .collect()
    }

    /// Collective.
    pub fn read(ranks: &Ranks, problem: &Problem) -> Result<Self> {
        let coefficients = read_shares(ranks, &problem.coefficients(), problem.axes)?;
        let mask = read_shares(ranks, &Vec::from_iter(&problem.mask), problem.axes)?.pop();
        let vectors: Vec<_> = problem.guess.iter().chain([&problem.b]).collect();
        let mut vectors = read_shares(ranks, &vectors, problem.axes)?;
        let (b, guess) = (vectors.pop().unwrap_or_default(), vectors.pop());
        let shape = [&[ranks.share(problem.lanes()).len()], problem.lane_shape()].concat();
        let x = ranks.together(|| zeros(&shape, false))?;
        Ok(Self { coefficients, mask, b, guess, x, times: Default::default() })
    }

    /// Solves into `x`: as one batch on the device if it `fits`, and otherwise in slices.
    pub fn solve(
        &mut self,
        arguments: &Arguments,
        epsilon: f64,
        device: &Device,
        fits: bool,
    ) -> lanegrid::Result<Report> {
        let gpu = (fits && device.kind() != DeviceKind::Cpu).then_some(device);
        let coefficients = self.coefficients.iter().map(|array| Placed::on(gpu, array));
        let coefficients = coefficients.collect::<lanegrid::Result<Vec<_>>>()?;
        let (mask, b) = (
            self.mask.as_ref().map(|mask| Placed::on(gpu, mask)).transpose()?,
            Placed::on(gpu, &self.b)?,
        );
        let builder =
            builder(arguments, &coefficients, mask.as_ref(), epsilon).lanes(self.x.shape()[0]);

        let (mut times, mut repeats) = ([Vec::new(), Vec::new()], arguments.repeat.get());
        let report = loop {
            let mut run = Run::new();
            if let Some(guess) = &self.guess {
                self.x.assign(guess);
                run = run.warm_start();
            }
            let (builder, b, x) = (builder.clone(), b.input(), &mut self.x);
            let (setup, (report, solve)) = if fits {
                let (mut solver, setup) = timed(device, || builder.build(device))?;
                let mut on_gpu = match gpu {
                    Some(gpu) if self.guess.is_some() => Some(DeviceArray::upload(gpu, &*x)?),
                    Some(gpu) => Some(DeviceArray::zeros(gpu, x.shape())?),
                    None => None,
                };
                let answer =
                    on_gpu.as_mut().map_or_else(|| lanegrid::Output::from(&mut *x), Into::into);
                let solved = timed(device, || solver.solve_with(b, answer, run))?;
                if let Some(answer) = on_gpu.filter(|_| repeats == 1) {
                    *x = answer.download()?;
                }
                (setup, solved)
            } else {
                (Duration::ZERO, timed(device, || builder.solve_in_slices(device, b, x, run))?)
            };
            times[0].push(setup.as_secs_f64());
            times[1].push(solve.as_secs_f64());
            repeats -= 1;
            if repeats == 0 {
                break report;
            }
        };
        self.times = times.map(median).map(Duration::from_secs_f64);
        Ok(report)
    }
}

fn builder<'a, T: Float>(
    arguments: &Arguments,
    coefficients: &'a [Placed<'_, T>],
    mask: Option<&'a Placed<'_, bool>>,
    epsilon: f64,
) -> SolverBuilder<Operator<'a, T>> {
    let input = |index: usize| coefficients[index].input();
    let mut operator = match coefficients.len() {
        5 => Operator::five_point(std::array::from_fn(input), input(4)),
        _ => Operator::seven_point(std::array::from_fn(input), input(6)),
    };
    if let Some(mask) = mask {
        operator = operator.mask(mask.input());
    }
    let operator = arguments
        .periodic
        .iter()
        .fold(operator, |operator, axis| operator.periodic(axis.direction()));
    Solver::builder(&operator.rounding(arguments.rounding.unwrap_or(epsilon)))
        .tolerance(arguments.tol)
        .max_iterations(arguments.max_iterations)
}

/// An array where the solver's time does not include its copy.
enum Placed<'a, T: Element> {
    Host(&'a ArrayD<T>),
    Gpu(DeviceArray<T>),
}

impl<'a, T: Element> Placed<'a, T> {
    fn on(gpu: Option<&Device>, array: &'a ArrayD<T>) -> lanegrid::Result<Self> {
        gpu.map_or(Ok(Self::Host(array)), |gpu| DeviceArray::upload(gpu, array).map(Self::Gpu))
    }

    fn input(&self) -> Input<'_, T> {
        match self {
            Self::Host(array) => (*array).into(),
            Self::Gpu(array) => array.into(),
        }
    }
}
