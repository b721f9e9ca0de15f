//! The cases of the stencils, the sparse kernels and the search.

use super::{Bench, Case, Timing};
use anyhow::Result;
use lanegrid::DeviceArray;
use lanegrid::search::{ALL_SEEDS, Area, Keep, Mask, Pattern, Search};
use lanegrid::sparse::{DeviceMatrix, Matrix, Slicer};
use lanegrid::stencil::{Jacobi, Star};

pub const CASES: [Case; 8] = [
    ("jacobi, 1 sweep", |bench| jacobi(bench, 1)),
    ("jacobi, 64 sweeps", |bench| jacobi(bench, 64)),
    ("star", star),
    ("spmv", spmv),
    ("owners", owners),
    ("search squares", |bench| {
        search(bench, 16_384, |area| Search::pattern(Pattern::square(3)?, 1, 16, area))
    }),
    ("search all seeds", |bench| {
        search(bench, 48, |area| Search::pattern(Pattern::square(5)?, 0, ALL_SEEDS, area))
    }),
    ("search clusters", |bench| {
        search(bench, 16_384, |area| Search::clusters(Mask::Disc, Keep::Best(10), 1, area))
    }),
];

fn jacobi(bench: &Bench, sweeps: u32) -> Result<Timing> {
    let shape = [if bench.scale > 1 { 8192 } else { 4096 }; 2];
    let (f, rhs) = (bench.noise::<f32>(&shape)?, bench.noise(&shape)?);
    let mut relaxed = DeviceArray::zeros(&bench.device, &shape)?;
    let seconds =
        bench.seconds(|| Jacobi::new(sweeps).run(&bench.device, &f, &rhs, &mut relaxed))?;
    // Fused sweeps are bound by arithmetic.
    let bytes = (sweeps == 1).then_some(3 * size_of::<f32>() * shape[0] * shape[1]);
    Ok(Timing { size: format!("{shape:?}, f32"), seconds, bytes })
}

fn star(bench: &Bench) -> Result<Timing> {
    let side: usize = if bench.scale > 1 { 512 } else { 256 };
    let (b, mut a) =
        (bench.noise::<f64>(&[side + 2; 3])?, DeviceArray::zeros(&bench.device, &[side; 3])?);
    let seconds = bench.seconds(|| Star::new().run(&bench.device, &b, &mut a))?;
    let bytes = size_of::<f64>() * (side.pow(3) + (side + 2).pow(3));
    Ok(Timing { size: format!("{:?}, f64", [side; 3]), seconds, bytes: Some(bytes) })
}

/// Times `call` on rows of up to 31 entries near the diagonal. It returns its time and its bytes.
fn on_matrix(
    bench: &Bench,
    call: impl FnOnce(&Matrix<'_, f64, u32>) -> Result<(f64, usize)>,
) -> Result<Timing> {
    let (rows, mut rng) = ((bench.scale << 20) as u32, fastrand::Rng::with_seed(0));
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for row in 0..rows {
        let length = rng.u32(..32);
        columns.extend((0..length).map(|entry| (row + 64 * entry + rng.u32(..64)) % rows));
        offsets.push(columns.len() as u32);
    }
    let values = vec![0.5; columns.len()];
    let (seconds, bytes) = call(&Matrix::from_csr([rows.into(); 2], &offsets, &columns, &values)?)?;
    Ok(Timing {
        size: format!("{rows} rows, {} entries", values.len()),
        seconds,
        bytes: Some(bytes),
    })
}

fn spmv(bench: &Bench) -> Result<Timing> {
    on_matrix(bench, |matrix| {
        let (a, rows) = (DeviceMatrix::upload(&bench.device, matrix)?, matrix.shape()[0] as usize);
        let (x, mut y) = (bench.noise(&[rows])?, DeviceArray::zeros(&bench.device, &[rows])?);
        // A value and a 16-bit column for each entry, and both vectors.
        Ok((
            bench.seconds(|| a.spmv(1.0, &x, 0.0, &mut y))?,
            10 * matrix.values().len() + 16 * rows,
        ))
    })
}

fn owners(bench: &Bench) -> Result<Timing> {
    on_matrix(bench, |matrix| {
        let (slicer, words) =
            (Slicer::of(&bench.device, matrix)?, matrix.values().len() + matrix.offsets().len());
        Ok((bench.seconds(|| slicer.owners(..).map(drop))?, size_of::<u32>() * words))
    })
}

/// Times a search of a square area, whose side on the CPU is `side`.
fn search(
    bench: &Bench,
    side: usize,
    query: fn(Area) -> lanegrid::Result<Search>,
) -> Result<Timing> {
    let side = (side * bench.scale.pow(2)) as u64;
    let search = query(Area::new(0, 0, side, side)?)?;
    let seconds = bench.seconds(|| search.hits(&bench.device).map(drop))?;
    Ok(Timing { size: format!("{side} × {side} chunks"), seconds, bytes: None })
}
