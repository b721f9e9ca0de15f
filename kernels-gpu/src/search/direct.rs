//! Brute force.

use super::Target;
use crate::simt::{Block, Kernel, Launch};

/// Tests every seed at every corner, one to a thread.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Direct(pub Target);

impl Direct {
    #[inline(always)]
    fn candidates(&self) -> usize {
        let region = &self.0.region;
        (region.lines() * region.width * region.seeds) as usize
    }
}

impl Kernel for Direct {
    fn launch(&self) -> Launch {
        Launch::items(self.candidates())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let region = &self.0.region;
        block.items(self.candidates(), |thread, item| {
            let (corner, seed) = (item as u64 / region.seeds, item as u64 % region.seeds);
            if let Some(row) = region.row((corner / region.width) as u32) {
                self.0.confirm(thread, seed, (corner % region.width) as u32, row);
            }
        });
    }
}
