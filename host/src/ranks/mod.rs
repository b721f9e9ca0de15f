//! Spreading lanes and searches over the ranks of an MPI job. One lane is never split.
//!
//! `Ranks::new` takes a communicator, and needs the `mpi` feature. [`Ranks::single`] is there
//! in every build, so that one program serves both.

mod lanes;
#[cfg_attr(not(feature = "mpi"), path = "no_link.rs")]
mod link;
mod search;

#[cfg(feature = "mpi")]
pub use mpi;

use crate::{Device, Error, Result};
use link::Link;
use std::fmt;
use std::ops::Range;

/// The processes of a job.
///
/// A call that is marked *collective* must be made by every rank, in the same order.
pub struct Ranks {
    link: Option<Link>,
    rank: usize,
    count: usize,
    /// Its place among the ranks on its machine.
    local_rank: usize,
}

impl Ranks {
    /// The ranks of `communicator`. Collective. Drop the result before MPI is finalised.
    #[cfg(feature = "mpi")]
    pub fn new(communicator: &impl mpi::traits::Communicator) -> Self {
        let link = Link::new(communicator);
        let [rank, count, local_rank] = link.place();
        Self { link: Some(link), rank, count, local_rank }
    }

    /// This process alone, without MPI.
    pub fn single() -> Self {
        Self { link: None, rank: 0, count: 1, local_rank: 0 }
    }

    /// This process's rank, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn count(&self) -> usize {
        self.count
    }

    /// This rank's part of so many lanes. It is empty for the last ranks, if lanes are too few.
    pub fn share(&self, lanes: usize) -> Range<usize> {
        let start = |rank: usize| rank * (lanes / self.count) + rank.min(lanes % self.count);
        start(self.rank)..start(self.rank + 1)
    }

    /// This rank's GPU: the ranks on a machine take those that they see in turn.
    ///
    /// # Errors
    /// As for [`Device::gpu`].
    pub fn gpu(&self) -> Result<Device> {
        Device::gpu((self.local_rank % Device::list_gpus()?.len().max(1)) as u32)
    }

    /// Runs `work`, and if it fails on any rank, fails on all. Collective.
    ///
    /// The lowest rank that failed keeps its error, and the others get its text as an
    /// [`Error::Rank`]. A panic in `work` aborts the job, so that no rank waits for this one.
    pub fn together<T, E: fmt::Display + From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let _guard = AbortOnPanic(self);
        let result = work();
        let failures = self.concatenate([result.is_err().into()]);
        let Some(rank) = failures.iter().position(|&failed| failed != 0) else { return result };
        let text = result.as_ref().err().map(|error| format!("{error:#}")).unwrap_or_default();
        let characters = self.broadcast(rank, text.chars().map(u64::from).collect());
        let message = characters.iter().filter_map(|&code| char::from_u32(code as u32)).collect();
        if rank == self.rank { result } else { Err(Error::Rank { rank, message }.into()) }
    }

    /// Every rank's words, in the order of the ranks. Collective.
    #[doc(hidden)]
    pub fn concatenate(&self, words: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let mut all = Vec::new();
        self.funnel(words, |words| all.extend(words));
        self.broadcast(0, all)
    }

    /// Hands every rank's words to `consume` on rank 0, in the order of the ranks and in pieces of
    /// a few megabytes. Collective.
    #[doc(hidden)]
    pub fn funnel(&self, words: impl IntoIterator<Item = u64>, mut consume: impl FnMut(&[u64])) {
        let (_guard, mut words) = (AbortOnPanic(self), words.into_iter().peekable());
        if let Some(link) = self.link.as_ref().filter(|_| self.rank > 0) {
            return link.send(0, words);
        }
        while words.peek().is_some() {
            consume(&words.by_ref().take(1 << 15).collect::<Vec<_>>());
        }
        for (link, rank) in self.link.iter().cycle().zip(1..self.count) {
            link.receive(rank, &mut consume);
        }
    }

    /// The words of rank `from`.
    fn broadcast(&self, from: usize, mut words: Vec<u64>) -> Vec<u64> {
        self.link.iter().for_each(|link| link.broadcast(from, &mut words));
        words
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Ranks({} of {})", self.rank, self.count)
    }
}

struct AbortOnPanic<'a>(&'a Ranks);

impl Drop for AbortOnPanic<'_> {
    fn drop(&mut self) {
        if let Some(link) = self.0.link.as_ref().filter(|_| std::thread::panicking()) {
            link.abort();
        }
    }
}
