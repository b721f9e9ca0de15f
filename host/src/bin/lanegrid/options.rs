//! The options that every computing command shares.

use lanegrid::Device;
use lanegrid::poisson::Direction;
use lanegrid::ranks::Ranks;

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
    /// The first GPU if there is one, and otherwise the CPU
    Auto,
    /// The CPU
    Cpu,
    /// The first GPU, or an error
    Cuda,
}

impl Common {
    pub fn open_device(&self) -> lanegrid::Result<Device> {
        self.open_device_of(&Ranks::single())
    }

    /// The device of this rank.
    pub fn open_device_of(&self, ranks: &Ranks) -> lanegrid::Result<Device> {
        match self.device {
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
