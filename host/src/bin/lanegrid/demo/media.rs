//! The demo's conductivity fields. Zero is solid.

use fastrand::Rng;
use ndarray::{Array2, s};
use std::f64::consts::TAU;

/// Cells along each side of a lane.
const SIDE: usize = 324;

type Field = Array2<f64>;
type Generator = fn() -> Field;

/// Each lane's name and generator.
pub const MEDIA: [(&str, Generator); 6] = [
    ("cylinders", cylinders),
    ("maze", maze),
    ("porous", porous),
    ("rings", rings),
    ("lognormal", lognormal),
    ("cracks", cracks),
];

/// Samples a function of `(x, y)` in the unit square at the cell centres.
fn sample(function: impl Fn(f64, f64) -> f64) -> Field {
    let centre = |index| (index as f64 + 0.5) / SIDE as f64;
    Field::from_shape_fn((SIDE, SIDE), |(y, x)| function(centre(x), centre(y)))
}

/// A nearly Gaussian field of unit variance: plane waves with about `cycles` periods a side.
fn waves(cycles: f64, seed: u64) -> Field {
    const COUNT: usize = 32;
    let mut rng = Rng::with_seed(seed);
    let mut field = Field::zeros((SIDE, SIDE));
    for _ in 0..COUNT {
        let step = TAU * cycles * (0.5 + rng.f64()) / SIDE as f64;
        let ((along_y, along_x), phase) = ((TAU * rng.f64()).sin_cos(), TAU * rng.f64());
        // sin(a + b) = sin a cos b + cos a sin b takes the sines out of the loop over cells.
        let columns: Vec<_> = (0..SIDE).map(|x| (step * along_x * x as f64).sin_cos()).collect();
        for (y, mut row) in field.outer_iter_mut().enumerate() {
            let (sin, cos) = (step * along_y * y as f64 + phase).sin_cos();
            row.iter_mut().zip(&columns).for_each(|(sum, (s, c))| *sum += sin * c + cos * s);
        }
    }
    field * (2.0 / COUNT as f64).sqrt()
}

/// Discs of many sizes that do not touch.
fn cylinders() -> Field {
    let mut rng = Rng::with_seed(1);
    let mut discs: Vec<[f64; 3]> = Vec::new();
    for attempt in 0..160 {
        let (x, y, radius) = (rng.f64(), rng.f64(), 0.14 / (1.0 + 0.03 * f64::from(attempt)));
        let clears = |&[cx, cy, other]: &[f64; 3]| (x - cx).hypot(y - cy) > radius + other + 0.03;
        if (radius..1.0 - radius).contains(&x) && discs.iter().all(clears) {
            discs.push([x, y, radius]);
        }
    }
    sample(|x, y| {
        discs.iter().all(|[cx, cy, r]| (x - cx).powi(2) + (y - cy).powi(2) > r * r).into()
    })
}

/// A loop-free maze, dug depth first, with one door on the left and one on the right.
fn maze() -> Field {
    const PITCH: usize = 20;
    const WALL: usize = 4;
    const ROOMS: usize = (SIDE - WALL) / PITCH;
    let span = |a: usize, b: usize| a.min(b) * PITCH + WALL..(a.max(b) + 1) * PITCH;
    let mut rng = Rng::with_seed(2);
    let mut k = Field::zeros((SIDE, SIDE));
    let mut path = vec![(0_usize, 0_usize)];
    while let Some(&(y, x)) = path.last() {
        let around = [(y, x + 1), (y, x.wrapping_sub(1)), (y + 1, x), (y.wrapping_sub(1), x)];
        let is_undug = |&(y, x): &(usize, usize)| {
            y < ROOMS && x < ROOMS && k[[y * PITCH + WALL, x * PITCH + WALL]] == 0.0
        };
        match rng.choice(around.into_iter().filter(is_undug).collect::<Vec<_>>()) {
            Some(next) => {
                k.slice_mut(s![span(y, next.0), span(x, next.1)]).fill(1.0);
                path.push(next);
            }
            None => _ = path.pop(),
        }
    }
    k.slice_mut(s![span(0, 0), ..WALL]).fill(1.0);
    k.slice_mut(s![span(ROOMS - 1, ROOMS - 1), SIDE - WALL..]).fill(1.0);
    k
}

/// Grains, with sealed pockets among them.
fn porous() -> Field {
    waves(13.0, 3).mapv(|height| (height < 0.3).into())
}

/// Concentric walls with gaps at alternating angles, round a barrier that the flow cannot skirt.
fn rings() -> Field {
    sample(|x, y| {
        let (x, y) = (x - 0.5, y - 0.5);
        let radius = x.hypot(y) / 0.085;
        let across_gap = if (radius as usize).is_multiple_of(2) { x } else { y };
        let is_ring = radius < 6.0 && radius.fract() < 0.2 && radius > 1.0;
        let is_barrier = x.abs() < 0.008 && y.abs() > 0.085;
        (!(is_barrier || is_ring && across_gap.abs() > 0.035)).into()
    })
}

/// No mask, but conductivities over six decades.
fn lognormal() -> Field {
    waves(6.0, 4).mapv(|height| 10_f64.powf(height.clamp(-3.0, 3.0)))
}

/// Thin, straight, insulating cracks.
fn cracks() -> Field {
    let mut rng = Rng::with_seed(5);
    let cracks: Vec<_> =
        (0..45).map(|_| (rng.f64(), rng.f64(), (TAU * rng.f64()).sin_cos())).collect();
    sample(|x, y| {
        let misses = |(cx, cy, (sin, cos)): &(f64, f64, (f64, f64))| {
            let (x, y) = (x - cx, y - cy);
            (x * cos + y * sin).abs() > 0.11 || (y * cos - x * sin).abs() > 0.005
        };
        cracks.iter().all(misses).into()
    })
}
