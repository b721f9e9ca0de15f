//! Each rank's share of the lanes of a batch: reading it, and writing all into one file.

use super::{StoredArray, Target, open_zip, room_for};
use crate::output::OutputFile;
use anyhow::{Context, Result, ensure};
use crc32fast::Hasher;
use lanegrid::ranks::Ranks;
use ndarray::ArrayD;
use ndarray_npy::WritableElement;
use ndarray_npy::npy::header::{Header, Layout};
use rayon::prelude::*;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use zip::CompressionMethod;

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
        let words =
            ranks.concatenate(piece.iter().flat_map(|piece| [piece.checksum.into(), piece.bytes]));
        let mut whole = Hasher::new();
        for &[checksum, bytes] in words.as_chunks().0 {
            whole.combine(&Hasher::new_with_initial_len(checksum as u32, bytes));
        }
        let expected = piece.as_ref().map(|piece| piece.expected);
        let is_intact = expected.is_none_or(|expected| expected == whole.finalize());
        ensure!(is_intact, "{}: damaged: Invalid checksum", array.label());
    }
    Ok(parts.into_iter().map(|(values, _)| values).collect())
}

/// One rank's part of the CRC-32 of an archive's member.
struct Piece {
    checksum: u32,
    bytes: u64,
    /// That of the whole member.
    expected: u32,
}

impl StoredArray {
    /// Some lanes. Of an uncompressed array in C order, no others are read.
    fn read_lanes<T: Target>(&self, lanes: Range<usize>) -> Result<(ArrayD<T>, Option<Piece>)> {
        let (count, cells) = (self.shape[0], self.shape[1..].iter().product::<usize>());
        let shape = [&[lanes.len()], &self.shape[1..]].concat();
        if self.fortran_order {
            let runs = (0..cells).map(|cell| cell * count + lanes.start..cell * count + lanes.end);
            return Ok((self.read_runs(shape, runs)?, None));
        }
        let run = lanes.start * cells..lanes.end * cells;
        let Some((start, expected)) =
            self.plain_place().with_context(|| self.label().to_owned())?
        else {
            return Ok((self.read_runs(shape, std::iter::once(run))?, None));
        };
        let read = || {
            let (mut file, mut values) = (File::open(&self.source.path)?, room_for(&shape)?);
            let (mut hasher, mut bytes) = (Hasher::new(), (run.len() * self.dtype.size) as u64);
            if lanes.start == 0 {
                let mut header = vec![0; self.header_bytes as usize];
                file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut header))?;
                hasher.update(&header);
                bytes += self.header_bytes;
            }
            file.seek(SeekFrom::Start(
                start + self.header_bytes + (run.start * self.dtype.size) as u64,
            ))?;
            self.decode(file, run.len(), &mut Vec::new(), &mut values, |bytes| {
                hasher.update(bytes)
            })?;
            let piece =
                expected.map(|expected| Piece { checksum: hasher.finalize(), bytes, expected });
            anyhow::Ok((ArrayD::from_shape_vec(shape, values)?, piece))
        };
        read().with_context(|| self.label().to_owned())
    }

    /// Where the array starts in its file, and its CRC-32 if it has one, unless it is compressed.
    fn plain_place(&self) -> Result<Option<(u64, Option<u32>)>> {
        let Some(index) = self.source.member else { return Ok(Some((0, None))) };
        let mut zip = open_zip(&self.source.path)?;
        let member = zip.by_index(index)?;
        let start =
            member.data_start().filter(|_| member.compression() == CompressionMethod::Stored);
        Ok(start.map(|start| (start, Some(member.crc32()))))
    }
}

/// Writes a float64 array of `shape` from every rank's values, into rank 0's file. Collective.
pub fn write_shares(
    ranks: &Ranks,
    file: Option<&OutputFile>,
    shape: &[usize],
    own: &[f64],
) -> Result<()> {
    let mut words = Some(own.iter().map(|value| value.to_bits()));
    let header = Header {
        type_descriptor: f64::type_descriptor(),
        layout: Layout::Standard,
        shape: shape.into(),
    };
    let written = file.map_or(Ok(()), |file| {
        file.write(|out| {
            header.write(&mut *out)?;
            let mut written = Ok(());
            ranks.funnel(words.take().into_iter().flatten(), |words| {
                let bytes: Vec<_> = words.iter().map(|word| word.to_ne_bytes()).collect();
                if written.is_ok() {
                    written = out.write_all(bytes.as_flattened());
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
