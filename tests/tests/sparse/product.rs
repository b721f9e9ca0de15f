//! `y = α A x + β y`.

use crate::matrices::{lengths, matrix, noise, offsets, times};
use lanegrid::sparse::{DeviceMatrix, EntryOrder, Matrix};
use lanegrid::{Device, DeviceArray, Error, Float, Result};
use lanegrid_tests::{devices, fast_devices, seeded};
use nalgebra::DVector;
use nalgebra_sparse::CsrMatrix;
use ndarray::{Array1, Array2, ArrayD, array, s};
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use rand::SeedableRng;
use rand::rngs::SmallRng;

fn rounded<T: Float>(values: &[f64]) -> Array1<T> {
    values.iter().map(|&value| T::nearest(value)).collect()
}

/// Checks a product on every device, and returns its bits.
fn matches_nalgebra<T: Float>(
    order: EntryOrder,
    csr: &CsrMatrix<f64>,
    [alpha, beta]: [f64; 2],
) -> Result<ArrayD<u64>, TestCaseError> {
    let rng = &mut SmallRng::seed_from_u64(1);
    let [x, old] = [csr.ncols(), csr.nrows()].map(|len| DVector::from_vec(noise(len, rng)));
    let expected = csr * &x * alpha + &old * beta;
    let mut magnitude = csr.clone();
    magnitude.values_mut().iter_mut().for_each(|value| *value = value.abs());
    let magnitude = &magnitude * x.abs() * alpha.abs() + old.abs() * beta.abs();

    let (shape, values) = ([csr.nrows() as u64, csr.ncols() as u64], rounded::<T>(csr.values()));
    let values = values.as_slice().unwrap();
    let matrix = Matrix::from_csr(shape, csr.row_offsets(), csr.col_indices(), values)?;
    let mut first = None;
    for device in devices() {
        let x = DeviceArray::upload(device, &rounded(x.as_slice()))?;
        let mut y = DeviceArray::upload(device, &rounded(old.as_slice()))?;
        DeviceMatrix::upload_with(device, &matrix, order)?.spmv(
            T::nearest(alpha),
            &x,
            T::nearest(beta),
            &mut y,
        )?;
        let y = y.download()?.mapv(Into::<f64>::into);
        for (row, found) in y.iter().enumerate() {
            // Each side rounds a term at most `length + 2` times, by ε/2.
            let bound = (csr.row(row).nnz() + 2) as f64 * T::EPSILON * magnitude[row];
            prop_assert!((found - expected[row]).abs() <= bound, "row {row} on {device:?}");
        }
        let bits = y.mapv(f64::to_bits);
        prop_assert!(*first.get_or_insert(bits.clone()) == bits, "{device:?} has other bits");
    }
    Ok(first.expect("there is a device"))
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn the_product_matches_nalgebra_with_the_same_bits_everywhere(
        lengths in lengths(),
        seed: u64,
        factors in prop::array::uniform2(prop::sample::select(&[0.0, 1.0, -0.75, 3.5])),
    ) {
        let csr = matrix(&lengths, seed);
        matches_nalgebra::<f32>(EntryOrder::AsGiven, &csr, factors)?;
        matches_nalgebra::<f64>(EntryOrder::AsGiven, &csr, factors)?;
    }

    #[test]
    fn a_nan_reaches_only_the_rows_that_use_it(lengths in lengths(), seed: u64) {
        let csr = matrix(&lengths, seed);
        let mut x = DVector::from_element(csr.ncols(), 1.0);
        // The least column is the one that a tile's padding reads.
        csr.col_indices().iter().min().inspect(|&&column| x[column] = f64::NAN);
        let expected = Vec::from_iter((&csr * &x).iter().map(|value| value.is_nan()));
        for device in devices() {
            let y = times(device, &Matrix::try_from(&csr)?, x.as_slice())?;
            prop_assert!(y.iter().map(|value| value.is_nan()).eq(expected.iter().copied()));
        }
    }
}

#[test]
fn reordered_rows_match_nalgebra_with_the_same_bits_everywhere() -> TestCaseResult {
    // Rows for narrow panels, for wide ones, with few strips and with none.
    let lengths = [6000, 0, 1, 40, 0, 300, 2500, 7].repeat(260);
    let (rng, width, mut columns) = (&mut SmallRng::seed_from_u64(0), 400_000, Vec::new());
    for &length in &lengths {
        let mut row = rand::seq::index::sample(rng, width, length).into_vec();
        row.sort_unstable();
        columns.append(&mut row);
    }
    let values = noise(columns.len(), rng);
    let csr =
        CsrMatrix::try_from_csr_data(lengths.len(), width, offsets(&lengths), columns, values)
            .unwrap();
    matches_nalgebra::<f64>(EntryOrder::InStrips, &csr, [3.5, -0.75])?;
    let reordered = matches_nalgebra::<f32>(EntryOrder::InStrips, &csr, [1.0, 0.0])?;
    let plain = matches_nalgebra::<f32>(EntryOrder::AsGiven, &csr, [1.0, 0.0])?;
    prop_assert!(reordered != plain, "the entries kept their order");
    Ok(())
}

/// Rows of ones, whose columns go round `0..3`: their sums are exact.
fn long_rows_are_exact(devices: &[Device], lengths: &[usize]) -> Result<()> {
    let (offsets, x) = (offsets(lengths), [1.0, 10.0, 100.0]);
    let columns = Vec::from_iter((0..offsets[lengths.len()]).map(|entry| entry % 3));
    let values = vec![1.0; columns.len()];
    let matrix = Matrix::from_csr([lengths.len() as u64, 3], &offsets, &columns, &values)?;
    let sum = |row: &[usize]| columns[row[0]..row[1]].iter().map(|&column| x[column]).sum::<f64>();
    for device in devices {
        assert_eq!(times(device, &matrix, &x)?, Vec::from_iter(offsets.windows(2).map(sum)));
    }
    Ok(())
}

#[test]
fn rows_of_many_tiles_are_joined_in_rounds() -> Result<()> {
    long_rows_are_exact(devices(), &[64 * 2048, 3, 140_000, 0, 300_001, 5000])?;
    long_rows_are_exact(fast_devices(), &[7, 8_500_000, 200_000])
}

#[test]
fn columns_at_the_edge_of_sixteen_bits_do_not_wrap() -> Result<()> {
    let x = Vec::from_iter((0..70_000).map(f64::from));
    for last in [65_541, 65_542, 65_543] {
        let columns = [last, 7];
        let matrix = Matrix::from_csr([2, 70_000], &[0, 1, 2], &columns, &[1.0, 1.0])?;
        for device in devices() {
            assert_eq!(times(device, &matrix, &x)?, [f64::from(last), 7.0]);
        }
    }
    Ok(())
}

#[test]
fn threads_that_share_a_matrix_get_the_bits_of_a_lone_run() -> Result<()> {
    let csr = matrix(&[9000, 3, 0, 30_000, 5000], 5);
    for device in fast_devices() {
        let a = DeviceMatrix::upload(device, &Matrix::try_from(&csr)?)?;
        let product = |seed| {
            let x = Array1::from(noise(csr.ncols(), &mut SmallRng::seed_from_u64(seed)));
            let mut y = Array1::zeros(5);
            a.spmv(1.0, &x, 0.0, &mut y).map(|()| y.mapv(f64::to_bits))
        };
        let alone = [0, 1, 2, 3].map(product);
        std::thread::scope(|scope| {
            for (seed, alone) in (0..).zip(&alone) {
                scope.spawn(move || (0..20).for_each(|_| assert_eq!(product(seed), *alone)));
            }
        });
    }
    Ok(())
}

#[test]
fn host_vectors_may_have_any_stride() -> Result<()> {
    let matrix = Matrix::from_csr([3, 2], &[0, 2, 2, 3], &[1, 0, 1], &[2.0, 1.0, 3.0])?;
    for device in devices() {
        let (a, x) = (DeviceMatrix::upload(device, &matrix)?, array![1.0, 10.0]);
        let (mut plain, mut table) = (array![1.0, 2.0, 3.0], Array2::from_elem((3, 2), 4.0));
        a.spmv(2.0, x.slice(s![..;-1]), -1.0, &mut plain)?;
        a.spmv(1.0, &x, 0.5, table.column_mut(1))?;
        assert_eq!(plain, array![23.0, -2.0, 3.0]);
        assert_eq!(table, array![[4.0, 23.0], [4.0, 2.0], [4.0, 32.0]]);
    }
    Ok(())
}

#[test]
fn vectors_that_do_not_fit_are_refused() -> Result<()> {
    let device = Device::cpu();
    let a = DeviceMatrix::upload(&device, &Matrix::from_csr([1, 2], &[0, 1], &[1], &[1.0])?)?;
    let (x, mut y) = (array![1.0, 2.0], array![0.0]);
    let short = a.spmv(1.0, &array![1.0], 0.0, &mut y);
    assert!(matches!(short, Err(Error::Shape { array: "x", .. })), "{short:?}");
    let table = a.spmv(1.0, &x, 0.0, &mut array![[0.0]]);
    assert!(matches!(table, Err(Error::Shape { array: "y", .. })), "{table:?}");
    let elsewhere = DeviceArray::upload(&Device::cpu(), &x)?;
    assert_eq!(a.spmv(1.0, &elsewhere, 0.0, &mut y), Err(Error::WrongDevice { array: "x" }));
    Ok(())
}

#[test]
fn tasks_of_one_thread_pool_share_a_matrix() -> Result<()> {
    use rayon::prelude::*;
    let width = 200_000_usize;
    let (columns, values) = (Vec::from_iter(0..width), vec![1.0; width]);
    let offsets = [0, width];
    let matrix = Matrix::from_csr([1, width as u64], &offsets, &columns, &values)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(16).build().unwrap();
    for device in lanegrid_tests::fast_devices() {
        let a = DeviceMatrix::upload(device, &matrix)?;
        let multiply = |task: u32| {
            let mut y = ndarray::arr1(&[0.0]);
            a.spmv(f64::from(task), ndarray::aview1(&values), 0.0, &mut y)?;
            assert_eq!(y[0], f64::from(task) * width as f64);
            Ok(())
        };
        pool.install(|| {
            (0..400).into_par_iter().try_for_each(|task| -> Result<()> { multiply(task) })
        })?;
    }
    Ok(())
}
