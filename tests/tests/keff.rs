//! Effective conductivity, against known answers.

use lanegrid::poisson::{Direction, KeffLane, Medium, Status, keff, keff_with_potentials};
use lanegrid::{Defect, Device, Error};
use lanegrid_tests::{devices, fast_devices};
use ndarray::{Array, Array2, Array3, Axis, Dimension, array};

const TOLERANCE: f64 = 1e-8;

fn lanes<D: Dimension>(device: &Device, k: &Array<f64, D>, direction: Direction) -> Vec<KeffLane> {
    let medium = Medium::new(&k.shape()[k.ndim() - 2..]).conductivity(k);
    keff(device, &medium, direction, TOLERANCE).unwrap().lanes
}

#[track_caller]
fn assert_right(lane: &KeffLane, expected: f64) {
    assert_eq!(lane.report.status, Status::Converged, "{lane:?}");
    assert!((lane.keff / expected - 1.0).abs() <= TOLERANCE, "{lane:?} is not {expected:e}");
}

/// Equally thick layers across x, and their harmonic mean.
fn in_series(layers: &[f64]) -> (Array2<f64>, f64) {
    let k = Array2::from_shape_fn((13, 11 * layers.len()), |(_, x)| layers[x / 11]);
    (k, layers.len() as f64 / layers.iter().map(|k| k.recip()).sum::<f64>())
}

#[test]
fn each_axis_of_a_volume_has_its_own_conductivity() {
    let layers = Array3::from_shape_fn((6, 5, 7), |(z, ..)| if z < 2 { 1.0 } else { 4.0 });
    let medium = Medium::new(layers.shape())
        .conductivity(&layers)
        .conductivity_along(Direction::Y, 7.0)
        .cell_sizes(Direction::Z, &[2.0, 2.0, 1.0, 1.0, 1.0, 1.0])
        .cell_size(Direction::X, 0.3);
    for device in devices() {
        for (direction, expected) in [(Direction::X, 2.5), (Direction::Y, 7.0), (Direction::Z, 1.6)]
        {
            assert_right(&keff(device, &medium, direction, TOLERANCE).unwrap().lanes[0], expected);
        }
    }
}

#[test]
fn the_first_lanes_give_their_potentials() {
    // Lane `l` is two layers of 1 and `l + 1`, in more cells than are downloaded at once.
    let k = Array3::from_shape_fn((3, 260, 256), |(l, _, x)| (1 + l * (x / 128)) as f64);
    let medium = Medium::new([260, 256]).conductivity(&k);
    for device in fast_devices() {
        let (_, potentials) =
            keff_with_potentials(device, &medium, Direction::X, TOLERANCE, 2).unwrap();
        assert_eq!(potentials.len(), 2);
        for (second, potential) in [1.0, 2.0].into_iter().zip(potentials) {
            assert_eq!(potential.shape(), [260, 256]);
            let resistance = |x: f64| x.min(128.0) + (x - 128.0).max(0.0) / second;
            for (cell, u) in potential.indexed_iter() {
                let exact = 1.0 - resistance(cell[1] as f64 + 0.5) / resistance(256.0);
                assert!((u - exact).abs() < 1e-7, "{u} at {cell:?}");
            }
        }
    }
}

#[test]
fn without_a_path_keff_is_exactly_zero() {
    let corners = array![[1., 1., 0., 1., 1.], [0., 0., 1., 0., 0.], [1., 0., 0., 0., 1.]];
    for device in devices() {
        for (k, floating) in [(&corners, 1), (&Array2::zeros((3, 5)), 0)] {
            let lane = &lanes(device, k, Direction::X)[0];
            assert_eq!((lane.keff, lane.report.status), (0.0, Status::Converged));
            assert_eq!(lane.report.floating_components, floating);
        }
    }
}

#[test]
fn a_path_that_turns_back_is_found() {
    let rows = ["####.", "...#.", ".###.", ".#...", ".####"];
    let k = Array2::from_shape_fn((5, 5), |(y, x)| f64::from(rows[y].as_bytes()[x] == b'#'));
    for device in devices() {
        assert_right(&lanes(device, &k, Direction::X)[0], 1.0 / 13.0);
    }
}

#[test]
fn walls_lie_half_a_cell_out() {
    let layers = Array2::from_shape_fn((4, 4), |(_, x)| if x < 2 { 1.0 } else { 100.0 });
    for device in devices() {
        assert_right(&lanes(device, &layers, Direction::X)[0], 200.0 / 101.0);
        assert_right(&lanes(device, &layers, Direction::Y)[0], 50.5);
        for shape in [(4, 4), (1, 1), (1, 7), (5, 3)] {
            let open = Array2::<f32>::ones(shape);
            let medium =
                Medium::new(open.shape()).conductivity(&open).cell_size(Direction::X, 20.0);
            for direction in [Direction::X, Direction::Y] {
                assert_right(&keff(device, &medium, direction, TOLERANCE).unwrap().lanes[0], 1.0);
            }
        }
    }
}

#[test]
fn any_units_will_do() {
    for device in devices() {
        for unit in [1e-290, 1e-200, 1e-20, 1e20, 1e200, 1e300] {
            let (k, expected) = in_series(&[unit, 7.0 * unit]);
            assert_right(&lanes(device, &k, Direction::X)[0], expected);
        }
    }
}

#[test]
fn two_layers_of_any_contrast_are_right_in_either_order() {
    for device in fast_devices() {
        for contrast in [1e6, 1e8, 1e10, 1e12, 1e14] {
            for layers in [[contrast, 1.0], [1.0, contrast], [1.0, 1.0 / contrast]] {
                let (k, expected) = in_series(&layers);
                assert_right(&lanes(device, &k, Direction::X)[0], expected);
                assert_right(&lanes(device, &k.reversed_axes(), Direction::Y)[0], expected);
            }
        }
    }
}

/// A good conductor that touches neither wall is the hardest case for rounding.
#[test]
fn the_error_bound_holds_whether_or_not_a_lane_converges() {
    for device in fast_devices() {
        for exponent in (2..=30).step_by(2) {
            let good = 10_f64.powi(exponent);
            let (k, expected) = in_series(&[good, 1.0, good, 3.0, good]);
            let lane = &lanes(device, &k, Direction::X)[0];
            let error = (lane.keff / expected - 1.0).abs();
            // The sums over cells round too.
            assert!(error <= lane.error_bound + 64.0 * f64::EPSILON, "{good:e}: {lane:?}");
            if exponent <= 8 || lane.report.status != Status::NotConverged {
                assert_right(lane, expected);
            }
        }
    }
}

#[test]
fn a_lane_is_the_same_beside_blocked_hard_and_non_finite_ones() {
    let plain = Array2::from_shape_fn((13, 22), |(y, x)| ((y * 7 + x * x) % 9) as f64);
    let with_cell = |mut k: Array2<f64>, value| {
        k[[5, 5]] = value;
        k
    };
    let batch = [
        with_cell(plain.clone(), f64::NAN),
        with_cell(plain.clone(), f64::INFINITY),
        with_cell(Array2::zeros((13, 22)), f64::NEG_INFINITY),
        in_series(&[1.0, 0.0]).0,
        in_series(&[1e14, 1.0]).0,
        plain,
    ];
    let stacked = ndarray::stack(Axis(0), &batch.each_ref().map(|k| k.view())).unwrap();
    for device in devices() {
        let together = lanes(device, &stacked, Direction::X);
        for lane in &together[..3] {
            assert!(lane.report.status == Status::NonFinite && lane.keff.is_nan(), "{lane:?}");
        }
        for (lane, k) in together.iter().zip(&batch).skip(3) {
            let alone = &lanes(device, k, Direction::X)[0];
            assert_eq!(lane.report.status, Status::Converged);
            assert_eq!((lane.keff, lane.report.iterations), (alone.keff, alone.report.iterations));
        }
    }
}

#[test]
fn bad_input_is_a_typed_error() {
    let error = |medium: Medium, tolerance| {
        keff(&Device::cpu(), &medium, Direction::X, tolerance).unwrap_err()
    };
    let good = Array3::ones((3, 2, 4));
    let mut negative = good.clone();
    (negative[[1, 1, 2]], negative[[2, 0, 0]]) = (-1e-300, -1.0);
    assert_eq!(
        error(Medium::new([2, 4]).conductivity(&negative), TOLERANCE),
        Error::Coefficient { lane: 1, cell: vec![1, 2], defect: Defect::Negative("k") }
    );
    for shape in [&[4][..], &[0, 4], &[0, 2, 2], &[1, 1, 2, 2]] {
        let misshapen = Array::<f64, _>::ones(shape);
        let as_k = error(Medium::new([2, 4]).conductivity(&misshapen), TOLERANCE);
        let as_ky = error(
            Medium::new([2, 4]).conductivity(&good).conductivity_along(Direction::Y, &misshapen),
            TOLERANCE,
        );
        assert!(matches!(as_k, Error::Shape { array: "k", .. }), "{as_k}");
        assert!(matches!(as_ky, Error::Shape { array: "ky", .. }), "{as_ky}");
    }
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let as_size =
            error(Medium::new([2, 4]).conductivity(&good).cell_size(Direction::X, bad), TOLERANCE);
        assert!(matches!(as_size, Error::Argument { .. }), "{as_size}");
        assert!(matches!(
            error(Medium::new([2, 4]).conductivity(&good), bad),
            Error::Argument { .. }
        ));
    }
}
