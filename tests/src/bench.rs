//! What the benchmarks share.

use lanegrid::{Device, DeviceArray};
use std::time::Instant;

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

/// The middle value.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The median wall time of a call, after a warm-up. Short ones are timed in runs of about 10 ms.
pub fn seconds(device: &Device, mut call: impl FnMut() -> lanegrid::Result<()>) -> Outcome<f64> {
    let mut time = |calls: u32| -> Outcome<f64> {
        device.synchronize()?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        device.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(calls))
    };
    time(1)?;
    let calls = (0.01 / time(1)?).ceil() as u32;
    Ok(median((0..REPEATS).map(|_| time(calls)).collect::<Outcome<_>>()?))
}

/// The bytes that a copy on the device reads and writes in a second.
pub fn copy_bandwidth(device: &Device) -> Outcome<f64> {
    let values = ndarray::Array1::from_iter((0..1 << 28).map(|k| k as f32));
    let from = DeviceArray::upload(device, &values)?;
    let mut to = DeviceArray::zeros(device, from.shape())?;
    Ok((2_u64 << 30) as f64 / seconds(device, || to.assign(&from))?)
}
