//! Writing a matrix's tiles to a device.

use super::analysis::{Analysis, Slice};
use super::{Index, Matrix};
use crate::buffer::{Buffer, zeroed};
use crate::{Device, Float, Result};
use lanegrid_kernels::simt::{Plain, Quad};
use lanegrid_kernels::sparse::product::{Layout, RUNS, Run, TILE, Tile};
use rayon::prelude::*;

/// Tiles that are packed and uploaded together: a few megabytes, in place of a second matrix.
const BATCH: usize = 512;
const QUADS: usize = TILE / 4;

/// The arrays of [`Product`](lanegrid_kernels::sparse::product::Product) that hold the entries.
pub(super) struct Packed<T> {
    pub layout: Layout,
    pub narrow: usize,
    pub tiles: Buffer<Tile>,
    pub runs: Buffer<Run>,
    pub values: Buffer<Quad<T>>,
    pub columns: Buffer<Quad<u32>>,
}

impl<T: Float> Packed<T> {
    pub fn upload<I: Index>(
        device: &Device,
        matrix: &Matrix<'_, T, I>,
        analysis: &Analysis,
        layout: Layout,
    ) -> Result<Self> {
        let slices = &analysis.slices[..];
        let (narrow, wide) = slices.split_at(slices.partition_point(|slice| slice.narrow));
        let narrow_quads = narrow.len() * QUADS / 2;
        let mut packed = Self {
            layout,
            narrow: narrow.len(),
            tiles: Buffer::from_slice(
                device,
                &Vec::from_iter(slices.iter().map(|slice| slice.tile)),
            )?,
            runs: Buffer::unwritten(device, slices.len() * RUNS)?,
            values: Buffer::unwritten(device, slices.len() * QUADS)?,
            columns: Buffer::unwritten(device, narrow_quads + wide.len() * QUADS)?,
        };

        write(&mut packed.runs, 0, slices, RUNS, |Slice { tile, entries, .. }, runs| {
            let ends = &analysis.offsets[tile.first_row as usize + 1..][..tile.segments as usize];
            let last_entry = |&end: &u64| (end as usize).min(entries.end) - 1 - entries.start;
            runs.copy_from_slice(&Run::marking(ends.iter().map(last_entry)));
        })?;
        write(&mut packed.values, 0, slices, QUADS, |slice, quads| {
            layout.pack(&padded(&matrix.values()[slice.entries.clone()], |value| value), quads);
        })?;
        let columns = |Slice { tile, entries, .. }: &Slice| {
            padded(&matrix.columns()[entries.clone()], |column| {
                column.unsigned() as u32 - tile.base
            })
        };
        write(&mut packed.columns, 0, narrow, QUADS / 2, |slice, quads| {
            layout.pack_narrow(&columns(slice), quads);
        })?;
        write(&mut packed.columns, narrow_quads, wide, QUADS, |slice, quads| {
            layout.pack(&columns(slice), quads);
        })?;
        Ok(packed)
    }
}

/// A tile's entries, and then zeros.
fn padded<A: Copy, B: Copy + Default>(entries: &[A], convert: impl Fn(A) -> B) -> [B; TILE] {
    let mut tile = [B::default(); TILE];
    tile.iter_mut().zip(entries).for_each(|(to, &entry)| *to = convert(entry));
    tile
}

/// Writes `size` elements for each slice, from `start` on.
fn write<E: Plain>(
    buffer: &mut Buffer<E>,
    start: usize,
    slices: &[Slice],
    size: usize,
    fill: impl Fn(&Slice, &mut [E]) + Sync,
) -> Result<()> {
    let mut staged = vec![zeroed(); slices.len().min(BATCH) * size];
    for (index, batch) in slices.chunks(BATCH).enumerate() {
        let staged = &mut staged[..batch.len() * size];
        staged.par_chunks_mut(size).zip(batch).for_each(|(elements, slice)| fill(slice, elements));
        buffer.write(start + index * BATCH * size, staged)?;
    }
    Ok(())
}
