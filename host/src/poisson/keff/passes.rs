//! Refining the potential until the bounds on the flow meet.

use super::{KeffLane, KeffReport, path};
use crate::Result;
use crate::array::host_zeros;
use crate::buffer::{Buffer, zeroed};
use crate::poisson::grid::Shape;
use crate::poisson::model::Network;
use crate::poisson::multigrid::Stopping;
use crate::poisson::{LaneReport, Run, Side, Status};
use lanegrid_kernels::diffusion::{Accumulate, Balance, Mute, OpenFaces, Potential};
use lanegrid_kernels::multigrid::transfer::UserArray;
use ndarray::ArrayD;
use rayon::prelude::*;
use std::time::Instant;

/// The bounds meet to 1e-8 at a relative residual near 1e-12, which two such passes reach.
const PASS: Stopping = Stopping { tolerance: 1e-7, max_iterations: 200 };
/// Enough to use up the 32 digits of a potential, with some passes falling short.
const MAX_PASSES: usize = 8;

/// A lane's sums: see [`Balance::partials`].
struct Sums {
    dissipation: f64,
    outflow: f64,
    deficit: f64,
    squares: f64,
}

impl Sums {
    fn of(partials: &[[f64; 4]]) -> Self {
        let total = |sum: usize| partials.iter().map(|sums| sums[sum]).sum();
        Self { dissipation: total(0), outflow: total(1), deficit: total(2), squares: total(3) }
    }
}

/// The report, and the potentials of up to `kept` lanes.
pub(super) fn run(
    network: &Network,
    inlet: Side,
    tolerance: f64,
    kept: usize,
) -> Result<(KeffReport, Vec<ArrayD<f64>>)> {
    let (device, count, cells) = (network.device(), network.lanes, network.shape.cells());
    device.synchronize()?;
    let start = Instant::now();
    let mut multigrid = network.multigrid()?;
    multigrid.prepare(count)?;
    let setup_time = start.elapsed();

    let strips = network.spacing().strips(count as u32);
    let (residual, corrections) = (
        Buffer::unwritten(device, count * cells)?,
        Buffer::<f64>::unwritten(device, count * cells)?,
    );
    let potentials = Buffer::filled(device, count * cells, 0)?;
    let partials = Buffer::unwritten(device, count * strips.blocks() as usize)?;
    let balance = Balance {
        strips,
        network: network.view(),
        inlet: inlet as usize,
        peaks: multigrid.peaks(),
        potentials: potentials.input(),
        residual: residual.output(),
        partials: partials.output(),
    };
    let balance = || -> Result<Vec<Sums>> {
        // SAFETY: each buffer has an element for each cell or block, and only this call uses them.
        unsafe { device.run(balance) }?;
        Ok(partials.to_vec()?.chunks(strips.blocks() as usize).map(Sums::of).collect())
    };

    let mut done = blocked_lanes(network, inlet)?;
    let (sources, geometry) = (balance()?, length_over_section(network, inlet));
    let mut lanes = Vec::new();
    for pass in 0..MAX_PASSES {
        let (flags, b) = (
            Buffer::from_slice(device, &done)?,
            UserArray { values: residual.input(), stride: cells },
        );
        // SAFETY: as above.
        let solved = unsafe {
            device.run(Mute { strips, done: flags.input(), residual: residual.output() })?;
            let solved = multigrid.solve(count, b, corrections.output(), PASS, Run::new())?;
            device.run(Accumulate {
                strips,
                corrections: corrections.input(),
                potentials: potentials.output(),
            })?;
            solved
        };
        if pass == 0 {
            lanes = solved.lanes().iter().map(KeffLane::without_flow).collect();
        }
        for (index, sums) in balance()?.iter().enumerate() {
            let (lane, solved) = (&mut lanes[index], solved.lanes()[index]);
            if done[index] != 0 {
                continue;
            }
            lane.report.iterations += solved.iterations;
            // The dissipation is never below `Q`, so a pass that doubles it has gone wrong.
            let diverged = solved.status == Status::NonFinite
                || (pass > 0 && sums.dissipation * geometry > 2.0 * lane.keff);
            if !diverged {
                lane.update(sums, &sources[index], geometry, tolerance);
            }
            done[index] = (diverged || lane.report.status == Status::Converged).into();
        }
        if !done.contains(&0) {
            break;
        }
    }
    let report = KeffReport { lanes, setup_time, solve_time: start.elapsed() - setup_time };
    let kept = (0..kept.min(count)).map(|lane| download(&potentials, network.shape, lane));
    Ok((report, kept.collect::<Result<_>>()?))
}

/// One lane's potential. It comes in pieces, which are rounded while still in cache.
fn download(potentials: &Buffer<Potential>, shape: Shape, lane: usize) -> Result<ArrayD<f64>> {
    const PIECE: usize = 1 << 16;
    let (mut rounded, mut piece) = (host_zeros(&shape.axes())?, Vec::new());
    for (start, rounded) in (lane * shape.cells()..).step_by(PIECE).zip(rounded.chunks_mut(PIECE)) {
        piece.resize(rounded.len(), zeroed());
        potentials.read(start, &mut piece)?;
        rounded.iter_mut().zip(&piece).for_each(|(to, potential)| *to = potential.rounded());
    }
    Ok(ArrayD::from_shape_vec(shape.axes(), rounded).expect("it has a value for each cell"))
}

/// Non-zero for each lane in which no path joins the inlet to the opposite side.
fn blocked_lanes(network: &Network, inlet: Side) -> Result<Vec<u8>> {
    let (shape, strips) = (network.shape, network.spacing().strips(network.lanes as u32));
    let open = Buffer::unwritten(network.device(), network.lanes * shape.cells())?;
    // SAFETY: `open` has an element for each cell.
    unsafe {
        network.device().run(OpenFaces { strips, network: network.view(), open: open.output() })
    }?;
    let is_blocked = |open: &mut [u8]| (!path::percolates(shape.grid, inlet as usize, open)).into();
    Ok(open.to_vec()?.par_chunks_mut(shape.cells()).map(is_blocked).collect())
}

/// `L / S`.
fn length_over_section(network: &Network, inlet: Side) -> f64 {
    let length = |axis: usize| network.widths[axis % 3].iter().sum::<f64>();
    let axis = inlet as usize / 2;
    length(axis) / length(axis + 1) / length(axis + 2)
}

impl KeffLane {
    /// The answer for a lane that is blocked or not finite, from its first solve.
    fn without_flow(solved: &LaneReport) -> Self {
        let keff = if solved.status == Status::NonFinite { f64::NAN } else { 0.0 };
        Self { keff, error_bound: keff, report: LaneReport { iterations: 0, ..*solved } }
    }

    /// `source` has the sums of the zero potential, whose residual is `b`.
    fn update(&mut self, sums: &Sums, source: &Sums, length_over_section: f64, tolerance: f64) {
        let least_flux = sums.outflow - sums.deficit;
        self.keff = sums.dissipation * length_over_section;
        self.error_bound = if least_flux > 0.0 && self.keff.is_normal() {
            (sums.dissipation - least_flux).abs() / least_flux + f64::EPSILON
        } else {
            f64::INFINITY
        };
        self.report.residual = (sums.squares / source.squares).sqrt();
        let converged = self.error_bound <= tolerance && self.report.residual <= tolerance;
        self.report.status = if converged { Status::Converged } else { Status::NotConverged };
    }
}
