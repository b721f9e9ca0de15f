//! The arrays of a problem's archive.

use crate::numpy::{Archive, StoredArray};
use anyhow::{Result, ensure};
use std::path::Path;

const FACES: [&str; 6] = ["ae", "aw", "an", "as_", "at", "ab"];

/// Arrays with shapes that agree.
pub struct Problem {
    pub faces: Vec<StoredArray>,
    pub ap: StoredArray,
    pub b: StoredArray,
    pub mask: Option<StoredArray>,
    pub guess: Option<StoredArray>,
    /// The axes of a lane: 2 or 3.
    pub axes: usize,
    /// The solution's.
    pub shape: Vec<usize>,
}

impl Problem {
    pub fn open(path: &Path, guess: Option<&Path>) -> Result<Self> {
        let archive = Archive::open(path)?;
        let axes = if archive.contains("at") || archive.contains("ab") { 3 } else { 2 };
        let faces =
            FACES[..2 * axes].iter().map(|name| archive.array(name)).collect::<Result<Vec<_>>>()?;
        let (ap, b) = (archive.array("ap")?, archive.array("b")?);
        let mask = archive.contains("mask").then(|| archive.array("mask")).transpose()?;
        let shape = batch_shape(axes, faces.iter().chain([&ap]).chain(&mask).chain([&b]))?;
        let guess = guess.map(StoredArray::open).transpose()?;
        if let Some(guess) = &guess {
            let (label, found) = (guess.label(), &guess.shape);
            ensure!(
                found.len() >= axes && shape.ends_with(found),
                "{label} has shape {found:?}, expected {shape:?}"
            );
        }
        Ok(Self { faces, ap, b, mask, guess, axes, shape })
    }

    /// The faces, then `ap`.
    pub fn coefficients(&self) -> Vec<&StoredArray> {
        self.faces.iter().chain([&self.ap]).collect()
    }

    pub fn lane_shape(&self) -> &[usize] {
        &self.shape[self.shape.len() - self.axes..]
    }

    pub fn lanes(&self) -> usize {
        self.shape[..self.shape.len() - self.axes].iter().product()
    }
}

/// The one shape that all arrays have, but for those that lack the lane axis.
fn batch_shape<'a>(
    axes: usize,
    arrays: impl Iterator<Item = &'a StoredArray>,
) -> Result<Vec<usize>> {
    let (mut batch, lane): (&[usize], _) = (&[], if axes == 3 { "nz, ny, nx" } else { "ny, nx" });
    for array in arrays {
        let (label, shape) = (array.label(), &array.shape[..]);
        ensure!(
            (axes..=axes + 1).contains(&shape.len()) && !shape.contains(&0),
            "{label} has shape {shape:?}, expected [{lane}] or [lanes, {lane}], with no empty axis"
        );
        if shape.ends_with(batch) {
            batch = shape;
        }
        ensure!(batch.ends_with(shape), "{label} has shape {shape:?}, but others have {batch:?}");
    }
    Ok(batch.into())
}
