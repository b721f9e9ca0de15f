//! Iteration counts in volumes, and with periodic sides.

use crate::solve;
use lanegrid::Device;
use lanegrid::poisson::{Direction, Equation, Medium, Model, Status};
use lanegrid_tests::diffusion::Case;
use lanegrid_tests::families::{FAMILIES, generate};
use lanegrid_tests::volumes::{self, VOLUMES};
use lanegrid_tests::{devices, fast_devices};
use ndarray::ArrayD;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// The iterations for white noise as the source, less its means where parts float.
#[track_caller]
fn iterations(device: &Device, equation: &Equation, shape: &[usize]) -> u32 {
    let rng = &mut SmallRng::seed_from_u64(0);
    let f = ArrayD::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0));
    let report = Model::builder(equation).build(device).unwrap().solve(&f, &mut f.clone()).unwrap();
    let lane = report.lanes()[0];
    assert!(matches!(lane.status, Status::Converged | Status::Incompatible), "{lane:?}");
    lane.iterations
}

#[test]
fn every_family_of_volumes_takes_at_most_seventeen_iterations() {
    for family in VOLUMES {
        for (shape, devices) in
            [([21, 24, 26], devices()), ([64; 3], fast_devices()), ([97, 31, 53], fast_devices())]
        {
            let k = volumes::conductivity(family, shape, 0);
            let equation = volumes::equation(family, Medium::new(shape).conductivity(&k));
            for device in devices {
                let found = iterations(device, &equation, &shape);
                assert!(found <= 17, "{family} {shape:?} took {found}");
            }
        }
    }
}

#[test]
fn every_family_converges_as_well_with_periodic_sides() {
    let planes = FAMILIES.iter().flat_map(|family| {
        [(128, 128), (127, 201)].map(|shape| (family, generate(family, shape, 0).ap().into_dyn()))
    });
    let cubes = VOLUMES.iter().flat_map(|family| {
        [[32; 3], [31, 33, 35]]
            .map(|shape| (family, volumes::conductivity(family, shape, 0).into_dyn()))
    });
    for (family, k) in planes.chain(cubes) {
        let thin = if matches!(*family, "anisotropic" | "layered3") { 0.1 } else { 1.0 };
        let closed =
            Equation::new(Medium::new(k.shape()).conductivity(&k).cell_size(Direction::X, thin));
        let periodic = [Direction::X, Direction::Y, Direction::Z][..k.ndim()]
            .iter()
            .fold(closed.clone(), |equation, &direction| equation.periodic(direction));
        for device in fast_devices() {
            let [closed, periodic] =
                [&closed, &periodic].map(|equation| iterations(device, equation, k.shape()));
            println!("{family} {:?}: {closed} closed, {periodic} periodic", k.shape());
            assert!(
                periodic <= closed + 2,
                "{family} {:?}: {periodic} against {closed}",
                k.shape()
            );
        }
    }
}

#[test]
fn extreme_contrast_converges_in_a_volume() {
    let blobs = volumes::conductivity("porous3", [30, 33, 36], 0);
    for contrast in [1e-12, 1e-6, 1e6, 1e12] {
        let k = blobs.mapv(|inside| if inside > 0.0 { contrast } else { 1.0 });
        let equation = volumes::equation("porous3", Medium::new(k.shape()).conductivity(&k))
            .side(lanegrid::poisson::Side::West, lanegrid::poisson::Boundary::value(1.0));
        for device in fast_devices() {
            let report = Model::builder(&equation)
                .build(device)
                .unwrap()
                .solve(0.0, &mut k.clone())
                .unwrap();
            assert!(
                report.converged() && report.lanes()[0].iterations <= 60,
                "{contrast:e}: {report:?}"
            );
        }
    }
}

/// With so few unknowns, each cycle's result is all but parallel to the last direction.
#[test]
fn systems_of_a_few_cells_take_a_few_iterations() {
    let rng = &mut SmallRng::seed_from_u64(0);
    for shape in [&[1, 3][..], &[2, 2], &[3, 1, 1], &[2, 2, 2], &[3, 3, 3]] {
        let batch = [&[2000], shape].concat();
        let open_share = if shape == [3, 3, 3] { 0.35 } else { 1.0 };
        let k = ArrayD::from_shape_simple_fn(&*batch, || {
            f64::from(rng.random_bool(open_share)) * 30_f64.powf(rng.random())
        });
        let f = k.mapv(|_| rng.random_range(-1.0..1.0));
        let closed = Equation::new(Medium::new(shape).conductivity(&k));
        for equation in
            [closed.clone().reaction(0.01), closed.clone().periodic(Direction::X), closed]
        {
            for device in fast_devices() {
                let report = Model::builder(&equation)
                    .build(device)
                    .unwrap()
                    .solve(&f, &mut f.clone())
                    .unwrap();
                for lane in report.lanes() {
                    assert!(
                        lane.status != Status::NotConverged && lane.iterations <= 12,
                        "{shape:?}: {lane:?}"
                    );
                }
            }
        }
    }
}

/// A short implicit time step is all but diagonal.
#[test]
fn a_plane_with_a_dominant_reaction_takes_two_iterations() {
    let shape = [70, 90];
    for reaction in [1234.5, 1.2345e6] {
        let equation = Equation::new(Medium::new(shape)).reaction(reaction);
        for device in devices() {
            assert!(iterations(device, &equation, &shape) <= 2, "{reaction} on {device:?}");
        }
    }
}

/// These need the cycle in `f64`, on conductances that `f32` holds exactly and on others.
#[test]
fn barely_anchored_planes_and_volumes_converge() {
    let rng = &mut SmallRng::seed_from_u64(0);
    for (shape, base) in [(&[70, 90][..], 2.0), (&[17, 18, 20], 2.0), (&[17, 18, 20], 2.1_f64)] {
        let mut case = Case::of(ArrayD::ones(shape));
        for direction in 0..shape.len() {
            let mut faces = shape.to_vec();
            faces[case.axis(direction)] += 1;
            let conductivity = || base.powi(rng.random_range(0..10));
            case.k[direction] = ArrayD::from_shape_simple_fn(faces, conductivity);
        }
        let noise = case.f.mapv(|_| rng.random_range(-1.0..1.0));
        case.f = &noise - noise.mean().unwrap();
        case.sigma.fill(0.5_f64.powi(46));
        for device in devices() {
            let (u, _) = solve(device, &case.equation(), &case.f, shape);
            let (residual, rounding) = case.residual(&u.view());
            assert!(residual <= 1e-10 + rounding, "{residual:e} on {device:?}");
        }
    }
}
