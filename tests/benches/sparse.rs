//! Times the sparse kernels on device arrays: `cargo xtask bench sparse [CASE …]`.
//!
//! A case is a matrix of [`MATRICES`], or `read:FILE.mtx` with an absolute path. On the CPU the
//! large matrices have a quarter of the entries, and products are timed beside nalgebra-sparse's.

use lanegrid::sparse::{DeviceMatrix, EntryOrder, Matrix, Slicer};
use lanegrid::{Device, DeviceArray, DeviceKind, Float};
use lanegrid_tests::bench::{Outcome, cases, copy_bandwidth, seconds};
use nalgebra::{DVector, RealField};
use nalgebra_sparse::ops::{Op, serial::spmm_csr_dense};
use nalgebra_sparse::{CsrMatrix, pattern::SparsityPattern};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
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

/// The ways to make a [`DeviceMatrix`].
const UPLOADS: [&str; 2] = ["upload", "upload as given"];

/// The pattern with these columns in each row. Every row has random numbers of its own.
fn by_rows<R: IntoIterator<Item = usize>>(
    [rows, width]: [usize; 2],
    row: impl Fn(usize, &mut SmallRng) -> R + Sync,
) -> Outcome<SparsityPattern> {
    let batches = (0..rows).into_par_iter().with_max_len(256).fold(
        || (Vec::new(), Vec::new()),
        |(mut lengths, mut columns), index| {
            let mut sorted = Vec::from_iter(row(index, &mut SmallRng::seed_from_u64(index as u64)));
            sorted.sort_unstable();
            sorted.dedup();
            lengths.push(sorted.len());
            columns.append(&mut sorted);
            (lengths, columns)
        },
    );
    let (lengths, columns): (Vec<_>, Vec<_>) = batches.unzip();
    let mut offsets = vec![0];
    for length in lengths.into_iter().flatten() {
        offsets.push(offsets[offsets.len() - 1] + length);
    }
    Ok(SparsityPattern::try_from_offsets_and_indices(rows, width, offsets, columns.concat())?)
}

/// A row of an R-MAT graph with Graph500's probabilities, and 16 draws for each vertex.
///
/// The draws that fall into a row are a Poisson process. Each bit of their columns depends only
/// on that bit of the row.
fn rmat_row(vertices: usize, row: usize, rng: &mut SmallRng) -> Vec<usize> {
    let halves = (0..vertices.ilog2()).map(|bit| [[0.57, 0.19], [0.19, 0.05]][row >> bit & 1]);
    let share: f64 = halves.clone().map(|[left, right]| left + right).product();
    let rightwards = Vec::from_iter(halves.map(|[left, right]| right / (left + right)));
    let (mut draws_left, mut columns) = (16.0 * vertices as f64 * share, Vec::new());
    loop {
        draws_left += rng.random::<f64>().ln();
        if draws_left < 0.0 {
            return columns;
        }
        let bits = rightwards.iter().map(|&chance| usize::from(rng.random::<f64>() < chance));
        columns.push(bits.enumerate().map(|(place, bit)| bit << place).sum());
    }
}

/// The named pattern, on a grid with this side.
fn pattern(name: &str, side: usize) -> Outcome<SparsityPattern> {
    let n = side * side;
    let scattered = |count, width| {
        by_rows([width; 2], |_, rng| Vec::from_iter((0..count).map(|_| rng.random_range(0..width))))
    };
    match name {
        "five_point" => {
            by_rows([n; 2], |row, _| [n - side, n - 1, 0, 1, side].map(|k| (row + k) % n))
        }
        "rmat" => by_rows([n / 4; 2], |row, rng| rmat_row(n / 4, row, rng)),
        "mostly_empty" => by_rows([n; 2], |row, rng| {
            let start = rng.random_range(0..n - 50_000);
            let is_long = row % 16_001 == 0 && row / 16_001 < (1000 * n) >> 24;
            start..start + if is_long { 50_000 } else { 0 }
        }),
        "dense_row" => by_rows([1, 3 * n], |_, _| 0..3 * n),
        "diagonal" => by_rows([2 * n; 2], |row, _| [row]),
        "rows_of_1000" => scattered(1000, n / 256),
        "small" => scattered(10, 1000),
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

    /// Prints the product's figures after each of [`UPLOADS`], and returns its speeds over the
    /// peer's if there is one.
    fn spmv<T: Float + RealField>(
        &self,
        pattern: &SparsityPattern,
        cusparse_ms: Option<f64>,
    ) -> Outcome<Option<[f64; 2]>> {
        let (device, rng) = (&self.device, &mut SmallRng::seed_from_u64(1));
        // Small whole numbers, so that sums are exact and any order gives the same.
        let mut noise =
            |len| Vec::from_iter((0..len).map(|_| T::nearest(rng.random_range(-3..=3).into())));
        let csr = CsrMatrix::try_from_pattern_and_values(pattern.clone(), noise(pattern.nnz()))?;
        let host_x = DVector::from_vec(noise(csr.ncols()));
        let (zero, one) = (T::nearest(0.0), T::nearest(1.0));

        let x = DeviceArray::upload(device, host_x.as_slice())?;
        let mut expected = &csr * &host_x;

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
        let mut times = [0.0; 2];
        for (k, name) in UPLOADS.iter().enumerate() {
            let start = Instant::now();
            let matrix = Matrix::try_from(&csr)?;
            let a = match k {
                0 => DeviceMatrix::upload(device, &matrix)?,
                _ => DeviceMatrix::upload_with(device, &matrix, EntryOrder::AsGiven)?,
            };
            let upload_ms = start.elapsed().as_secs_f64() * 1e3;
            let mut y = DeviceArray::zeros(device, &[csr.nrows()])?;
            times[k] = seconds(device, || a.spmv(one, &x, zero, &mut y))?;
            assert!(y.download()?.iter().eq(&expected), "the product is wrong");
            let beside =
                peer.map(|(name, peer)| format!(", {:.2}× as fast as {name}", peer / times[k]));
            println!(
                "  spmv {} {}{}; check and {name} {upload_ms:.1} ms",
                std::any::type_name::<T>(),
                self.beside_floor(times[k], bytes),
                beside.unwrap_or_default(),
            );
        }
        Ok(peer.map(|(_, peer)| times.map(|time| peer / time)))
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
    if !speeds.is_empty() {
        for (k, upload) in UPLOADS.iter().enumerate() {
            let speeds = speeds.iter().map(|pair| pair[k]);
            let mean = speeds.clone().product::<f64>().powf(1.0 / speeds.len() as f64);
            let least = speeds.fold(f64::INFINITY, f64::min);
            println!(
                "spmv over its peer, by {upload}: geometric mean {mean:.2}×, least {least:.2}×"
            );
        }
        println!("targets: {target}");
    }
    Ok(())
}
