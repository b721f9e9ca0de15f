//! Launches that are recorded once and replayed many times: a CUDA graph on the GPU.

use super::{Backend, cuda, launch_of};
use crate::{Device, Result};
use lanegrid_kernels::entry::Entry;

/// A recorded launch.
trait Step: Send + Sync {
    fn threads(&self) -> usize;
    unsafe fn run(&self, backend: &Backend) -> Result<()>;
    fn append_to(&self, graph: &mut cuda::GraphBuilder<'_>) -> Result<()>;
}

impl<K: Entry> Step for K {
    fn threads(&self) -> usize {
        let launch = self.launch();
        launch.blocks * launch.threads as usize
    }

    unsafe fn run(&self, backend: &Backend) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { backend.run(self) }
    }

    fn append_to(&self, graph: &mut cuda::GraphBuilder<'_>) -> Result<()> {
        launch_of(self)?.map_or(Ok(()), |launch| graph.append(self, launch))
    }
}

/// Collects launches without running them.
#[derive(Default)]
pub(crate) struct Recorder(Vec<Box<dyn Step>>);

impl Recorder {
    pub fn push(&mut self, kernel: impl Entry) {
        self.0.push(Box::new(kernel));
    }
}

/// A sequence of launches, ready to replay.
pub(crate) struct Plan {
    // Declared before `device`, so that it drops while its context is alive.
    graph: Option<cuda::Graph>,
    steps: Vec<Box<dyn Step>>,
    device: Device,
}

impl Plan {
    /// The launches that `record` pushes.
    pub fn record(device: &Device, record: impl FnOnce(&mut Recorder)) -> Result<Self> {
        let mut recorder = Recorder::default();
        record(&mut recorder);
        let Recorder(steps) = recorder;
        let graph = match device.backend() {
            Backend::Cuda(gpu) if !steps.is_empty() => {
                let mut graph = gpu.graph_builder()?;
                steps.iter().try_for_each(|step| step.append_to(&mut graph))?;
                Some(graph.finish()?)
            }
            _ => None,
        };
        Ok(Self { graph, steps, device: device.clone() })
    }

    /// # Safety
    /// As for [`Device::run`], for each launch in turn.
    pub unsafe fn replay(&mut self) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            match (self.device.backend(), &mut self.graph) {
                (Backend::Cuda(gpu), Some(graph)) => gpu.replay(graph),
                (backend, _) => {
                    if let Backend::Checked(checked) = backend {
                        checked.end_launches();
                    }
                    let steps = &self.steps;
                    let threads = steps.iter().map(|step| step.threads()).max().unwrap_or(0);
                    backend.within_pool(threads, || {
                        steps.iter().try_for_each(|step| step.run(backend))
                    })
                }
            }
        }
    }
}
