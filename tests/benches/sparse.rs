//! Times the sparse kernels on device arrays: `cargo xtask bench sparse [CASE …]`.
//!
//! A case is a matrix of [`MATRICES`], or `read:FILE.mtx` with an absolute path. On the CPU the
//! large matrices have a quarter of the entries, and products are timed beside nalgebra-sparse's.

use lanegrid::sparse::{DeviceMatrix, Matrix, Slicer};
use lanegrid::{Device, DeviceArray, DeviceKind, Float};
use lanegrid_tests::bench::{Outcome, cases, copy_bandwidth, seconds};
use nalgebra::{DVector, RealField};
use nalgebra_sparse::ops::{Op, serial::spmm_csr_dense};
use nalgebra_sparse::{CsrMatrix, pattern::SparsityPattern};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::time::Instant;

/// Each with cuSPARSE's milliseconds for an `f32` and an `f64` product on an H100, where measured.
const MATRICES: &[(&str, Option<[f64; 2]>)] = &[
    ("five_point", Some([0.390, 0.645])),
    ("rmat", Some([0.571, 0.641])),
    ("mostly_empty", Some([0.259, 0.403])),
    ("dense_row", None),
    ("diagonal", None),
    ("rows_of_1000", None),
    ("small", None),
];

/// The pattern with these columns in each row.
fn by_rows<R: IntoIterator<Item = usize>>(
    [rows, width]: [usize; 2],
    mut row: impl FnMut(usize) -> R,
) -> Outcome<SparsityPattern> {
    let (mut offsets, mut columns, mut sorted) = (vec![0], Vec::new(), Vec::new());
    for index in 0..rows {
        sorted.extend(row(index));
        sorted.sort_unstable();
        sorted.dedup();
        columns.append(&mut sorted);
        offsets.push(columns.len());
    }
    Ok(SparsityPattern::try_from_offsets_and_indices(rows, width, offsets, columns)?)
}

/// An R-MAT graph with Graph500's probabilities, and 16 draws for each vertex.
fn rmat(vertices: usize, rng: &mut SmallRng) -> Outcome<SparsityPattern> {
    let mut neighbours = vec![Vec::new(); vertices];
    for _ in 0..16 * vertices {
        let (row, column) = (0..vertices.ilog2()).fold((0, 0), |(row, column), _| {
            let draw: f32 = rng.random();
            let quadrant: usize =
                [0.57, 0.76, 0.95].map(|edge| usize::from(draw >= edge)).iter().sum();
            (2 * row + quadrant / 2, 2 * column + quadrant % 2)
        });
        neighbours[row].push(column);
    }
    by_rows([vertices; 2], |row| std::mem::take(&mut neighbours[row]))
}

/// The named pattern, on a grid with this side.
fn pattern(name: &str, side: usize) -> Outcome<SparsityPattern> {
    let (n, rng) = (side * side, &mut SmallRng::seed_from_u64(0));
    let mut scattered =
        |count, width| Vec::from_iter((0..count).map(|_| rng.random_range(0..width)));
    match name {
        "five_point" => by_rows([n; 2], |row| [n - side, n - 1, 0, 1, side].map(|k| (row + k) % n)),
        "rmat" => rmat(n / 4, rng),
        "mostly_empty" => by_rows([n; 2], |row| {
            let start = rng.random_range(0..n - 50_000);
            let is_long = row % 16_001 == 0 && row / 16_001 < (1000 * n) >> 24;
            start..start + if is_long { 50_000 } else { 0 }
        }),
        "dense_row" => by_rows([1, 3 * n], |_| 0..3 * n),
        "diagonal" => by_rows([2 * n; 2], |row| [row]),
        "rows_of_1000" => by_rows([n / 256; 2], |_| scattered(1000, n / 256)),
        "small" => by_rows([1000; 2], |_| scattered(10, 1000)),
        _ => Err(format!("{name} is no case").into()),
    }
}

struct Bench {
    device: Device,
    /// Bytes read and written a second by a copy.
    bandwidth: f64,
}

impl Bench {
    fn beside_floor(&self, time: f64, bytes: usize) -> String {
        let floor = bytes as f64 / self.bandwidth;
        format!("{:8.4} ms, {:5.2}× its floor of {:.4}", time * 1e3, time / floor, floor * 1e3)
    }

    fn owners(&self, pattern: &SparsityPattern) -> Outcome {
        let slicer = Slicer::new(&self.device, pattern.major_offsets())?;
        let time = seconds(&self.device, || slicer.owners(..).map(drop))?;
        let rows = pattern.entries().map(|(row, _)| row as u64);
        assert!(slicer.owners(..)?.to_vec()?.into_iter().eq(rows), "the owners are wrong");
        let bytes = 4 * (pattern.major_dim() + pattern.nnz());
        println!("  owners   {}", self.beside_floor(time, bytes));
        Ok(())
    }

    /// Prints the product's figures, and returns its speed over the peer's if there is one.
    fn spmv<T: Float + RealField>(
        &self,
        pattern: &SparsityPattern,
        cusparse_ms: Option<f64>,
    ) -> Outcome<Option<f64>> {
        let (device, rng) = (&self.device, &mut SmallRng::seed_from_u64(1));
        // Small whole numbers, so that sums are exact and any order gives the same.
        let mut noise =
            |len| Vec::from_iter((0..len).map(|_| T::nearest(rng.random_range(-3..=3).into())));
        let csr = CsrMatrix::try_from_pattern_and_values(pattern.clone(), noise(pattern.nnz()))?;
        let host_x = DVector::from_vec(noise(csr.ncols()));
        let (zero, one) = (T::nearest(0.0), T::nearest(1.0));

        let start = Instant::now();
        let a = DeviceMatrix::upload(device, &Matrix::try_from(&csr)?)?;
        let analysis_ms = start.elapsed().as_secs_f64() * 1e3;
        let x = DeviceArray::upload(device, host_x.as_slice())?;
        let mut y = DeviceArray::zeros(device, &[csr.nrows()])?;
        let time = seconds(device, || a.spmv(one, &x, zero, &mut y))?;
        let mut expected = &csr * &host_x;
        assert!(y.download()?.iter().eq(&expected), "the product is wrong");

        let peer = if device.kind() == DeviceKind::Cuda {
            cusparse_ms.map(|ms| ("cuSPARSE on an H100", ms / 1e3))
        } else {
            let peer = seconds(device, || {
                spmm_csr_dense(zero, &mut expected, one, Op::NoOp(&csr), Op::NoOp(&host_x));
                Ok(())
            })?;
            Some(("nalgebra-sparse", peer))
        };
        let size = size_of::<T>();
        let bytes = (csr.nnz() + csr.nrows()) * (4 + size) + csr.ncols() * size;
        let beside = peer.map(|(name, peer)| format!(", {:.2}× as fast as {name}", peer / time));
        println!(
            "  spmv {} {}{}; check, analysis and upload {analysis_ms:.1} ms",
            std::any::type_name::<T>(),
            self.beside_floor(time, bytes),
            beside.unwrap_or_default()
        );
        Ok(peer.map(|(_, peer)| peer / time))
    }
}

fn read(path: &str) -> Outcome {
    let bytes = std::fs::metadata(path)?.len();
    let open = || std::fs::File::open(path).map_err(lanegrid::sparse::MatrixError::from);
    let time = seconds(&Device::cpu(), || Matrix::<f64>::read_matrix_market(open()?).map(drop))?;
    println!("{path}: {:.0} MB in {:.0} ms", bytes as f64 / 1e6, time * 1e3);
    Ok(())
}

fn main() -> Outcome {
    let Some(mut chosen) = cases("sparse") else { return Ok(()) };
    if chosen.is_empty() {
        chosen.extend(MATRICES.iter().map(|&(name, _)| name.to_owned()));
    }
    let device = Device::auto();
    let bench = Bench { bandwidth: copy_bandwidth(&device)?, device };
    println!("{}; a copy moves {:.0} GB/s", bench.device.description(), bench.bandwidth / 1e9);
    let (side, target) = match bench.device.kind() {
        DeviceKind::Cuda => (4096, "owners 1.3× the floor; spmv 1.4× in the mean, and 1× each"),
        _ => (2048, "spmv 1.5×"),
    };
    let mut speeds = Vec::new();
    for case in &chosen {
        if let Some(path) = case.strip_prefix("read:") {
            read(path)?;
            continue;
        }
        let pattern = pattern(case, side)?;
        println!("{case}: {} rows, {} entries", pattern.major_dim(), pattern.nnz());
        let cusparse = MATRICES.iter().find(|(name, _)| name == case).and_then(|&(_, ms)| ms);
        bench.owners(&pattern)?;
        speeds.extend(bench.spmv::<f32>(&pattern, cusparse.map(|ms| ms[0]))?);
        speeds.extend(bench.spmv::<f64>(&pattern, cusparse.map(|ms| ms[1]))?);
    }
    if let Some(least) = speeds.iter().copied().reduce(f64::min) {
        let mean = speeds.iter().product::<f64>().powf(1.0 / speeds.len() as f64);
        println!("spmv over its peer: geometric mean {mean:.2}×, least {least:.2}×");
        println!("targets: {target}");
    }
    Ok(())
}
