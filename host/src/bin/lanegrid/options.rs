//! The options that every computing command shares.

use lanegrid::Device;
use lanegrid::poisson::Direction;
use lanegrid::ranks::Ranks;

/// About what the driver takes to start a GPU and load the kernels.
const GPU_START_SECONDS: f64 = 0.3;
/// A job that short is bound by memory beyond so many threads.
const USEFUL_THREADS: usize = 4;

#[derive(clap::Args)]
pub struct Common {
    /// Where to compute
    #[arg(long, value_enum, default_value_t = DeviceChoice::Auto)]
    device: DeviceChoice,
    /// Print the report as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DeviceChoice {
    /// The first GPU if there is one, unless the CPU would be done before it has started
    Auto,
    /// The CPU
    Cpu,
    /// The first GPU, or an error
    Cuda,
}

impl Common {
    /// The device for a job that is meant for a GPU, however small.
    pub fn open_device(&self) -> lanegrid::Result<Device> {
        self.open_device_for(&Ranks::single(), f64::INFINITY)
    }

    /// This rank's device, for a job that would take one core about `core_seconds` in all.
    pub fn open_device_for(&self, ranks: &Ranks, core_seconds: f64) -> lanegrid::Result<Device> {
        let cores = (ranks.count() * rayon::current_num_threads().min(USEFUL_THREADS)) as f64;
        match self.device {
            DeviceChoice::Auto if core_seconds / cores < GPU_START_SECONDS => Ok(Device::cpu()),
            DeviceChoice::Auto => Ok(ranks.gpu().unwrap_or_else(|_| Device::cpu())),
            DeviceChoice::Cpu => Ok(Device::cpu()),
            DeviceChoice::Cuda => ranks.gpu(),
        }
    }
}

/// An axis of the grid.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub fn direction(self) -> Direction {
        [Direction::X, Direction::Y, Direction::Z][self as usize]
    }
}

/// Parses a tolerance or a length.
pub fn positive(text: &str) -> Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value: &f64| *value > 0.0 && value.is_finite());
    value.ok_or("expected a positive, finite number")
}
