//! All calls into MPI. A failure in one ends the job, as MPI does by default.

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Root, Source};

/// MPI counts in 32 bits, and a receiver holds one message at a time.
const MESSAGE_WORDS: usize = 1 << 20;

/// A private copy of the user's communicator, so that no message meets one of theirs.
pub(super) struct Link(SimpleCommunicator);

impl Link {
    pub fn new(communicator: &impl Communicator) -> Self {
        Self(communicator.duplicate())
    }

    /// This rank, the number of ranks, and this one's place among those on its machine.
    pub fn place(&self) -> [usize; 3] {
        [self.0.rank(), self.0.size(), self.0.split_shared(self.0.rank()).rank()]
            .map(|n| n as usize)
    }

    /// Gives every rank the words of rank `from`.
    pub fn broadcast(&self, from: usize, words: &mut Vec<u64>) {
        let (root, mut len) = (self.0.process_at_rank(from as i32), words.len() as u64);
        root.broadcast_into(&mut len);
        words.resize(len as usize, 0);
        words.chunks_mut(MESSAGE_WORDS).for_each(|message| root.broadcast_into(message));
    }

    /// Sends words, and an empty message after them. Each waits until it is being received, so
    /// that none pile up at a slow receiver.
    pub fn send(&self, to: usize, words: impl IntoIterator<Item = u64>) {
        let (to, mut words) = (self.0.process_at_rank(to as i32), words.into_iter());
        loop {
            let message: Vec<_> = words.by_ref().take(MESSAGE_WORDS).collect();
            to.synchronous_send(&message[..]);
            if message.is_empty() {
                return;
            }
        }
    }

    /// Hands what one [`send`](Self::send) sent to `consume`, piece by piece.
    pub fn receive(&self, from: usize, mut consume: impl FnMut(&[u64])) {
        loop {
            let (message, _) = self.0.process_at_rank(from as i32).receive_vec();
            if message.is_empty() {
                return;
            }
            consume(&message);
        }
    }

    pub fn abort(&self) -> ! {
        self.0.abort(101)
    }
}
