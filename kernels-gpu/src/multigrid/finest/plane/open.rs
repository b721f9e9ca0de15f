//! The windows that have unknowns. The smoother passes over the others.

use super::Windows;
use super::access::{Access, SIDE};
use crate::block::{reduce, reduce_bytes};
use crate::multigrid::openings::has_unknown;
use crate::multigrid::{Cells, orphan};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Shared, Space};

/// Marks the windows that own an unknown.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FindOpenWindows {
    /// The operators, as a batch of one lane each.
    pub cells: Cells,
    /// Their windows.
    pub windows: Windows,
    /// The finest level's parent map, which marks masked cells.
    pub parents: Const<u32>,
    /// Non-zero for those windows.
    pub open: Mut<u8>,
}

impl Kernel for FindOpenWindows {
    fn launch(&self) -> Launch {
        let blocks = self.cells.lanes as usize * self.windows.per_lane() as usize;
        Launch { blocks, threads: self.windows.threads(), shared_bytes: reduce_bytes::<u32>() }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let cells = self.cells;
        let parents = self.parents.skip(cells.start(block.index() / self.windows.per_lane()));
        let is_open = block.local(|thread| {
            let place = self.windows.place(cells, block, thread);
            let access = Access { place, pitch: cells.pitch() }.if_present(place.owned != 0);
            let parents = access.load(thread, Space::ReadOnly, parents, orphan::MASKED);
            (0..SIDE).fold(0, |any, y| any | u32::from(has_unknown(parents[y])))
        });
        reduce(block, Shared::START, is_open, u32::max, |thread, is_open| {
            self.open.set(thread, block.index(), is_open as u8);
        });
    }
}
