//! Each rank's share of the lanes of a batch: reading it, and writing all into one file.

use super::plain::Piece;
use super::{StoredArray, Target};
use crate::output::OutputFile;
use anyhow::Result;
use lanegrid::ranks::Ranks;
use ndarray::ArrayD;
use ndarray_npy::WritableElement;
use ndarray_npy::npy::header::{Header, Layout};
use rayon::prelude::*;
use std::io::Write;
use std::ops::Range;

/// This rank's lanes of each array, whose lanes have `axes` axes. An array without a lane axis
/// is read whole. Collective.
pub fn read_shares<T: Target>(
    ranks: &Ranks,
    arrays: &[&StoredArray],
    axes: usize,
) -> Result<Vec<ArrayD<T>>> {
    let share = |array: &StoredArray| {
        (ranks.count() > 1 && array.shape.len() > axes).then(|| ranks.share(array.shape[0]))
    };
    let shares: Vec<_> = arrays.iter().map(|array| share(array)).collect();
    let read = |(array, share): (&&StoredArray, Option<Range<usize>>)| match share {
        Some(lanes) => array.read_lanes(lanes),
        None => Ok((array.read()?, None)),
    };
    let parts = ranks.together(|| {
        let parts: Vec<_> = arrays.par_iter().zip(shares).map(read).collect();
        parts.into_iter().collect::<Result<Vec<_>>>()
    })?;
    for (array, (_, piece)) in arrays.iter().zip(&parts) {
        let words = ranks.concatenate(piece.iter().flat_map(Piece::words));
        if let Some(piece) = piece {
            array.verify(piece.expected, words.as_chunks().0.iter().copied())?;
        }
    }
    Ok(parts.into_iter().map(|(values, _)| values).collect())
}

impl StoredArray {
    /// Some lanes. Of an uncompressed array in C order, no others are read.
    fn read_lanes<T: Target>(&self, lanes: Range<usize>) -> Result<(ArrayD<T>, Option<Piece>)> {
        let (count, cells) = (self.shape[0], self.shape[1..].iter().product::<usize>());
        let shape = [&[lanes.len()], &self.shape[1..]].concat();
        if !self.fortran_order {
            return self.read_run(&shape, lanes.start * cells..lanes.end * cells);
        }
        let runs = (0..cells).map(|cell| cell * count + lanes.start..cell * count + lanes.end);
        Ok((self.stream_runs(&shape, runs)?, None))
    }
}

/// Writes a float64 array of `shape` from every rank's values, into rank 0's file. Collective.
pub fn write_shares(
    ranks: &Ranks,
    file: Option<&OutputFile>,
    shape: &[usize],
    own: &[f64],
) -> Result<()> {
    let sent = if ranks.rank() == 0 { &[] } else { own };
    let mut words = Some(sent.iter().map(|value| value.to_bits()));
    let header = Header {
        type_descriptor: f64::type_descriptor(),
        layout: Layout::Standard,
        shape: shape.into(),
    };
    let written = file.map_or(Ok(()), |file| {
        file.write(|out| {
            header.write(&mut *out)?;
            let mut written = out.write_all(bytemuck::cast_slice(own));
            ranks.funnel(words.take().into_iter().flatten(), |words| {
                if written.is_ok() {
                    written = out.write_all(bytemuck::cast_slice(words));
                }
            });
            Ok(written?)
        })
    });
    // Rank 0 takes its turn even if it has no file to write to, since the others wait for it.
    if let Some(words) = words {
        ranks.funnel(words, |_| {});
    }
    ranks.together(|| written)
}
