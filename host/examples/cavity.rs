//! The lid-driven cavity at Re = 100, by projection on a staggered grid.
//!
//! Each step moves the velocity by advection and diffusion, on the host, and then has lanegrid
//! take its divergence out. `cavity SIDE STEPS` only times so many steps on another grid.

mod common;

use anyhow::{Result, ensure};
use common::picture::Panel;
use lanegrid::Device;
use lanegrid::ndarray::{Array2, ArrayView1, ArrayView2, Axis, s};
use lanegrid::poisson::{Direction, Equation, Medium, Model};
use std::time::{Duration, Instant};

const VISCOSITY: f64 = 0.01;
/// By then the flow is steady.
const END_TIME: f64 = 15.0;

/// `(y, u)` on the vertical centre line and `(x, v)` on the horizontal one, from Ghia, Ghia and
/// Shin, J. Comput. Phys. 48, 387 (1982).
#[rustfmt::skip]
const GHIA: [[(f64, f64); 8]; 2] = [
    [(0.0625, -0.04192), (0.1719, -0.10150), (0.2813, -0.15662), (0.4531, -0.21090),
     (0.6172, -0.13641), (0.7344, 0.00332), (0.8516, 0.23151), (0.9609, 0.73722)],
    [(0.0625, 0.09233), (0.1563, 0.16077), (0.2344, 0.17527), (0.5000, 0.05454),
     (0.8047, -0.24533), (0.8594, -0.22445), (0.9063, -0.16914), (0.9609, -0.07391)],
];

/// An explicit step of the component `u`, which lies on the faces across the last index. The wall
/// beyond the last row moves at `lid`. With both arrays transposed, it steps the other component.
fn advance(u: ArrayView2<f64>, v: ArrayView2<f64>, lid: f64, dt: f64) -> Array2<f64> {
    let (n, h) = (u.nrows(), (u.nrows() as f64).recip());
    Array2::from_shape_fn(u.dim(), |(y, x)| {
        if x == 0 || x == n {
            return 0.0;
        }
        let (own, east, west) = (u[[y, x]], u[[y, x + 1]], u[[y, x - 1]]);
        // Beyond a wall lies the value whose mean with this one is the wall's.
        let north = if y + 1 < n { u[[y + 1, x]] } else { 2.0 * lid - own };
        let south = if y > 0 { u[[y - 1, x]] } else { -own };
        let across = |row: usize| v[[row, x - 1]] + v[[row, x]];
        let outflow = (own + east).powi(2) - (own + west).powi(2) + (own + north) * across(y + 1)
            - (own + south) * across(y);
        own + dt
            * (VISCOSITY * (east + west + north + south - 4.0 * own) / (h * h)
                - outflow / (4.0 * h))
    })
}

/// The value at `position` of a line of cell centres on the unit interval.
fn interpolate(line: ArrayView1<f64>, position: f64) -> f64 {
    let cell = position * line.len() as f64 - 0.5;
    line[cell as usize] * (1.0 - cell.fract()) + line[cell as usize + 1] * cell.fract()
}

fn main() -> Result<()> {
    let arguments =
        std::env::args().skip(1).map(|text| text.parse()).collect::<Result<Vec<usize>, _>>()?;
    let n = arguments.first().copied().unwrap_or(64);
    let h = (n as f64).recip();
    let dt = (0.22 * h * h / VISCOSITY).min(VISCOSITY);
    let steps = arguments.get(1).copied().unwrap_or((END_TIME / dt) as usize);

    let device = Device::auto();
    let cavity =
        Equation::new(Medium::new([n, n]).cell_size(Direction::X, h).cell_size(Direction::Y, h));
    let mut model = Model::builder(&cavity).build(&device)?;
    let (mut u, mut v, mut p) =
        (Array2::zeros((n, n + 1)), Array2::zeros((n + 1, n)), Array2::<f64>::zeros((n, n)));
    let (start, mut projecting, mut iterations) = (Instant::now(), Duration::ZERO, 0);
    for step in 0..steps {
        let moved_v = advance(v.t(), u.t(), 0.0, dt);
        u = advance(u.view(), v.view(), 1.0, dt);
        v.assign(&moved_v.t());
        let before = Instant::now();
        let report = model.project([&mut u, &mut v], &mut p)?;
        ensure!(report.converged(), "step {step}: {report:?}");
        (projecting, iterations) =
            (projecting + before.elapsed(), iterations + report.lanes()[0].iterations);
    }
    let each = |total: f64| total / steps as f64;
    println!(
        "{}: {steps} steps on {n}² cells, each {:.2} ms, of which {:.2} ms are the projection with {:.1} iterations",
        device.description(),
        each(start.elapsed().as_secs_f64() * 1e3),
        each(projecting.as_secs_f64() * 1e3),
        each(iterations.into()),
    );

    let mut divergence = p.clone();
    model.divergence([&u, &v], &mut divergence)?;
    common::check(
        "largest divergence",
        divergence.fold(0.0, |most, value| value.abs().max(most)),
        1e-6,
    )?;
    if !arguments.is_empty() {
        return Ok(());
    }

    let mut stream = u.clone();
    stream.accumulate_axis_inplace(Axis(0), |&below, value| *value += below);
    let speed = Array2::from_shape_fn((n, n), |(y, x)| {
        (u[[y, x]] + u[[y, x + 1]]).hypot(v[[y, x]] + v[[y + 1, x]])
    });
    let panels = [
        Panel::potential(stream.slice(s![..;-1, ..n])),
        Panel::magnitude(speed.slice(s![..;-1, ..])),
    ];
    common::save("cavity.png", &panels, 2)?;
    let errors =
        [u.column(n / 2), v.row(n / 2)].into_iter().zip(GHIA).flat_map(|(line, points)| {
            points.map(|(position, expected)| (interpolate(line, position) - expected).abs())
        });
    common::check("largest gap to Ghia's velocities", errors.fold(0.0, f64::max), 0.01)
}
