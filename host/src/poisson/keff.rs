//! Effective conductivity, with a bound on its error.
//!
//! A small `‖r‖ / ‖b‖` says little about the flux `Q`: a good conductor at the inlet makes `b`
//! as large as it likes while a poor one further on sets `Q`. So the answer is bracketed instead.
//! For any potential `u` with residual `r`, and the exact one `u*`:
//!
//! - the dissipation of `u` is at least `Q`, since `u*` minimises it;
//! - `Q = outflow(u) + Σ (1 − u*) r ≥ outflow(u) + Σ min(r, 0)`, since `0 ≤ u* ≤ 1`.
//!
//! Each pass solves `A e = r` and adds `e` to `u`, until the two bounds meet.

use super::conductivity::{elements, zeros};
use super::{Coefficients, Conductivity, LaneReport, Side, Solver, Status};
use crate::{Device, DeviceArray, Error, Result};
use rayon::prelude::*;
use std::time::{Duration, Instant};

/// The bounds meet to 1e-8 at a relative residual near 1e-12, which two such passes reach.
const PASS_TOLERANCE: f64 = 1e-7;
/// Enough to use up the 32 digits of a [`Potential`], with some passes falling short.
const MAX_PASSES: usize = 8;

/// The direction of the flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// From west to east, along the last index.
    X,
    /// From south to north.
    Y,
}

/// The effective conductivity of one lane.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeffLane {
    /// The effective conductivity, or NaN if the lane's input is not finite. It errs upwards.
    pub keff: f64,
    /// A bound on the relative error of `keff`. It is infinite if nothing is known.
    pub error_bound: f64,
    /// The iterations of all passes, and the final residual. The status is
    /// [`Status::Converged`] if both that residual and `error_bound` meet the tolerance.
    pub report: LaneReport,
}

/// What [`keff`] found.
#[derive(Clone, Debug)]
#[must_use = "a lane may not have converged"]
#[non_exhaustive]
pub struct KeffReport {
    /// One entry for each lane.
    pub lanes: Vec<KeffLane>,
    /// The time from coefficients on the device to a ready solver.
    pub setup_time: Duration,
    /// The time in the solver, over all passes.
    pub solve_time: Duration,
}

/// The effective conductivity of each lane of `medium`, to the relative `tolerance`.
///
/// The potential is 1 on the low-index side along `direction` and 0 on the opposite one, and
/// nothing flows through the other two. Then `keff = Q L / S`, with `Q` the flux, `L` the length
/// and `S` the cross-section, solid included. It is exactly 0 if no path joins the two sides.
///
/// ```
/// use lanegrid::poisson::{Conductivity, Direction, keff};
/// use lanegrid::{Device, ndarray::array};
///
/// let layers = array![[1.0, 3.0], [1.0, 3.0]];
/// let report = keff(&Device::cpu(), &Conductivity::new(&layers), Direction::X, 1e-8)?;
/// assert!((report.lanes[0].keff - 1.5).abs() < 1e-8);
/// # Ok::<(), lanegrid::Error>(())
/// ```
///
/// # Errors
/// Those of [`Conductivity::assemble`] and of building a [`Solver`], and [`Error::Argument`]
/// unless `tolerance` is positive and finite.
pub fn keff<T: Copy + Into<f64> + Sync>(
    device: &Device,
    medium: &Conductivity<T>,
    direction: Direction,
    tolerance: f64,
) -> Result<KeffReport> {
    if !(tolerance > 0.0 && tolerance.is_finite()) {
        let (expected, found) = ("a positive number".to_owned(), tolerance.to_string());
        return Err(Error::Argument { name: "tolerance", expected, found });
    }
    let (inlet, outlet) = match direction {
        Direction::X => (Side::West, Side::East),
        Direction::Y => (Side::South, Side::North),
    };
    let coefficients = medium.assemble(&[inlet, outlet])?;
    let (shape, [ny, nx]) = (coefficients.ap().shape(), coefficients.grid());
    let cells = ny * nx;
    let lane_count = coefficients.ap().len() / cells;
    let network = |lane| Network::new(&coefficients, lane, inlet, outlet);
    let aspect = nx as f64 / ny as f64 * (medium.dx / medium.dy);
    let length_over_section = if direction == Direction::X { aspect } else { aspect.recip() };

    let (mut solver, setup_time) = build_solver(device, &coefficients, lane_count)?;
    let mut solve_time = Duration::ZERO;
    let mut correction = DeviceArray::<f64>::zeros(device, shape)?;
    let mut potential = zeros::<Potential>(shape)?;
    // A lane with nothing left to do gets a zero residual, which costs the solver no iteration.
    let mut residual = coefficients.wall_source(inlet)?;
    let mut open = vec![true; lane_count];
    (elements(&mut residual).par_chunks_mut(cells), &mut open)
        .into_par_iter()
        .enumerate()
        .for_each(|(lane, (residual, open))| {
            *open = network(lane).percolates();
            if !*open {
                residual.fill(0.0);
            }
        });

    let mut lanes = Vec::new();
    for pass in 0..MAX_PASSES {
        let b = DeviceArray::upload(device, &residual)?;
        device.synchronize()?;
        let start = Instant::now();
        let solved = solver.solve(&b, &mut correction)?;
        solve_time += start.elapsed();
        if pass == 0 {
            lanes = solved.lanes().iter().map(KeffLane::without_flow).collect();
        }

        let mut correction = correction.download()?;
        (
            (&mut lanes, &mut open, solved.lanes()).into_par_iter().enumerate(),
            elements(&mut potential).par_chunks_mut(cells),
            elements(&mut correction).par_chunks(cells),
            elements(&mut residual).par_chunks_mut(cells),
        )
            .into_par_iter()
            .for_each(
                |((index, (lane, open, solved)), potential, correction, residual)| {
                    if !*open {
                        return;
                    }
                    let mut diverged = solved.status == Status::NonFinite;
                    if !diverged {
                        potential.par_iter_mut().zip(correction).for_each(|(u, &e)| u.add(e));
                        let balance = network(index).balance(potential, residual);
                        lane.report.iterations += solved.iterations;
                        // The dissipation is never below `Q`, so a pass that doubles it has gone wrong.
                        diverged =
                            pass > 0 && balance.dissipation * length_over_section > 2.0 * lane.keff;
                        if !diverged {
                            lane.update(&balance, length_over_section, tolerance);
                        }
                    }
                    *open = !diverged && lane.report.status == Status::NotConverged;
                    if !*open {
                        residual.fill(0.0);
                    }
                },
            );
        if !open.contains(&true) {
            break;
        }
    }
    Ok(KeffReport { lanes, setup_time, solve_time })
}

fn build_solver(
    device: &Device,
    coefficients: &Coefficients,
    lanes: usize,
) -> Result<(Solver, Duration)> {
    let uploaded = coefficients.upload(device)?;
    let operator = uploaded.operator();
    device.synchronize()?;
    let start = Instant::now();
    let solver = Solver::builder(&operator).lanes(lanes).tolerance(PASS_TOLERANCE).build(device)?;
    Ok((solver, start.elapsed()))
}

impl KeffLane {
    /// The answer for a lane that is blocked or not finite, from its first solve.
    fn without_flow(solved: &LaneReport) -> Self {
        let keff = if solved.status == Status::NonFinite { f64::NAN } else { 0.0 };
        Self { keff, error_bound: keff, report: LaneReport { iterations: 0, ..*solved } }
    }

    fn update(&mut self, balance: &Balance, length_over_section: f64, tolerance: f64) {
        let least_flux = balance.outflow - balance.deficit;
        self.keff = balance.dissipation * length_over_section;
        self.error_bound = if least_flux > 0.0 && self.keff.is_normal() {
            (balance.dissipation - least_flux).abs() / least_flux + f64::EPSILON
        } else {
            f64::INFINITY
        };
        self.report.residual = balance.squared_residual.sqrt();
        let converged = self.error_bound <= tolerance && self.report.residual <= tolerance;
        self.report.status = if converged { Status::Converged } else { Status::NotConverged };
    }
}

/// A potential as the unrounded sum of two numbers. Inside a good conductor, the differences
/// that carry the flux are below the rounding of one.
#[derive(Clone, Copy, Default)]
struct Potential {
    high: f64,
    low: f64,
}

impl Potential {
    /// Knuth's two-sum: what rounding takes from `high` goes to `low`.
    fn add(&mut self, correction: f64) {
        let addend = self.low + correction;
        let sum = self.high + addend;
        let absorbed = sum - self.high;
        self.low = (self.high - (sum - absorbed)) + (addend - absorbed);
        self.high = sum;
    }

    fn minus(self, other: Self) -> f64 {
        (self.high - other.high) + (self.low - other.low)
    }
}

/// Sums over the cells of a lane.
#[derive(Default)]
struct Balance {
    /// `Σ t (Δu)²` over faces and walls.
    dissipation: f64,
    /// The flux through the outlet.
    outflow: f64,
    /// `−Σ min(r, 0)`.
    deficit: f64,
    /// `‖r‖² / ‖b‖²`.
    squared_residual: f64,
}

/// One lane's conductances between its inlet and outlet.
struct Network<'a> {
    coefficients: &'a Coefficients,
    lane: usize,
    faces: [&'a [f64]; 4],
    grid: [usize; 2],
    inlet: Side,
    outlet: Side,
}

impl<'a> Network<'a> {
    fn new(coefficients: &'a Coefficients, lane: usize, inlet: Side, outlet: Side) -> Self {
        let grid = coefficients.grid();
        let cells = grid[0] * grid[1];
        let faces = coefficients.faces().each_ref().map(|face| {
            &face.as_slice().expect("the array is in C order")[lane * cells..][..cells]
        });
        Self { coefficients, lane, faces, grid, inlet, outlet }
    }

    fn index(&self, [y, x]: [usize; 2]) -> usize {
        y * self.grid[1] + x
    }

    fn wall(&self, cell: [usize; 2], side: Side) -> f64 {
        self.coefficients.wall(self.lane, cell, side)
    }

    /// Whether a path joins inlet and outlet. The search is depth first and tries the step towards
    /// the outlet first, so it sees little of an open medium.
    fn percolates(&self) -> bool {
        let mut sides = Side::ALL;
        sides.sort_by_key(|&side| (side == self.outlet, side != self.inlet));
        let mut seen = vec![false; self.faces[0].len()];
        let mut stack: Vec<_> =
            self.inlet.cells(self.grid).filter(|&cell| self.wall(cell, self.inlet) > 0.0).collect();
        while let Some(cell) = stack.pop() {
            for side in sides {
                let conducts = self.faces[side as usize][self.index(cell)] > 0.0;
                match side.neighbour(cell, self.grid) {
                    Some(next) if conducts && !seen[self.index(next)] => {
                        seen[self.index(next)] = true;
                        stack.push(next);
                    }
                    None if side == self.outlet && self.wall(cell, side) > 0.0 => return true,
                    _ => {}
                }
            }
        }
        false
    }

    /// Writes each cell's net inflow to `residual`. Rows are summed in order, so that the bits do
    /// not depend on the threads.
    fn balance(&self, potential: &[Potential], residual: &mut [f64]) -> Balance {
        let inlet_walls = self.inlet.cells(self.grid).map(|cell| self.wall(cell, self.inlet));
        let source_norm = inlet_walls.fold(0.0, f64::hypot);
        let rows = residual.par_chunks_mut(self.grid[1]).enumerate();
        let rows: Vec<_> =
            rows.map(|(y, row)| self.row_balance(y, potential, row, source_norm)).collect();
        let total = |part: fn(&Balance) -> f64| rows.iter().map(part).sum();
        Balance {
            dissipation: total(|row| row.dissipation),
            outflow: total(|row| row.outflow),
            deficit: total(|row| row.deficit),
            squared_residual: total(|row| row.squared_residual),
        }
    }

    fn row_balance(
        &self,
        y: usize,
        potential: &[Potential],
        residual: &mut [f64],
        source_norm: f64,
    ) -> Balance {
        let mut sums = Balance::default();
        for (x, residual) in residual.iter_mut().enumerate() {
            let index = self.index([y, x]);
            let (mut inflow, mut dissipation) = (0.0, 0.0);
            for side in Side::ALL {
                if let Some(across) = side.neighbour([y, x], self.grid) {
                    let drop = potential[self.index(across)].minus(potential[index]);
                    let flux = self.faces[side as usize][index] * drop;
                    inflow += flux;
                    // The cell across counts the other half.
                    dissipation += 0.5 * flux * drop;
                } else {
                    let wall = Potential { high: f64::from(side == self.inlet), low: 0.0 };
                    let drop = wall.minus(potential[index]);
                    let flux = self.wall([y, x], side) * drop;
                    inflow += flux;
                    dissipation += flux * drop;
                    if side == self.outlet {
                        sums.outflow -= flux;
                    }
                }
            }
            *residual = inflow;
            sums.dissipation += dissipation;
            sums.deficit -= inflow.min(0.0);
            sums.squared_residual += (inflow / source_norm).powi(2);
        }
        sums
    }
}
