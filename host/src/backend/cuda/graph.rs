//! CUDA graphs, built node by node. Stream capture would shut other threads out of the stream.

use super::driver::call;
use super::{Context, Gpu, parameters};
use crate::Result;
use cust::sys;
use lanegrid_kernels::entry::Entry;
use lanegrid_kernels::simt::Launch;
use std::ptr::null_mut;
use std::sync::Arc;

/// A chain of launches under construction.
pub(crate) struct GraphBuilder<'a> {
    gpu: &'a Gpu,
    graph: sys::CUgraph,
    last: sys::CUgraphNode,
}

/// A chain of launches, ready to replay. It must be dropped before its [`Gpu`].
pub(crate) struct Graph {
    context: Arc<Context>,
    executable: sys::CUgraphExec,
}

// SAFETY: a graph works from any thread, one at a time, and replaying it takes `&mut`.
unsafe impl Send for Graph {}
// SAFETY: `&Graph` offers nothing.
unsafe impl Sync for Graph {}

impl Gpu {
    pub fn graph_builder(&self) -> Result<GraphBuilder<'_>> {
        let _turn = self.context.enter()?;
        let mut graph = null_mut();
        // SAFETY: `graph` outlives the call.
        unsafe { call!(cuGraphCreate(&mut graph, 0)) }?;
        Ok(GraphBuilder { gpu: self, graph, last: null_mut() })
    }

    pub unsafe fn replay(&self, graph: &mut Graph) -> Result<()> {
        let _turn = self.context.enter()?;
        // SAFETY: the caller vouches for what the kernels do.
        unsafe { call!(cuGraphLaunch(graph.executable, self.stream)) }
    }
}

impl GraphBuilder<'_> {
    pub fn append<K: Entry>(&mut self, kernel: &K, launch: Launch) -> Result<()> {
        let (_turn, mut parameters) = (self.gpu.context.enter()?, parameters(kernel));
        let node = sys::CUDA_KERNEL_NODE_PARAMS {
            func: self.gpu.function::<K>()?,
            gridDimX: launch.blocks as u32,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: launch.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: launch.shared_bytes,
            kernelParams: parameters.as_mut_ptr(),
            extra: null_mut(),
        };
        let (after, edges) = (self.last, self.gpu.context.card.early_edges);
        let early = edges.filter(|_| K::STARTS_EARLY && !after.is_null());
        let count = usize::from(!after.is_null() && early.is_none());
        // SAFETY: the entry point takes one `K`, which the driver copies before it returns. One
        // that starts early was loaded with its waits, since the card has such edges.
        unsafe {
            call!(cuGraphAddKernelNode(&mut self.last, self.graph, &after, count, &node))?;
            early.map_or(Ok(()), |edges| edges.add(self.graph, after, self.last))
        }
    }

    pub fn finish(self) -> Result<Graph> {
        let (_turn, mut executable) = (self.gpu.context.enter()?, null_mut());
        // SAFETY: `self` owns the graph, and `executable` outlives the call.
        unsafe { call!(cuGraphInstantiateWithFlags(&mut executable, self.graph, 0)) }?;
        Ok(Graph { context: self.gpu.context.clone(), executable })
    }
}

impl Drop for GraphBuilder<'_> {
    fn drop(&mut self) {
        let _turn = self.gpu.context.enter();
        // SAFETY: `self` owns the graph, and an executable does not depend on it.
        _ = unsafe { call!(cuGraphDestroy(self.graph)) };
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let _turn = self.context.enter();
        // SAFETY: the context is alive, and the driver lets a running replay finish.
        _ = unsafe { call!(cuGraphExecDestroy(self.executable)) };
    }
}
