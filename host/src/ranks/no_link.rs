//! Takes MPI's place in a build without the `mpi` feature. There is then one rank, and no link.

pub(super) enum Link {}

impl Link {
    pub fn broadcast(&self, _: usize, _: &mut Vec<u64>) {}
    pub fn send(&self, _: usize, _: impl IntoIterator<Item = u64>) {}
    pub fn receive(&self, _: usize, _: impl FnMut(&[u64])) {}
    pub fn abort(&self) -> ! {
        match *self {}
    }
}
