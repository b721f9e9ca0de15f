//! Few seeds over a large area: parity, worked out for one tile and used for all its copies.
//!
//! A step of [`PERIOD`] along either axis flips every parity. So only a corner whose core is all
//! even or all odd has a copy that can hit, and then only every other copy can.

use super::cell::{self, PERIOD};
use super::survivors::Survivors;
use super::{CORE_SIDE, Core, Target, lowest, ones, pack};
use crate::simt::{Block, Kernel, Launch, Shared, Thread, array};
use crate::tuning::{MAP_THREADS, PARITY_COLUMNS};

/// A word of parities down each column, with the core's margin.
const PARITY_BYTES: u32 = (PARITY_COLUMNS + CORE_SIDE) * 4;

/// Finds the hits without a rejected chunk in their core. A block takes one seed, a band of rows
/// and [`PARITY_COLUMNS`] columns of the tile.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tiles(pub Target);

impl Tiles {
    /// The rows of corners whose cores lie within one word.
    #[inline(always)]
    pub fn band(core: Core) -> u32 {
        u32::BITS + 1 - core.height()
    }

    #[inline(always)]
    fn tile_width(&self) -> u32 {
        self.0.region.width.min(PERIOD.into()) as u32
    }

    /// The blocks across and down the tile.
    #[inline(always)]
    fn blocks(&self) -> (u32, u32) {
        let bands = self.0.region.rows.div_ceil(Self::band(self.0.core));
        (self.tile_width().div_ceil(PARITY_COLUMNS), bands)
    }

    /// Tests every other copy along one row, from `column` on.
    #[inline(always)]
    fn test_copies(&self, thread: impl Thread, seed: u64, column: u32, row: u32) {
        let mut column = u64::from(column);
        while column < self.0.region.width {
            self.0.confirm(thread, seed, column as u32, row);
            column += u64::from(2 * PERIOD);
        }
    }
}

impl Kernel for Tiles {
    fn launch(&self) -> Launch {
        let (across, down) = self.blocks();
        Launch {
            blocks: (self.0.region.seeds * u64::from(across * down)) as usize,
            threads: MAP_THREADS,
            shared_bytes: PARITY_BYTES + Survivors::bytes(PARITY_COLUMNS),
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (Target { region, core, .. }, (across, down)) = (self.0, self.blocks());
        let seed = u64::from(block.index() / (across * down));
        let left = block.index() % across * PARITY_COLUMNS;
        let top = block.index() / across % down * Self::band(core);
        let columns = PARITY_COLUMNS.min(self.tile_width() - left);
        let strips = columns.div_ceil(MAP_THREADS);

        let odd = Shared::<u32>::START;
        let mut survivors = Survivors::new(block, PARITY_BYTES);
        let row_sums: [u32; 32] = array(|k| {
            (region.seed.wrapping_add(seed)).wrapping_add(cell::z_term(region.z(top + k as u32)))
                as u32
        });
        block.spread(
            0..strips * MAP_THREADS + CORE_SIDE,
            #[inline(always)]
            |thread, column| {
                let term = cell::x_term(region.x(left + column as u32)) as u32;
                odd.set(thread, column, pack(|k| cell::is_odd(row_sums[k].wrapping_add(term))));
            },
        );
        block.sync();

        let Some((first_dx, first_dz)) = core.cells().next() else { return };
        let in_band = lowest(Self::band(core).min(region.rows - top));
        for strip in 0..strips {
            let parities = |thread: _, dx: u32, dz: u32| {
                odd.skip(strip * MAP_THREADS + dx).get(thread, Thread::index(thread)) >> dz
            };
            // The first chunk's parities, and the rows in which no other has differed so far.
            let mut words = block.local(|thread| [parities(thread, first_dx, first_dz), in_band]);
            for (dx, dz) in Core(core.0 & (core.0 - 1)).cells() {
                block.update(&mut words, |thread, [first, alike]| {
                    *alike &= !(*first ^ parities(thread, dx, dz));
                });
            }
            block.update(&mut words, |thread, [_, alike]| {
                let column = strip * MAP_THREADS + thread.index();
                survivors.push(thread, column, if column < columns { *alike } else { 0 });
            });
        }

        survivors.drain(
            block,
            region.periods(),
            #[inline(always)]
            |thread, column, alike, period| {
                let first = odd.get(thread, column + first_dx) >> first_dz;
                for k in ones(alike) {
                    let row = period * PERIOD + top + k;
                    if u64::from(row) < region.height {
                        let even_copy = (period + (first >> k & 1)) % 2;
                        self.test_copies(thread, seed, left + column + even_copy * PERIOD, row);
                    }
                }
            },
        );
    }
}
