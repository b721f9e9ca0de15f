//! Memory that remembers who touched it last, and when.

use crate::Fault;
use crate::backend::phases::ALL_THREADS;

/// Logical time. It advances at every launch, block and barrier; 0 means never.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    launch: u64,
    block: u64,
    phase: u64,
}

impl Clock {
    pub fn start_launch(&mut self) {
        self.start_block();
        self.launch = self.phase;
    }

    pub fn start_block(&mut self) {
        self.pass_barrier();
        self.block = self.phase;
    }

    pub fn pass_barrier(&mut self) {
        self.phase += 1;
    }

    fn in_other_block(self, touch: Touch) -> bool {
        (self.launch..self.block).contains(&touch.phase())
    }

    /// Whether nothing orders `earlier` before what `thread` does now.
    fn is_concurrent(self, earlier: Touch, thread: u16) -> bool {
        let other_thread = earlier.thread() != thread || thread >= ATOMICALLY;
        self.in_other_block(earlier) || (earlier.phase() == self.phase && other_thread)
    }
}

// Marks that stand in a touch's place for a thread.
const SEVERAL: u16 = ALL_THREADS as u16;
const AS_READ_ONLY: u16 = SEVERAL - 1;
const ATOMICALLY: u16 = SEVERAL - 2;

/// A phase and a thread.
#[derive(Clone, Copy, Default)]
struct Touch(u64);

impl Touch {
    fn new(clock: Clock, thread: u16) -> Self {
        Self(clock.phase << 16 | u64::from(thread))
    }

    fn phase(self) -> u64 {
        self.0 >> 16
    }

    fn thread(self) -> u16 {
        self.0 as u16
    }
}

#[derive(Clone, Copy, Default)]
struct History {
    write: Touch,
    read: Touch,
}

/// What an access does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    /// A read that no write in the whole launch may meet, not even the thread's own.
    ReadOnly,
    Write,
    Atomic,
}

impl History {
    #[inline]
    fn record(&mut self, clock: Clock, thread: u16, access: Access) -> Result<(), Fault> {
        if access != Access::Write && self.write.phase() == 0 {
            return Err(Fault::Uninitialised);
        }
        let thread = match access {
            Access::Read | Access::Write => thread,
            Access::ReadOnly => AS_READ_ONLY,
            Access::Atomic => ATOMICALLY,
        };
        let meets_write = match access {
            Access::ReadOnly => self.write.phase() >= clock.launch,
            Access::Atomic if self.write.thread() == ATOMICALLY => false,
            _ => clock.is_concurrent(self.write, thread),
        };
        // Such a read races with any later write of this launch, so no other read replaces it.
        let read_bars_writes = clock.in_other_block(self.read)
            || (self.read.thread() == AS_READ_ONLY && self.read.phase() >= clock.launch);
        let meets_read = read_bars_writes || clock.is_concurrent(self.read, thread);
        let writes = matches!(access, Access::Write | Access::Atomic);
        if meets_write || (writes && meets_read) {
            return Err(Fault::Race);
        }
        if writes {
            // An atomic of another block stays on record: a barrier here does not order it.
            if !clock.in_other_block(self.write) {
                self.write = Touch::new(clock, thread);
            }
        } else if !read_bars_writes {
            let shared = meets_read && access == Access::Read;
            self.read = Touch::new(clock, if shared { SEVERAL } else { thread });
        }
        Ok(())
    }
}

/// An allocation, with a history for each word, or each byte if it holds bytes.
#[derive(Default)]
pub(super) struct Shadowed {
    bytes: Vec<u8>,
    histories: Vec<History>,
    granule_shift: u32,
}

impl Shadowed {
    pub fn new(bytes: usize, alignment: usize) -> Option<Self> {
        fn defaults<T: Clone + Default>(len: usize) -> Option<Vec<T>> {
            let mut values = crate::buffer::host_vec(len).ok()?;
            values.resize(len, T::default());
            Some(values)
        }
        let granule = alignment.min(4);
        let histories = defaults(bytes.div_ceil(granule))?;
        Some(Self { bytes: defaults(bytes)?, histories, granule_shift: granule.ilog2() })
    }

    /// Makes all of it unwritten again.
    pub fn forget(&mut self) {
        self.histories.fill(History::default());
    }

    /// Checks and records an access, and returns its bytes.
    #[inline]
    pub fn touch(
        &mut self,
        clock: Clock,
        thread: u32,
        access: Access,
        offset: usize,
        len: usize,
    ) -> Result<&mut [u8], Fault> {
        let end = offset.checked_add(len).ok_or(Fault::OutOfBounds)?;
        let bytes = self.bytes.get_mut(offset..end).ok_or(Fault::OutOfBounds)?;
        let granules = offset >> self.granule_shift..end.div_ceil(1 << self.granule_shift);
        for history in &mut self.histories[granules] {
            history.record(clock, thread as u16, access)?;
        }
        Ok(bytes)
    }
}
