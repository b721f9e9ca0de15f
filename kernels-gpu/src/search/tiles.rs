//! Few seeds over a large area: parity, worked out for one tile and used for all its copies.
//!
//! A step of [`PERIOD`] along either axis flips every parity. So only a corner whose core is all
//! even or all odd has a copy that can hit, and then only every other copy can.

use super::cell::{self, PERIOD, SLIME_ARC};
use super::survivors::Survivors;
use super::{CORE_SIDE, Core, Target, lowest, ones, pack};
use crate::simt::{Block, Kernel, Launch, Shared, Thread, array};
use crate::tuning::{MAP_THREADS, PARITY_COLUMNS};

/// A word of parities down each column, with the core's margin.
const PARITY_BYTES: u32 = (PARITY_COLUMNS + CORE_SIDE) * 4;

/// The columns between copies of one parity, and how many are tested together. A world has 15.
const COPY_STEP: u32 = 2 * PERIOD;
const COPIES: u32 = 16;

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

    /// Tests every other copy along one row, from `column` on. In those the core is all even.
    #[inline(always)]
    fn test_copies(&self, thread: impl Thread, seed: u64, column: u32, row: u32) {
        let beyond = self.0.region.width.saturating_sub(column.into());
        let copies = beyond.div_ceil(COPY_STEP.into()) as u32;
        let mut done = 0;
        while done < copies {
            let (first, left) = (column + done * COPY_STEP, copies - done);
            let likely = if left > 2 { self.likely_copies(seed, first, row) } else { u32::MAX };
            for k in ones(likely & lowest(left.min(COPIES))) {
                self.0.confirm(thread, seed, first + k * COPY_STEP, row);
            }
            done += COPIES;
        }
    }

    /// Those of [`COPIES`] even copies in which the core's first chunks have slime. It has no
    /// branch, and leaves one in 125.
    #[inline(always)]
    fn likely_copies(&self, seed: u64, column: u32, row: u32) -> u32 {
        let (region, mut likely) = (&self.0.region, u32::MAX);
        for (dx, dz) in self.0.core.cells().take(3) {
            let (x, sum) = (region.x(column + dx), region.sum(seed, column + dx, row + dz));
            let base = cell::phase_base(sum as u32);
            let rest = cell::upper(sum).wrapping_sub(cell::x_upper(x));
            let mut slime = 0;
            for k in 0..COPIES {
                let upper =
                    cell::x_upper(x.wrapping_add_unsigned(k * COPY_STEP)).wrapping_add(rest);
                slime |= u32::from(cell::phase(base, upper) < SLIME_ARC) << k;
            }
            likely &= slime;
        }
        likely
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
            let first = block.local(|thread| parities(thread, first_dx, first_dz));
            // The rows in which no chunk's parity has differed from the first's so far.
            let mut alike = block.local(|_| in_band);
            for (dx, dz) in core.cells().skip(1) {
                block.update(&mut alike, |thread, alike| {
                    *alike &= !(block.own(&first, thread) ^ parities(thread, dx, dz));
                });
            }
            block.update(&mut alike, |thread, alike| {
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
