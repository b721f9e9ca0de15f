//! The checked executor: the GPU's own launches on one CPU thread, over shadow memory.
//!
//! Races are found from the order of barriers, not by luck of scheduling, so one run is enough.

mod early;
#[cfg(test)]
mod planted;
mod shadow;

use super::phases::{ALL_THREADS, LoopBlock, Memory};
use crate::buffer::zeroed;
use crate::{Error, Fault, Result};
use early::EarlyStarts;
use lanegrid_kernels::entry::Entry;
use lanegrid_kernels::simt::{Atomic, Index, Launch, MOST_SHARED_BYTES, Plain, Space, WARP};
use shadow::{Access, Clock, Shadowed};
use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// An address is an allocation's number above an offset, so no `u32` index reaches a neighbour.
/// Numbers start at 1 and are never reused: null and stale pointers are out of bounds.
const OFFSET_BITS: u32 = 40;
/// Bytes of host memory for each byte of an array of words.
pub(super) const OVERHEAD: usize = 5;
const MAX_THREADS: u32 = 1024;

#[derive(Default)]
pub(crate) struct Checked(Mutex<Machine>);

#[derive(Default)]
struct Machine {
    allocations: Vec<Shadowed>,
    shared: Shadowed,
    clock: Clock,
    early: EarlyStarts,
    /// The first fault of the running block, and where it happened.
    fault: Option<(Fault, String)>,
}

impl Machine {
    /// The memory that an address lies in, and its offset there.
    #[inline]
    fn locate(&mut self, space: Space, address: u64) -> Result<(&mut Shadowed, usize), Fault> {
        if space == Space::Shared {
            return Ok((&mut self.shared, address as usize));
        }
        let index = ((address >> OFFSET_BITS) as usize).wrapping_sub(1);
        let allocation = self.allocations.get_mut(index).ok_or(Fault::OutOfBounds)?;
        Ok((allocation, (address % (1 << OFFSET_BITS)) as usize))
    }

    /// An access by the host, which comes after all launches so far.
    fn copy(&mut self, access: Access, address: u64, len: usize) -> Result<&mut [u8]> {
        self.clock.start_launch();
        let clock = self.clock;
        self.locate(Space::Global, address)
            .and_then(|(memory, offset)| memory.touch(clock, 0, access, offset, len))
            .map_err(|fault| Error::Kernel { fault, place: "a copy by the host".to_owned() })
    }

    /// Lets `body` at the bytes of a `T`, unless that is a fault.
    #[inline]
    fn access<T>(
        &mut self,
        (thread, space, address): (u32, Space, u64),
        access: Access,
        body: impl FnOnce(*mut T),
    ) {
        if space != Space::Shared && !self.early.allows(access, address >> OFFSET_BITS) {
            return self.report(Fault::Race, thread, space, address);
        }
        let clock = self.clock;
        let bytes = self.locate(space, address).and_then(|(memory, offset)| {
            let bytes = memory.touch(clock, thread, access, offset, size_of::<T>())?;
            if offset.is_multiple_of(align_of::<T>()) { Ok(bytes) } else { Err(Fault::Misaligned) }
        });
        match bytes {
            Ok(bytes) => body(bytes.as_mut_ptr().cast()),
            Err(fault) => self.report(fault, thread, space, address),
        }
    }

    /// Updates a `T` indivisibly, and returns what it held.
    fn exchange<T: Plain>(&mut self, place: (u32, Space, u64), update: impl Fn(T) -> T) -> T {
        let mut old = zeroed();
        // SAFETY: `access` hands out the bytes of one `T`, and any bits are valid.
        self.access(place, Access::Atomic, |word: *mut T| unsafe {
            old = word.read_unaligned();
            word.write_unaligned(update(old));
        });
        old
    }

    #[cold]
    fn report(&mut self, fault: Fault, thread: u32, space: Space, address: u64) {
        self.fault.get_or_insert_with(|| {
            let who = match thread {
                ALL_THREADS => "all threads".to_owned(),
                thread => format!("thread {thread}"),
            };
            let (number, offset) = (address >> OFFSET_BITS, address % (1 << OFFSET_BITS));
            match space {
                Space::Shared => (fault, format!("{who}, byte {address} of shared memory")),
                _ => (fault, format!("{who}, byte {offset} of allocation {number}")),
            }
        });
    }
}

/// A faulty access does nothing, and reads as zero until the block ends.
impl Memory for &RefCell<&mut Machine> {
    fn load<T: Plain>(self, thread: u32, space: Space, start: u64, index: usize) -> T {
        let address = index.locate::<T>(space, start);
        let read_only = matches!(space, Space::ReadOnly | Space::Prompt | Space::Streamed);
        let access = if read_only { Access::ReadOnly } else { Access::Read };
        let mut value = zeroed();
        self.borrow_mut().access((thread, space, address), access, |from: *mut T| {
            // SAFETY: `access` hands out the bytes of one `T`, and any bits are valid.
            value = unsafe { from.read_unaligned() };
        });
        value
    }

    fn store<T: Plain>(self, thread: u32, space: Space, start: u64, index: usize, value: T) {
        let address = index.locate::<T>(space, start);
        self.borrow_mut().access((thread, space, address), Access::Write, |to: *mut T| {
            // SAFETY: `access` hands out the bytes of one `T`, which has no padding.
            unsafe { to.write_unaligned(value) };
        });
    }

    fn atomic(self, thread: u32, operation: Atomic, address: u64, value: u64) {
        let update = |old: u64| match operation {
            Atomic::Add => old.wrapping_add(value),
            Atomic::Min => old.min(value),
            Atomic::Max => old.max(value),
        };
        self.borrow_mut().exchange((thread, Space::Global, address), update);
    }

    fn claim_global(self, thread: u32, address: u64) -> u64 {
        self.borrow_mut().exchange((thread, Space::Global, address), |old: u64| old.wrapping_add(1))
    }

    fn claim_shared(self, thread: u32, address: u64) -> u32 {
        self.borrow_mut().exchange((thread, Space::Shared, address), |old: u32| old.wrapping_add(1))
    }

    fn barrier(self) {
        self.borrow_mut().clock.pass_barrier();
    }

    fn await_earlier(self) {
        self.borrow_mut().early.has_waited = true;
    }
}

impl Checked {
    fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn allocate(&self, bytes: usize, alignment: usize) -> Option<u64> {
        let mut machine = self.machine();
        let address = (machine.allocations.len() as u64 + 1).checked_mul(1 << OFFSET_BITS)?;
        machine.allocations.push(Shadowed::new(bytes, alignment)?);
        Some(address)
    }

    pub fn free(&self, address: u64) {
        if let Ok((memory, _)) = self.machine().locate(Space::Global, address) {
            *memory = Shadowed::default();
        }
    }

    pub fn write(&self, address: u64, len: usize, body: impl FnOnce(&mut [u8])) -> Result<()> {
        self.machine().copy(Access::Write, address, len).map(body)
    }

    pub fn read(&self, address: u64, to: &mut [u8]) -> Result<()> {
        self.machine().copy(Access::Read, address, to.len()).map(|from| to.copy_from_slice(from))
    }

    /// Keeps the next launch from starting early. A graph starts after all that came before it.
    pub fn end_launches(&self) {
        self.machine().early.start_launch(false);
    }

    pub fn run<K: Entry>(&self, kernel: &K, launch: Launch) -> Result<()> {
        let Launch { blocks, threads, shared_bytes } = launch;
        let name = K::POINT.name;
        let possible = (1..=MAX_THREADS).contains(&threads)
            && threads.is_multiple_of(WARP)
            && shared_bytes <= MOST_SHARED_BYTES;
        let shared = possible.then(|| Shadowed::new(shared_bytes as usize, 4)).flatten();
        let mut machine = self.machine();
        machine.shared = shared.ok_or_else(|| Error::Kernel {
            fault: Fault::Launch,
            place: format!("{name}: {launch:?}"),
        })?;
        machine.clock.start_launch();
        machine.early.start_launch(K::STARTS_EARLY);
        for index in 0..blocks as u32 {
            machine.clock.start_block();
            machine.shared.forget();
            machine.early.has_waited = !K::STARTS_EARLY;
            kernel.run(LoopBlock { memory: &RefCell::new(&mut *machine), index, threads });
            if let Some((fault, place)) = machine.fault.take() {
                return Err(Error::Kernel {
                    fault,
                    place: format!("{name}, block {index}, {place}"),
                });
            }
        }
        Ok(())
    }
}
