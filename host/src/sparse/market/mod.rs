//! Reading Matrix Market files, on all threads.
//!
//! Nothing is allocated on the word of the header, so memory grows only with what the file holds.

mod entries;
mod header;
mod text;

use super::triplets::{Assembly, Triplet, is_narrow};
use super::{Matrix, MatrixError};
use crate::{Error, Float, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use entries::Passage;
use header::{Banner, Header};
use lanegrid_kernels::sparse::slice::Offset;
use rayon::prelude::*;
use std::io::Read;
use text::{MOST_LINE_BYTES, Parsed, Source, Text};

/// The text that one task parses: its entries still fit a core's own cache.
const PASSAGE_BYTES: usize = 1 << 18;

impl<T: Float> Matrix<'static, T> {
    /// Reads a Matrix Market file: coordinate or array; real, integer or pattern; any symmetry.
    ///
    /// A symmetric matrix is expanded, and then all is as in [`Matrix::from_triplets`]. The reader
    /// needs no buffer.
    ///
    /// ```
    /// use lanegrid::sparse::Matrix;
    ///
    /// let file = "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 0.5\n";
    /// let matrix = Matrix::<f64>::read_matrix_market(file.as_bytes())?;
    /// assert_eq!((matrix.columns(), matrix.values()), (&[1, 0][..], &[0.5, 0.5][..]));
    /// # Ok::<(), lanegrid::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`MatrixError::Malformed`] with the first line at fault, also for a complex matrix;
    /// [`MatrixError::Read`]; [`Error::OutOfMemory`].
    pub fn read_matrix_market(reader: impl Read) -> Result<Self> {
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        let mut file = File { source: Source::new(decoded), lines: 0 };
        let banner = file.find(Banner::EXAMPLE, Banner::parse)?;
        let header = file.find("the size line", |line| Header::parse(banner, line))?;
        if is_narrow(header.shape) {
            file.entries::<T, u32>(header)
        } else {
            file.entries::<T, u64>(header)
        }
    }
}

struct File<R> {
    source: Source<R>,
    /// The lines read so far.
    lines: u64,
}

impl<R: Read> File<R> {
    /// Reads up to the first line in which `parse` finds something. `what` names that.
    fn find<T>(
        &mut self,
        what: &str,
        parse: impl Fn(&mut Text<'_>) -> Parsed<Option<T>>,
    ) -> Result<T> {
        loop {
            let mut text = self.source.lines(2 * MOST_LINE_BYTES)?;
            if text.0.is_empty() {
                return Err(malformed(self.lines + 1, format!("the file ends; expected {what}")));
            }
            while !text.0.is_empty() {
                self.lines += 1;
                let found = text.line(&parse).map_err(|cause| malformed(self.lines, cause))?;
                if let Some(found) = found {
                    let unread = text.0.len();
                    self.source.put_back(unread);
                    return Ok(found);
                }
            }
        }
    }

    fn entries<T: Float, P: Offset>(&mut self, header: Header) -> Result<Matrix<'static, T>> {
        let bytes = (8 * PASSAGE_BYTES * rayon::current_num_threads()).max(2 * MOST_LINE_BYTES);
        let (mut assembly, mut passages) = (Assembly::<T, P>::new(header.shape), Vec::new());
        let (mut room, mut places, mut sides) = (header.listed, header.array_places(), [None; 2]);
        loop {
            let mut text = self.source.lines(bytes)?;
            let texts = Vec::from_iter(std::iter::from_fn(|| text.split_off(PASSAGE_BYTES)));
            if texts.is_empty() {
                break;
            }
            passages.resize_with(texts.len(), Passage::default);
            (&mut passages, &texts).into_par_iter().for_each(|(passage, &text)| {
                passage.read(header, text, room);
            });
            for (passage, text) in passages.iter_mut().zip(texts) {
                if passage.triplets.len() as u64 > room {
                    // Only now is it known which line has the first entry too many.
                    passage.read(header, text, room);
                }
                if let Some(cause) = passage.fault.take() {
                    return Err(malformed(self.lines + passage.lines, cause));
                }
                if header.banner.is_array {
                    for (triplet, place) in passage.triplets.iter_mut().zip(&mut places) {
                        *triplet = Triplet::new(place, triplet.value);
                    }
                }
                for (first, line) in sides.iter_mut().zip(passage.sides) {
                    *first = first.or(line.map(|line| self.lines + line));
                }
                room -= passage.triplets.len() as u64;
                self.lines += passage.lines;
            }
            let batches = passages.par_iter_mut().map(|passage| {
                passage.mirror(header.banner.symmetry);
                assembly.batch(&passage.triplets)
            });
            let batches: Vec<_> = batches.collect::<Result<_>>()?;
            assembly.batches.extend(batches);
        }
        if room > 0 {
            let (found, listed) = (header.listed - room, header.listed);
            let cause = format!("the file ends after {found} of its {listed} entries");
            return Err(malformed(self.lines, cause));
        }
        let (given, matrix) = (assembly.entries(), assembly.finish()?);
        match sides {
            // Adding up an entry and its mirror image would double the matrix.
            [Some(below), Some(above)] if matrix.values().len() < given => {
                let cause = format!(
                    "a symmetric file lists one triangle, but this has duplicates and both \
                     (lines {below} and {above}); if it lists every entry, make it `general`"
                );
                Err(malformed(below.max(above), cause))
            }
            _ => Ok(matrix),
        }
    }
}

fn malformed(line: u64, cause: String) -> Error {
    MatrixError::Malformed { line, cause }.into()
}
