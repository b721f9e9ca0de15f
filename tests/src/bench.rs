//! What the benchmarks share.

#[path = "../../host/src/bin/lanegrid/bench/floor.rs"]
mod floor;
#[path = "../../host/src/bin/lanegrid/timing.rs"]
mod timing;

pub use floor::solve_bytes;
pub use timing::{median, timed};

use lanegrid::Device;

/// The result of a benchmark.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Timings of which a benchmark reports the median.
pub const REPEATS: usize = 5;

/// The cases after a benchmark's `name` on the command line, which may be none; or nothing if the
/// command line names another benchmark.
pub fn cases(name: &str) -> Option<Vec<String>> {
    let mut words = std::env::args().skip(1).filter(|word| word != "--bench");
    words.next().is_none_or(|first| first == name).then(|| words.collect())
}

/// The median wall time of a call, after a warm-up.
pub fn seconds(device: &Device, call: impl FnMut() -> lanegrid::Result<()>) -> Outcome<f64> {
    Ok(timing::median_seconds(device, REPEATS, call)?)
}

/// The bytes that a copy on the device reads and writes in a second.
pub fn copy_bandwidth(device: &Device) -> Outcome<f64> {
    Ok(timing::copy_bandwidth(device, REPEATS)?)
}
