//! Takes the CUDA executor's place in a build without the `cuda` feature. No GPU can be opened,
//! so none of its methods can be reached.

use crate::{Error, Result};
use lanegrid_kernels::entry::Entry;
use lanegrid_kernels::simt::Launch;

pub(crate) enum Gpu {}
pub(crate) enum Graph {}
pub(crate) struct GraphBuilder<'a>(&'a Gpu);

fn not_built<T>() -> Result<T> {
    Err(Error::NoGpu("this build has no CUDA support; rebuild with `--features cuda`".to_owned()))
}

pub(crate) fn list() -> Result<Vec<String>> {
    not_built()
}

impl Gpu {
    pub fn open(_: u32) -> Result<Self> {
        not_built()
    }
    pub fn sibling(&self) -> Result<Self> {
        match *self {}
    }
    pub unsafe fn open_on_stream(_: u32, _: *mut std::ffi::c_void) -> Result<Self> {
        not_built()
    }
    pub fn memory(&self) -> usize {
        match *self {}
    }
    pub fn description(&self) -> String {
        match *self {}
    }
    pub fn multiprocessors(&self) -> usize {
        match *self {}
    }
    pub fn allocate(&self, _: usize) -> Result<Option<u64>> {
        match *self {}
    }
    pub unsafe fn free(&self, _: u64) {}
    pub unsafe fn fill(&self, _: u64, _: usize, _: u8) -> Result<()> {
        match *self {}
    }
    pub unsafe fn upload(&self, _: u64, _: &[u8]) -> Result<()> {
        match *self {}
    }
    pub unsafe fn copy(&self, _: u64, _: u64, _: usize) -> Result<()> {
        match *self {}
    }
    pub unsafe fn download(&self, _: u64, _: &mut [u8]) -> Result<()> {
        match *self {}
    }
    pub unsafe fn run(&self, _: &impl Entry, _: Launch) -> Result<()> {
        match *self {}
    }
    pub unsafe fn replay(&self, _: &mut Graph) -> Result<()> {
        match *self {}
    }
    pub fn synchronize(&self) -> Result<()> {
        match *self {}
    }
    pub fn graph_builder(&self) -> Result<GraphBuilder<'_>> {
        Ok(GraphBuilder(self))
    }
}

impl GraphBuilder<'_> {
    pub fn append(&mut self, _: &impl Entry, _: Launch) -> Result<()> {
        match *self.0 {}
    }
    pub fn finish(self) -> Result<Graph> {
        match *self.0 {}
    }
}
