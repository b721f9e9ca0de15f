//! Reading an array that is not compressed: any part of it, and on all threads.

use super::{StoredArray, Target, open_zip};
use anyhow::{Context, Result, ensure};
use crc32fast::Hasher;
use lanegrid::host_zeros;
use ndarray::{ArrayD, ShapeBuilder};
use rayon::prelude::*;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use zip::CompressionMethod;

/// The elements that one task reads: enough that tasks seldom meet in a huge page.
const TASK_ELEMENTS: usize = 1 << 20;

/// A part of the CRC-32 of an archive's member.
pub struct Piece {
    checksum: u32,
    bytes: u64,
    /// That of the whole member.
    pub expected: u32,
}

impl Piece {
    pub fn words(&self) -> [u64; 2] {
        [self.checksum.into(), self.bytes]
    }
}

impl StoredArray {
    /// As [`read_run`](Self::read_run), or nothing if the array is compressed. The header counts
    /// towards the piece of the run that starts the array.
    pub(super) fn read_plain<T: Target>(
        &self,
        shape: &[usize],
        run: Range<usize>,
    ) -> Result<Option<(ArrayD<T>, Option<Piece>)>> {
        let Some((start, expected)) = self.plain_place()? else { return Ok(None) };
        let open_at = |offset: u64| {
            let mut file = File::open(&self.source.path)?;
            file.seek(SeekFrom::Start(start.saturating_add(offset))).map(|_| file)
        };
        let read = |(task, values): (usize, &mut [T])| {
            let file = open_at(self.offset(run.start + task * TASK_ELEMENTS))?;
            let mut hasher = Hasher::new();
            let hash = |bytes: &[u8]| expected.iter().for_each(|_| hasher.update(bytes));
            self.decode(file, &mut Vec::new(), values, hash).map(|()| hasher)
        };

        let mut header = vec![0; if run.start == 0 { self.header_bytes as usize } else { 0 }];
        open_at(0)?.read_exact(&mut header).context("truncated or damaged")?;
        let (mut values, mut hasher) = (host_zeros(shape)?, Hasher::new());
        hasher.update(&header);
        let parts: Vec<_> = values.par_chunks_mut(TASK_ELEMENTS).enumerate().map(read).collect();
        for part in parts {
            hasher.combine(&part?);
        }
        let bytes = (header.len() + run.len() * self.dtype.size) as u64;
        let piece = expected.map(|expected| Piece { checksum: hasher.finalize(), bytes, expected });
        Ok(Some((ArrayD::from_shape_vec(shape.set_f(self.fortran_order), values)?, piece)))
    }

    /// Checks the [words](Piece::words) of all pieces, in order.
    pub(super) fn verify(
        &self,
        expected: u32,
        pieces: impl IntoIterator<Item = [u64; 2]>,
    ) -> Result<()> {
        let mut whole = Hasher::new();
        for [checksum, bytes] in pieces {
            whole.combine(&Hasher::new_with_initial_len(checksum as u32, bytes));
        }
        ensure!(whole.finalize() == expected, "{}: damaged: Invalid checksum", self.label());
        Ok(())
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
