//! Entry slicing as the author of a kernel calls it, on the checked executor.

use crate::buffer::Buffer;
use crate::{Device, Result};
use lanegrid_kernels::entry::{Entry, EntryPoint};
use lanegrid_kernels::simt::{Block, Const, Kernel, Launch, Mut, Shared};
use lanegrid_kernels::sparse::slice::{CHUNK_BYTES, CHUNK_ENTRIES, CHUNK_THREADS, Offset, Rows};

/// For each entry: the first and last owner of its chunk, and its own, found in all three ways.
#[derive(Clone, Copy)]
struct EveryWay<I> {
    rows: Rows<I>,
    entries: u64,
    size: u64,
    found: Mut<[u32; 5]>,
}

impl<I: Offset> Entry for EveryWay<I> {
    const POINT: EntryPoint = EntryPoint { name: "every_way", barriers: 4, registers: None };
}

impl<I: Offset> Kernel for EveryWay<I> {
    fn launch(&self) -> Launch {
        let blocks = self.entries.div_ceil(self.size) as usize;
        Launch { blocks, threads: CHUNK_THREADS, shared_bytes: CHUNK_BYTES }
    }

    fn run(&self, block: impl Block) {
        let (rows, start, all) = (self.rows, u64::from(block.index()) * self.size, Shared::START);
        let chunk = rows.chunk(block, start..self.entries.min(start + self.size));
        rows.owners(block, chunk, all);
        block.spread(0..chunk.len, |thread, place| {
            let entry = start + place as u64;
            let (alone, within) =
                (rows.owner(thread, entry), rows.owner_in(thread, chunk, place as u32));
            let found = [chunk.first, chunk.last, alone, within, all.get(thread, place)];
            self.found.set(thread, entry as usize, found);
        });
    }
}

fn every_way_is_exact<I: Offset>(lengths: &[usize], size: usize) -> Result<()> {
    let (mut offsets, mut owners) = (vec![I::from(0)], Vec::new());
    for (row, &length) in (0..).zip(lengths) {
        owners.resize(owners.len() + length, row);
        offsets.push(I::narrowed(owners.len() as u64));
    }
    let expected = owners.chunks(size).flat_map(|chunk| {
        chunk.iter().map(|&owner| [chunk[0], chunk[chunk.len() - 1], owner, owner, owner])
    });

    let device = Device::checked();
    let offsets = Buffer::from_slice(&device, &offsets)?;
    let found = Buffer::unwritten(&device, owners.len())?;
    let rows = Rows { offsets: offsets.input(), ids: Const::NULL, count: lengths.len() as u32 };
    let (entries, size) = (owners.len() as u64, size as u64);
    // SAFETY: the checked executor tests every access.
    unsafe { device.run(EveryWay { rows, entries, size, found: found.output() }) }?;
    assert!(found.to_vec()?.into_iter().eq(expected), "chunks of {size}");
    Ok(())
}

#[test]
fn chunks_and_owners_are_exact_across_long_rows_and_long_gaps() -> Result<()> {
    let stretches =
        [(0, 3), (2, 700), (0, 50_000), (1, 6000), (11_000, 1), (0, 9000), (7, 2), (0, 5)];
    let lengths = stretches.map(|(length, rows)| vec![length; rows]).concat();
    for size in [97, 1400, CHUNK_ENTRIES as usize] {
        every_way_is_exact::<u32>(&lengths, size)?;
        every_way_is_exact::<u64>(&lengths, size)?;
    }
    (1..=6).try_for_each(|size| every_way_is_exact::<u32>(&[0, 2, 0, 0, 3, 0], size))
}
