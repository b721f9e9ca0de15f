//! Graph edges that let a kernel start before the one ahead of it ends.
//!
//! They came with CUDA 12.3, after the functions that `cust` declares, so the driver is asked.

use super::driver::{self, call};
use crate::Result;
use cust::sys::{CUgraph, CUgraphNode};
use std::ffi::c_void;

/// `CUgraphEdgeData`: from the programmatic port, to the whole kernel, of the programmatic type.
const PROGRAMMATIC: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];

/// `cuGraphAddDependencies` as CUDA 12.3 defines it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct EarlyEdges(
    unsafe extern "C" fn(CUgraph, &CUgraphNode, &CUgraphNode, &[u8; 8], usize) -> u32,
);

impl EarlyEdges {
    pub fn find() -> Option<Self> {
        const VERSION: i32 = 12030;
        let (mut installed, mut address) = (0, std::ptr::null_mut());
        // SAFETY: the results outlive the calls, and that version has this signature.
        unsafe {
            call!(cuDriverGetVersion(&mut installed)).ok().filter(|()| installed >= VERSION)?;
            call!(cuGetProcAddress(c"cuGraphAddDependencies".as_ptr(), &mut address, VERSION, 0))
                .ok()?;
            std::mem::transmute::<*mut c_void, Option<Self>>(address)
        }
    }

    /// # Safety
    /// Both are kernel nodes of `graph`, and `to` waits for `from` by itself.
    pub unsafe fn add(self, graph: CUgraph, from: CUgraphNode, to: CUgraphNode) -> Result<()> {
        // SAFETY: passed on from the caller.
        let code = unsafe { self.0(graph, &from, &to, &PROGRAMMATIC, 1) };
        driver::check("cuGraphAddDependencies", code)
    }
}
