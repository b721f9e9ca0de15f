//! A block's list of the words that a filter has left bits in.
//!
//! Survivors are few and bunched. Threads list theirs, and after a barrier share out the list
//! evenly, which keeps warps full during the costly tests.

use crate::simt::{Block, Shared, Thread};

/// A count, then a tag and a word for each entry.
#[derive(Clone, Copy)]
pub(super) struct Survivors {
    count: Shared<u32>,
    entries: Shared<u64>,
    /// The count when the list was last drained. It is never reset, which saves a barrier.
    drained: u32,
}

impl Survivors {
    /// The shared memory for `capacity` entries.
    pub const fn bytes(capacity: u32) -> u32 {
        (capacity + 1) * size_of::<u64>() as u32
    }

    /// An empty list at byte `start`, a multiple of 8. It is ready after the next barrier.
    #[inline(always)]
    pub fn new(block: impl Block, start: u32) -> Self {
        let count = Shared::at(start.into());
        block.spread(0..1, |thread, _| count.set(thread, 0_u32, 0));
        Self { count, entries: count.cast().skip(1_u32), drained: 0 }
    }

    /// Lists `word`, unless it is 0.
    #[inline(always)]
    pub fn push(&self, thread: impl Thread, tag: u32, word: u32) {
        if word != 0 {
            let slot = self.count.claim(thread) - self.drained;
            self.entries.set(thread, slot, u64::from(tag) << 32 | u64::from(word));
        }
    }

    /// After a barrier, calls `visit(thread, tag, word, part)` for `parts` parts of each entry.
    /// Another barrier must come before the next push.
    #[inline(always)]
    pub fn drain<B: Block>(
        &mut self,
        block: B,
        parts: u32,
        visit: impl Fn(B::Thread, u32, u32, u32),
    ) {
        block.sync();
        let listed = self.count.get(block, 0_u32) - self.drained;
        block.spread(
            0..listed * parts,
            #[inline(always)]
            |thread, item| {
                let item = item as u32;
                let (slot, part) =
                    if parts == 1 { (item, 0) } else { (item / parts, item % parts) };
                let entry = self.entries.get(thread, slot);
                visit(thread, (entry >> 32) as u32, entry as u32, part);
            },
        );
        self.drained += listed;
    }
}
