//! Iteration counts on hard media.

use crate::solve_converged;
use lanegrid_tests::families::{FAMILIES, generate, smooth_noise, with_noise};
use lanegrid_tests::problem::{Batch, Problem};
use lanegrid_tests::{devices, fast_devices};
use nalgebra::DVector;
use ndarray::{Array2, Axis};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

#[track_caller]
fn assert_iterations(name: &str, problem: &Problem, devices: &[lanegrid::Device], most: u32) {
    for device in devices {
        let iterations = solve_converged(device, problem).1.iterations;
        println!("{name} {:?}: {iterations}", problem.b.dim());
        assert!(iterations <= most, "{name} took {iterations} iterations on {device:?}");
    }
}

#[test]
fn every_family_takes_at_most_fifteen_iterations() {
    for family in FAMILIES {
        assert_iterations(family, &generate(family, (64, 64), 0), devices(), 15);
        for shape in [(128, 128), (333, 517), (1024, 1024)] {
            assert_iterations(family, &generate(family, shape, 0), fast_devices(), 15);
        }
    }
}

#[test]
fn a_deep_hierarchy_has_the_same_bits_on_every_executor() {
    let maze = generate("maze", (370, 360), 1);
    let expected = solve_converged(&lanegrid::Device::cpu(), &maze);
    assert!(expected.1.iterations <= 15, "{:?}", expected.1);
    for device in devices() {
        assert!(solve_converged(device, &maze) == expected, "on {device:?}");
    }
}

/// The medium between two walls, held at 1 and 0.
fn between_walls(k: &Array2<f64>) -> Problem {
    Problem::medium(k, 1.0)
        .with_wall(1, 1.0, |cell| 2.0 * k[cell])
        .with_wall(0, 0.0, |cell| 2.0 * k[cell])
}

#[test]
fn extreme_contrast_converges() {
    let rng = &mut SmallRng::seed_from_u64(0);
    let shape = (200, 260);
    let (blobs, white) = (
        smooth_noise(shape, 3.0, rng),
        Array2::from_shape_simple_fn(shape, || rng.random::<f64>()),
    );
    for decades in [4, 8, 12, 16, 24] {
        let contrast = 10_f64.powi(decades);
        let media = [
            ("islands", blobs.mapv(|g| if g > 0.5 { contrast } else { 1.0 })),
            ("barriers", blobs.mapv(|g| if g > -0.5 { contrast } else { 1.0 })),
            ("smooth", blobs.mapv(|g| contrast.powf(g.clamp(-3.0, 3.0) / 6.0))),
            ("white", white.mapv(|share| contrast.powf(share))),
        ];
        for (name, k) in media {
            assert_iterations(
                &format!("{name} at {contrast:e}"),
                &between_walls(&k),
                fast_devices(),
                60,
            );
        }
    }
}

#[test]
fn floating_media_converge_at_extreme_contrast() {
    let rng = &mut SmallRng::seed_from_u64(0);
    for (contrast, open_share) in [(1e10, 1.0), (1e12, 0.6), (1e14, 1.0), (1e14, 0.6)] {
        let mut draw = || {
            f64::from(rng.random_bool(open_share))
                * if rng.random_bool(0.3) { contrast } else { 1.0 }
        };
        let mut problem = Problem::medium(&Array2::from_shape_simple_fn((64, 64), &mut draw), 1.0);
        let b = problem.csr() * DVector::from_fn(64 * 64, |_, _| rng.random::<f64>());
        problem.b = Array2::from_shape_fn((64, 64), |(y, x)| b[64 * y + x]);
        assert_iterations(&format!("{contrast:e}"), &problem, fast_devices(), 60);
    }
}

/// An `f32` cycle stalls on these, so the lanes start again in `f64`.
#[test]
fn barely_anchored_media_converge_beside_easy_ones() -> lanegrid::Result<()> {
    let floating = with_noise(Problem::medium(&generate("lognormal", (70, 90), 0).ap(), 1.0), 0);
    let mut one_sink = floating.clone();
    one_sink.sink[(7, 9)] = 1e-13 * floating.ap()[(7, 9)];
    let all_sinks = Problem { sink: floating.ap() * 1e-14, ..floating };
    let lanes = [one_sink, generate("porous", (70, 90), 0), all_sinks];
    for device in devices() {
        let (x, report) = Batch::of(&lanes).solve(device)?;
        for (lane, problem) in lanes.iter().enumerate() {
            let (alone, alone_report) = solve_converged(device, problem);
            assert!(alone_report.iterations <= 40, "{alone_report:?}");
            assert_eq!(report.lanes()[lane], alone_report);
            assert!(x.index_axis(Axis(0), lane) == alone);
        }
    }
    Ok(())
}

#[test]
fn awkward_masks_converge() {
    let rng = &mut SmallRng::seed_from_u64(0);
    let mask = |shape, open: fn(usize, usize) -> bool| {
        Array2::from_shape_fn(shape, |(y, x)| f64::from(open(y, x)))
    };
    let media = [
        ("comb", mask((64, 2000), |y, x| y < 2 || x % 2 == 0)),
        ("channels", mask((600, 300), |y, x| !(8..292).contains(&x) || y % 2 == 0)),
        ("serpentine", mask((127, 128), |y, x| y % 2 == 0 || x == (y / 2 % 2) * 127)),
        ("dominoes", mask((90, 90), |y, x| y % 2 == 0 && x % 3 > 0)),
        (
            "percolation",
            Array2::from_shape_simple_fn((400, 400), || f64::from(rng.random_bool(0.6))),
        ),
    ];
    for (name, k) in media {
        assert_iterations(name, &with_noise(Problem::medium(&k, 1.0), 0), fast_devices(), 30);
    }
    let long_teeth = mask((256, 256), |y, x| y == 0 || x % 2 == 0);
    assert_iterations(
        "long teeth",
        &with_noise(Problem::medium(&long_teeth, 1.0), 0),
        fast_devices(),
        45,
    );
    let comb = mask((12, 400), |y, x| y < 2 || x % 2 == 0);
    assert_iterations("small comb", &with_noise(Problem::medium(&comb, 1.0), 0), devices(), 30);
}
