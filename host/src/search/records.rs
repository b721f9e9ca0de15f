//! The host's end of a kernel's queue.

use crate::buffer::{Buffer, zeroed};
use crate::{Device, Result};
use lanegrid_kernels::search::{Queue, Record};
use lanegrid_kernels::simt::Const;

/// The most hits or classes in a queue: 32 MiB. One corner's classes, or one candidate's hits, always fit.
pub(super) const MOST_RECORDS: u64 = 1 << 21;

/// A [`Queue`] that grows up to a limit.
pub(super) struct Records {
    records: Buffer<Record>,
    count: Buffer<u64>,
    limit: u64,
}

impl Records {
    pub fn new(device: &Device, limit: u64) -> Result<Self> {
        Ok(Self {
            records: Buffer::unwritten(device, 0)?,
            count: Buffer::unwritten(device, 1)?,
            limit,
        })
    }

    /// Takes the memory for about `expected` records.
    pub fn reserve(&mut self, expected: f64) -> Result<()> {
        self.grow_to(self.room_for(expected))
    }

    fn room_for(&self, expected: f64) -> u64 {
        ((2.0 * expected) as u64).clamp(1, self.limit)
    }

    fn grow_to(&mut self, needed: u64) -> Result<()> {
        if needed > self.records.len() as u64 {
            self.records =
                Buffer::unwritten(self.records.device(), needed.next_power_of_two() as usize)?;
        }
        Ok(())
    }

    /// Has `fill` push about `expected` records, again with more room if some were lost, and
    /// returns their count. `None` if there are too many, or `fill` says so by returning false.
    pub fn collect(
        &mut self,
        expected: f64,
        mut fill: impl FnMut(Queue) -> Result<bool>,
    ) -> Result<Option<usize>> {
        let mut needed = self.room_for(expected);
        while needed <= self.limit {
            self.grow_to(needed)?;
            self.count.fill(0)?;
            let (records, capacity) = (self.records.output(), self.records.len() as u64);
            if !fill(Queue { records, capacity, count: self.count.output() })? {
                break;
            }
            needed = self.count.get(0)?;
            if needed <= capacity {
                return Ok(Some(needed as usize));
            }
        }
        Ok(None)
    }

    /// The records, for another kernel.
    pub fn input(&self) -> Const<Record> {
        self.records.input()
    }

    pub fn read(&self, count: usize) -> Result<Vec<Record>> {
        let mut records = vec![zeroed(); count];
        if count > 0 {
            self.records.read(0, &mut records)?;
        }
        Ok(records)
    }
}
