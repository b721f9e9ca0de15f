//! `lanegrid sparse`.

use crate::numpy::{StoredArray, Target, zeros};
use crate::options::Common;
use crate::output::{self, OutputFile};
use crate::progress;
use crate::timing::timed;
use anyhow::{Context, Result, ensure};
use lanegrid::ranks::Ranks;
use lanegrid::sparse::{DeviceMatrix, EntryOrder, Matrix, Slicer};
use lanegrid::{Device, Float};
use ndarray::{Array1, Axis};
use ndarray_npy::{WritableElement, WriteNpyExt};
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;

/// Work with a sparse matrix in a Matrix Market file
///
/// A symmetric matrix is expanded, and duplicate entries are added up.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lanegrid sparse spmv a.mtx --x x.npy --out y.npy
  lanegrid sparse owners a.mtx --out rows.npy")]
pub struct Arguments {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// Multiply by a vector: y = A x
    #[command(after_help = "Example:\n  lanegrid sparse spmv a.mtx --x x.npy --out y.npy")]
    Spmv {
        #[command(flatten)]
        files: Files,
        /// The vector; float32 gives float32, and any other type float64
        #[arg(long, value_name = "X.npy")]
        x: PathBuf,
    },
    /// List the row of every entry, from 0 and in row-major order, as int64
    #[command(after_help = "Example:\n  lanegrid sparse owners a.mtx --out rows.npy")]
    Owners(Files),
}

#[derive(clap::Args)]
struct Files {
    /// The matrix
    #[arg(value_name = "A.mtx")]
    matrix: PathBuf,
    /// Where to write the result
    #[arg(long, value_name = "OUT.npy")]
    out: PathBuf,
    #[command(flatten)]
    common: Common,
}

#[derive(serde::Serialize)]
struct Report {
    device: String,
    shape: [u64; 2],
    entries: usize,
    /// From the matrix on the host to the result there.
    compute_ms: f64,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (Job::Spmv { files, .. } | Job::Owners(files)) = &arguments.job;
    // The product may take the place of `x`.
    let out = OutputFile::check_beside(&files.out, &[Some(&files.matrix)])?;
    let progress = progress::show("working");
    let report = match &arguments.job {
        Job::Spmv { x, .. } => {
            let x = StoredArray::open(x)?;
            if x.dtype.is_f32() {
                spmv::<f32>(files, &x, &out)
            } else {
                spmv::<f64>(files, &x, &out)
            }
        }
        Job::Owners(_) => owners(files, &out),
    }?;
    drop(progress);
    if files.common.json {
        output::print_json(&report)?;
    } else {
        let Report { device, shape: [rows, columns], entries, compute_ms } = report;
        output::print(|out| {
            writeln!(
                out,
                "{rows} × {columns}, {entries} entries, in {compute_ms:.3} ms on {device}"
            )
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

fn spmv<T: Float + Target + WritableElement>(
    files: &Files,
    x: &StoredArray,
    out: &OutputFile,
) -> Result<Report> {
    let matrix = files.read::<T>()?;
    let [rows, columns] = matrix.shape().map(|axis| axis as usize);
    ensure!(
        x.shape == [columns] || x.shape == [columns, 1],
        "{} has shape {:?}, but {} has {columns} columns",
        x.label(),
        x.shape,
        files.label()
    );
    let (x, device) = (x.read::<T>()?, files.open_device(&matrix)?);
    let (y, report) = files.compute(&device, &matrix, || {
        // One product cannot repay a longer analysis.
        let a = DeviceMatrix::upload_with(&device, &matrix, EntryOrder::AsGiven)?;
        let mut y = zeros(&[rows], false)?;
        a.spmv(T::from(1.0), &x.flatten(), T::from(0.0), &mut y)?;
        Ok(if x.ndim() == 2 { y.insert_axis(Axis(1)) } else { y })
    })?;
    out.write(|file| Ok(y.write_npy(file)?))?;
    Ok(report)
}

fn owners(files: &Files, out: &OutputFile) -> Result<Report> {
    let matrix = files.read::<f64>()?;
    let device = files.open_device(&matrix)?;
    let find = || Ok(Slicer::of(&device, &matrix)?.owners(..)?.to_vec()?);
    let (rows, report) = files.compute(&device, &matrix, find)?;
    let rows = Array1::from_iter(rows.into_iter().map(u64::cast_signed));
    out.write(|file| Ok(rows.write_npy(file)?))?;
    Ok(report)
}

impl Files {
    fn label(&self) -> String {
        self.matrix.display().to_string()
    }

    fn read<T: Float>(&self) -> Result<Matrix<'static, T>> {
        let read = || anyhow::Ok(Matrix::read_matrix_market(File::open(&self.matrix)?)?);
        read().with_context(|| self.label())
    }

    /// A core takes about two nanoseconds for each entry.
    fn open_device<T: Float>(&self, matrix: &Matrix<'_, T>) -> lanegrid::Result<Device> {
        self.common.open_device_for(&Ranks::single(), 2e-9 * matrix.values().len() as f64)
    }

    /// Times a job on the matrix, and labels its errors.
    fn compute<T: Float, R>(
        &self,
        device: &Device,
        matrix: &Matrix<'_, T>,
        job: impl FnOnce() -> Result<R>,
    ) -> Result<(R, Report)> {
        let (result, time) = timed(device, || Ok(job()))?;
        let (result, compute_ms) =
            (result.with_context(|| self.label())?, time.as_secs_f64() * 1e3);
        let (shape, entries) = (matrix.shape(), matrix.values().len());
        Ok((result, Report { device: device.kind().to_string(), shape, entries, compute_ms }))
    }
}
