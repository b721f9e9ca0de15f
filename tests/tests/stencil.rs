//! The stencils against CSR operators, on every executor.

#![expect(clippy::reversed_empty_ranges, reason = "in `s!`, a negative index counts from the end")]

use lanegrid::stencil::{Jacobi, Schedule, Star};
use lanegrid::{Device, DeviceArray, Error, Float, Result};
use lanegrid_tests::{devices, fast_devices, seeded};
use nalgebra::DVector;
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use ndarray::{Array, Array2, Array3, ArrayView, Dimension, ShapeBuilder, s};
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// Values in `[−1, 1]`.
fn noise<T: Float, D: Dimension>(shape: impl ShapeBuilder<Dim = D>, seed: u64) -> Array<T, D> {
    let rng = &mut SmallRng::seed_from_u64(seed);
    Array::from_shape_simple_fn(shape, || T::nearest(rng.random_range(-1.0..1.0)))
}

fn poisoned<T: Float, D: Dimension>(shape: impl ShapeBuilder<Dim = D>) -> Array<T, D> {
    Array::from_elem(shape, T::nearest(f64::NAN))
}

fn vector<T: Float, D: Dimension>(array: ArrayView<T, D>) -> DVector<f64> {
    DVector::from_iterator(array.len(), array.iter().map(|&value| value.into()))
}

fn relaxed<T: Float>(
    device: &Device,
    jacobi: Jacobi,
    f: &Array2<T>,
    rhs: &Array2<T>,
) -> Result<Array2<T>> {
    let mut out = poisoned(f.dim());
    jacobi.run(device, f, rhs, &mut out)?;
    Ok(out)
}

/// One sweep is `M f + N rhs`.
fn sweep_matrices((ny, nx): (usize, usize), dx: f64, dy: f64) -> [CsrMatrix<f64>; 2] {
    let (mut m, mut n) = (CooMatrix::new(ny * nx, ny * nx), CooMatrix::new(ny * nx, ny * nx));
    let diagonal = 2.0 / (dx * dx) + 2.0 / (dy * dy);
    for (y, x) in ndarray::indices((ny, nx)) {
        let cell = y * nx + x;
        if y == 0 || x == 0 || y == ny - 1 || x == nx - 1 {
            m.push(cell, cell, 1.0);
            continue;
        }
        for (other, step) in [(cell - 1, dx), (cell + 1, dx), (cell - nx, dy), (cell + nx, dy)] {
            m.push(cell, other, 1.0 / (step * step * diagonal));
        }
        n.push(cell, cell, -1.0 / diagonal);
    }
    [CsrMatrix::from(&m), CsrMatrix::from(&n)]
}

fn jacobi_matches_csr<T: Float>(
    shape: (usize, usize),
    sweeps: u32,
    [dx, dy]: [f64; 2],
    seed: u64,
) -> TestCaseResult {
    let (f, rhs): (Array2<T>, _) = (noise(shape, seed), noise(shape, !seed));
    let [m, n] = sweep_matrices(shape, dx, dy);
    let (mut expected, load, mut bound) = (vector(f.view()), &n * vector(rhs.view()), 0.0);
    for _ in 0..sweeps {
        // M averages, so old errors do not grow. A sweep adds a few roundings to each side's.
        bound += 8.0 * T::EPSILON * (expected.amax() + load.amax());
        expected = &m * expected + &load;
    }
    let mut singly = f.clone();
    for _ in 0..sweeps {
        singly = relaxed(&Device::cpu(), Jacobi::new(1).spacing(dx, dy), &singly, &rhs)?;
    }
    for device in devices() {
        let found = relaxed(device, Jacobi::new(sweeps).spacing(dx, dy), &f, &rhs)?;
        let errors = vector(found.view()) - &expected;
        prop_assert!(
            errors.iter().all(|error| error.abs() <= bound),
            "off by {:e} on {device:?}",
            errors.amax()
        );
        prop_assert!(found == singly, "fused sweeps differ from single ones on {device:?}");
    }
    Ok(())
}

const STAR_TERMS: [[usize; 3]; 7] =
    [[2, 0, 0], [1, 0, 0], [0, 2, 0], [0, 1, 0], [0, 0, 2], [0, 0, 1], [0, 0, 0]];

fn star_matches_csr<T: Float>(
    range: (usize, usize, usize),
    tile: [usize; 3],
    [b_fortran, a_fortran]: [bool; 2],
    seed: u64,
) -> TestCaseResult {
    let b: Array3<T> = noise((range.0 + 2, range.1 + 2, range.2 + 2).set_f(b_fortran), seed);
    let mut matrix = CooMatrix::new(range.0 * range.1 * range.2, b.len());
    for (row, (i, j, k)) in ndarray::indices(range).into_iter().enumerate() {
        for [di, dj, dk] in STAR_TERMS {
            matrix.push(row, ((i + di) * b.dim().1 + j + dj) * b.dim().2 + k + dk, 0.25);
        }
    }
    let expected = &CsrMatrix::from(&matrix) * vector(b.view());
    let in_order = Array3::from_shape_fn(range, |(i, j, k)| {
        let terms = STAR_TERMS.map(|[di, dj, dk]| b[(i + di, j + dj, k + dk)]);
        T::nearest(0.25) * terms.into_iter().reduce(T::add).expect("there are seven")
    });
    for device in devices() {
        for schedule in
            [Schedule::Auto, Schedule::Tiles(tile), Schedule::CollapseTwo, Schedule::CollapseAll]
        {
            let mut a = poisoned(range.set_f(a_fortran));
            Star::new().schedule(schedule).run(device, &b, &mut a)?;
            // Each side rounds six sums of at most 7/4, by ε/2.
            let errors = vector(a.view()) - &expected;
            prop_assert!(
                errors.iter().all(|error| error.abs() <= 10.5 * T::EPSILON),
                "{schedule:?} on {device:?}"
            );
            prop_assert!(a == in_order, "{schedule:?} adds in another order on {device:?}");
        }
    }
    Ok(())
}

/// Without an interior, within a window, about one window, and several.
fn side() -> impl Strategy<Value = usize> {
    prop_oneof![1 => 0..4_usize, 2 => 4..50_usize, 2 => 120..136_usize, 3 => 136..400_usize]
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn jacobi_is_its_csr_operator(
        shape in (side(), side()),
        sweeps in prop_oneof![0..4_u32, 4..70_u32],
        spacing in prop::array::uniform2(0.1..3.0),
        seed: u64,
        single: bool,
    ) {
        if single {
            jacobi_matches_csr::<f32>(shape, sweeps, spacing, seed)?;
        } else {
            jacobi_matches_csr::<f64>(shape, sweeps, spacing, seed)?;
        }
    }

    #[test]
    fn every_star_schedule_is_its_csr_operator(
        range in (0..22_usize, 0..22_usize, prop_oneof![0..22_usize, 120..150_usize]),
        tile in prop::array::uniform3(prop_oneof![1..12_usize, Just(64), Just(usize::MAX)]),
        fortran in prop::array::uniform2(any::<bool>()),
        seed: u64,
        single: bool,
    ) {
        if single {
            star_matches_csr::<f32>(range, tile, fortran, seed)?;
        } else {
            star_matches_csr::<f64>(range, tile, fortran, seed)?;
        }
    }
}

#[test]
fn large_grids_give_the_bits_of_single_sweeps() -> Result<()> {
    fn check<T: Float>(shape: (usize, usize), sweeps: u32) -> Result<()> {
        let (f, rhs): (Array2<T>, _) = (noise(shape, 0), noise(shape, 1));
        let single = |f, _| relaxed(&Device::cpu(), Jacobi::new(1).spacing(0.7, 1.1), &f, &rhs);
        let singly = (0..sweeps).try_fold(f.clone(), single)?;
        for device in fast_devices() {
            assert!(
                relaxed(device, Jacobi::new(sweeps).spacing(0.7, 1.1), &f, &rhs)? == singly,
                "{shape:?}"
            );
        }
        Ok(())
    }
    for shape in [(1002, 1002), (2100, 2051), (3, 300_000), (300_000, 3)] {
        check::<f32>(shape, 53)?;
        check::<f64>(shape, 27)?;
    }
    Ok(())
}

#[test]
fn an_odd_number_of_sweeps_returns_the_latest_field() -> Result<()> {
    let f = Array2::from_shape_fn((3, 5), |(_, x)| if x == 0 { 64.0_f32 } else { 0.0 });
    for device in devices() {
        for (sweeps, interior) in
            [(1, [16.0, 0.0, 0.0]), (2, [16.0, 4.0, 0.0]), (3, [17.0, 4.0, 1.0])]
        {
            let mut expected = f.clone();
            expected.slice_mut(s![1, 1..4]).assign(&ndarray::arr1(&interior));
            assert_eq!(relaxed(device, Jacobi::new(sweeps), &f, &Array2::zeros((3, 5)))?, expected);
        }
    }
    Ok(())
}

#[test]
fn the_border_of_rhs_is_never_used() -> Result<()> {
    let (f, rhs): (Array2<f64>, _) = (noise((150, 141), 0), noise((150, 141), 1));
    let mut framed = poisoned(rhs.dim());
    framed.slice_mut(s![1..-1, 1..-1]).assign(&rhs.slice(s![1..-1, 1..-1]));
    for device in devices() {
        assert!(
            relaxed(device, Jacobi::new(9), &f, &framed)?
                == relaxed(device, Jacobi::new(9), &f, &rhs)?
        );
    }
    Ok(())
}

#[test]
fn tiles_that_do_not_divide_the_range_visit_each_cell_once() -> Result<()> {
    let square = |index: usize| (index * index) as f32;
    let b = Array3::from_shape_fn((67, 7, 37), |(z, y, x)| {
        square(x) + 2.0 * square(y) + 3.0 * square(z)
    });
    // Along an axis, (t + 2)² + (t + 1)² = 2t² + 6t + 5.
    let expected = Array3::from_shape_fn((65, 5, 35), |(z, y, x)| {
        (7.0 * b[(z, y, x)] + (6 * x + 12 * y + 18 * z + 30) as f32) / 4.0
    });
    for device in devices() {
        for tile in [[1, 1, 1], [4, 4, 32], [3, 5, 7], [128, 1, 1]] {
            let mut framed = Array3::from_elem(b.dim(), -1.0);
            Star::new().schedule(Schedule::Tiles(tile)).run(
                device,
                &b,
                framed.slice_mut(s![1..-1, 1..-1, 1..-1]),
            )?;
            assert_eq!(framed.slice(s![1..-1, 1..-1, 1..-1]), expected);
            assert_eq!(framed.iter().filter(|&&value| value != -1.0).count(), 11_375);
        }
    }
    Ok(())
}

#[test]
fn planes_too_large_for_the_cache_give_the_same_bits() -> Result<()> {
    fn check<T: Float>(range: (usize, usize, usize)) -> Result<()> {
        let b: Array3<T> = noise((range.0 + 2, range.1 + 2, range.2 + 2), 0);
        let mut expected = poisoned(range);
        Star::new().schedule(Schedule::CollapseTwo).run(&Device::cpu(), &b, &mut expected)?;
        for device in devices() {
            let mut a = poisoned(range);
            Star::new().run(device, &b, &mut a)?;
            assert!(a == expected, "{range:?} on {device:?}");
        }
        Ok(())
    }
    check::<f32>((1, 325, 4102))?;
    check::<f64>((3, 165, 4099))
}

#[test]
fn host_arrays_may_start_at_any_element() -> Result<()> {
    let b: Array3<f32> = noise((5, 7, 8), 0);
    let mut expected = poisoned((3, 5, 6));
    Star::new().run(&Device::cpu(), &b, &mut expected)?;
    for (b_start, a_start) in [(0, 1), (1, 0), (1, 1)] {
        let input = [&[0.0][..b_start], b.as_slice().unwrap()].concat();
        let mut output = vec![f32::NAN; a_start + expected.len()];
        let b = ndarray::ArrayView3::from_shape(b.dim(), &input[b_start..]).unwrap();
        let mut a =
            ndarray::ArrayViewMut3::from_shape(expected.dim(), &mut output[a_start..]).unwrap();
        Star::new().schedule(Schedule::Tiles([2, 4, 6])).run(&Device::cpu(), b, a.view_mut())?;
        assert_eq!(a, expected);
    }
    Ok(())
}

#[test]
fn device_arrays_work_in_place_in_either_order() -> Result<()> {
    let b: Array3<f64> = noise((9, 6, 5).f(), 0);
    let (f, rhs): (Array2<f32>, _) = (noise((40, 200), 0), noise((40, 200), 1));
    for device in devices() {
        let mut expected = poisoned((7, 4, 3));
        Star::new().run(device, &b, &mut expected)?;
        let on_device = DeviceArray::upload(device, b.t())?.reversed_axes();
        let mut a = DeviceArray::zeros(device, &[3, 4, 7])?.reversed_axes();
        Star::new().run(device, &on_device, &mut a)?;
        assert_eq!(a.download()?, expected.into_dyn());
        let error =
            Star::new().run(device, &on_device, &mut DeviceArray::zeros(device, &[7, 4, 3])?);
        assert_eq!(error.unwrap_err().to_string(), "a is in C order, expected in Fortran order");

        let (mut field, mut out) =
            (DeviceArray::upload(device, &f)?, DeviceArray::zeros(device, f.shape())?);
        for _ in 0..2 {
            Jacobi::new(20).run(device, &field, &rhs, &mut out)?;
            field.assign(&out)?;
        }
        assert_eq!(field.download()?, relaxed(device, Jacobi::new(40), &f, &rhs)?.into_dyn());
        assert!(matches!(
            field.assign(&DeviceArray::zeros(device, &[200, 40])?),
            Err(Error::Shape { .. })
        ));
    }
    Ok(())
}

#[test]
fn a_star_of_an_array_without_an_interior_is_empty() -> Result<()> {
    for device in devices() {
        for shape in [[0, 5, 5], [5, 1, 5], [5, 5, 2]] {
            let mut a = DeviceArray::<f32>::zeros(device, &Star::output_shape(&shape))?;
            Star::new().run(device, &Array3::ones(shape), &mut a)?;
            assert!(a.download()?.is_empty());
        }
    }
    Ok(())
}

#[test]
fn bad_calls_get_typed_errors() {
    let (device, plane, block) =
        (Device::checked(), Array2::<f32>::zeros((4, 5)), Array3::<f32>::zeros((4, 5, 6)));
    let message = |result: Result<()>| result.unwrap_err().to_string();
    let jacobi = Jacobi::new(1);
    assert_eq!(
        message(jacobi.run(&device, &plane, plane.t(), &mut plane.clone())),
        "rhs has shape [5, 4], expected [4, 5]"
    );
    assert_eq!(
        message(jacobi.run(&device, &plane, &plane, &mut block.clone())),
        "out has shape [4, 5, 6], expected [4, 5]"
    );
    assert_eq!(
        message(jacobi.run(&device, &block, &block, &mut block.clone())),
        "f has shape [4, 5, 6], expected 2 axes"
    );
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e-30] {
        for jacobi in [jacobi.spacing(bad, 1.0), jacobi.spacing(1.0, bad)] {
            assert!(
                matches!(relaxed(&device, jacobi, &plane, &plane), Err(Error::Argument { .. })),
                "{jacobi:?}"
            );
        }
    }
    assert_eq!(
        message(Star::new().run(&device, &block, &mut block.clone())),
        "a has shape [4, 5, 6], expected [2, 3, 4]"
    );
    assert_eq!(
        message(Star::new().schedule(Schedule::Tiles([4, 0, 4])).run(
            &device,
            &block,
            &mut Array3::zeros((2, 3, 4))
        )),
        "the tile is [4, 0, 4], expected at least one cell along each axis"
    );
}
