//! Known answers: manufactured solutions, published constants, and extruded planes.

use crate::{assert_near, solve};
use lanegrid::Device;
use lanegrid::poisson::{Boundary, Direction, Equation, Medium, keff};
use lanegrid_tests::diffusion::{Case, Wall};
use lanegrid_tests::families::generate;
use lanegrid_tests::{devices, fast_devices};
use ndarray::{Array2, ArrayD, Axis, Dimension, IxDyn};
use std::f64::consts::TAU;

/// `u = Π sin(2π x_d + 0.3 + d)` and `k = 2 + cos 2πx` on the unit box, with `σ = 1`. Points have `x` first.
mod exact {
    use super::TAU;

    fn phase(at: &[f64], direction: usize) -> f64 {
        TAU * at[direction] + 0.3 + direction as f64
    }

    pub fn u(at: &[f64]) -> f64 {
        (0..at.len()).map(|direction| phase(at, direction).sin()).product()
    }

    pub fn slope(at: &[f64], along: usize) -> f64 {
        let factor = |direction| {
            if direction == along {
                TAU * phase(at, along).cos()
            } else {
                phase(at, direction).sin()
            }
        };
        (0..at.len()).map(factor).product()
    }

    pub fn k(at: &[f64]) -> f64 {
        2.0 + (TAU * at[0]).cos()
    }

    pub fn f(at: &[f64]) -> f64 {
        u(at) * (1.0 + k(at) * TAU * TAU * at.len() as f64)
            + TAU * (TAU * at[0]).sin() * slope(at, 0)
    }
}

/// The largest error on `n` cells a side, which are of unequal sizes.
fn manufactured_error(device: &Device, rank: usize, n: usize, kind: &str) -> f64 {
    let edge =
        |index: usize| index as f64 / n as f64 + 0.04 * (TAU * index as f64 / n as f64).sin();
    let centre = |cell: &[usize]| -> Vec<f64> {
        cell.iter().rev().map(|&at| edge(at).midpoint(edge(at + 1))).collect()
    };
    let sample = |field: fn(&[f64]) -> f64| {
        ArrayD::from_shape_fn(vec![n; rank], |cell| field(&centre(cell.slice())))
    };
    let mut case = Case::of(sample(exact::k));
    case.widths.fill((0..n).map(|index| edge(index + 1) - edge(index)).collect());
    (case.f, case.sigma) = (sample(exact::f), sample(|_| 1.0));
    for side in 0..2 * rank {
        let on_side = |value: &dyn Fn(f64, f64) -> f64| {
            ArrayD::from_shape_fn(vec![n; rank - 1], |cell: IxDyn| {
                let mut at = centre(cell.slice());
                at.insert(side / 2, [1.0, 0.0][side % 2]);
                value(
                    exact::u(&at),
                    [1.0, -1.0][side % 2] * exact::k(&at) * exact::slope(&at, side / 2),
                )
            })
        };
        case.sides[side] = match kind {
            "value" => Wall::Value(on_side(&|u, _| u)),
            "inflow" => Wall::Inflow(on_side(&|_, inflow| inflow)),
            "robin" => Wall::Robin(on_side(&|_, _| 5.0), on_side(&|u, inflow| u + inflow / 5.0)),
            _ => Wall::Periodic,
        };
    }
    let (u, _) = solve(device, &case.equation(), &case.f, case.shape());
    (u - sample(exact::u)).fold(0.0, |most, error| error.abs().max(most))
}

#[test]
fn every_kind_of_side_is_of_second_order() {
    for device in fast_devices() {
        for kind in ["value", "inflow", "robin", "periodic"] {
            for (rank, sizes) in [(2, [33, 99]), (3, [15, 45])] {
                let [coarse, fine] = sizes.map(|n| manufactured_error(device, rank, n, kind));
                let order = (coarse / fine).ln() / 3_f64.ln();
                assert!(
                    (1.85..2.2).contains(&order),
                    "{kind} in {rank} dimensions has order {order}"
                );
            }
        }
    }
}

/// The scheme's value on 64, 128, 256 and 512 cells a side, and the continuum's.
#[track_caller]
fn assert_table(value: impl Fn(&Device, usize) -> f64, table: [f64; 4], continuum: f64) {
    for device in fast_devices() {
        let found = [64, 128, 256, 512].map(|n| value(device, n));
        assert_near(&found, &table, 1e-9);
        assert!((found[3] / continuum - 1.0).abs() < 2e-4);
    }
}

/// The integral of the `u` with `−∇²u = 1` that is 0 around the open cells of a square.
fn integral(device: &Device, open: &Array2<bool>, side: f64) -> f64 {
    let h = side / open.nrows() as f64;
    let medium =
        Medium::new(open.shape()).mask(open).cell_size(Direction::X, h).cell_size(Direction::Y, h);
    let equation = Equation::new(medium).all_sides(Boundary::value(0.0)).solid_value(0.0);
    solve(device, &equation, 1.0, open.shape()).0.sum() * h * h
}

/// That of a unit square with `k = 10` at the points `(x, y)` from its centre that are `inside`.
fn keff_with_inclusion(device: &Device, n: usize, inside: fn(f64, f64) -> bool) -> f64 {
    let at = |index: usize| (index as f64 + 0.5) / n as f64 - 0.5;
    let k = Array2::from_shape_fn((n, n), |(y, x)| if inside(at(x), at(y)) { 10.0 } else { 1.0 });
    keff(device, &Medium::new([n, n]).conductivity(&k), Direction::X, 1e-10).unwrap().lanes[0].keff
}

#[test]
fn the_square_has_saint_venants_torsion_constant() {
    let torsion =
        |device: &Device, n| 4.0 * integral(device, &Array2::from_elem((n, n), true), 1.0);
    assert_table(torsion, [0.1407094714, 0.1406101458, 0.1405852989, 0.1405790860], 0.1405770);
}

#[test]
fn the_l_shape_has_its_known_energy() {
    let open = |n| Array2::from_shape_fn((n, n), |(y, x)| x < n / 2 || y < n / 2);
    let energy = |device: &Device, n| integral(device, &open(n), 2.0);
    assert_table(energy, [0.2149246898, 0.2143499588, 0.2141688805, 0.2141088067], 0.2140758);
}

#[test]
fn a_square_inclusion_has_obnosovs_conductivity() {
    let square =
        |device: &Device, n| keff_with_inclusion(device, n, |x, y| x.abs().max(y.abs()) < 0.25);
    assert_table(
        square,
        [1.5425789474, 1.5436220867, 1.5440026984, 1.5441411133],
        (31.0_f64 / 13.0).sqrt(),
    );
}

#[test]
fn an_array_of_cylinders_has_the_conductivity_of_perrins_series() {
    let disc =
        |device: &Device, n| keff_with_inclusion(device, n, |x, y| (x * x + y * y) * TAU < 0.6);
    assert_table(disc, [1.6508332348, 1.6512906085, 1.6526437995, 1.6521259108], 1.652036);
}

#[test]
fn a_plane_extruded_along_any_axis_keeps_its_answer() {
    let k = generate("porous", (19, 26), 0).ap().into_dyn();
    let f = k.mapv(f64::sin);
    let anchored = |k: ArrayD<f64>, walls: [usize; 2]| Case {
        sigma: k.mapv(|_| 0.01),
        ..Case::of(k).with_walls(walls)
    };
    for device in devices() {
        let (flat, _) = solve(device, &anchored(k.clone(), [1, 2]).equation(), &f, k.shape());
        for (axis, walls) in [(0, [1, 2]), (1, [1, 4]), (2, [3, 4])] {
            for depth in [1, 2, 7] {
                let extrude = |plane: &ArrayD<f64>| {
                    ndarray::stack(Axis(axis), &vec![plane.view(); depth]).unwrap()
                };
                let closed = anchored(extrude(&k), walls);
                for case in [closed.clone().periodic(2 - axis), closed] {
                    let (deep, _) = solve(device, &case.equation(), &extrude(&f), case.shape());
                    assert_near(&deep, &extrude(&flat), 1e-6);
                }
            }
        }
    }
}
