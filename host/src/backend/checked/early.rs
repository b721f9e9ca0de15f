//! The races of kernels that start before earlier launches have ended.

use super::shadow::Access;

/// What the launches that could still be running have written.
#[derive(Default)]
pub(super) struct EarlyStarts {
    /// Whether those launches have ended, as far as the running block knows.
    pub has_waited: bool,
    /// Their allocations, by number, and then those of the running launch.
    written: Vec<u64>,
    earlier: usize,
}

impl EarlyStarts {
    pub fn start_launch(&mut self, starts_early: bool) {
        if !starts_early {
            self.written.clear();
        }
        self.earlier = self.written.len();
    }

    /// Enters an access to an allocation, and says whether it is safe from earlier launches.
    #[inline]
    pub fn allows(&mut self, access: Access, allocation: u64) -> bool {
        match access {
            // Nothing keeps a read-only load behind the wait.
            Access::ReadOnly => !self.written[..self.earlier].contains(&allocation),
            Access::Read => self.has_waited,
            Access::Write | Access::Atomic => {
                if !self.written.contains(&allocation) {
                    self.written.push(allocation);
                }
                self.has_waited
            }
        }
    }
}
