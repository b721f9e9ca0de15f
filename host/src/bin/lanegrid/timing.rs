//! Timing work on a device. The benchmarks use this file too.

use lanegrid::ndarray::ArrayView1;
use lanegrid::{Device, DeviceArray, DeviceKind, Result};
use rayon::prelude::*;
use std::time::{Duration, Instant};

/// Calls that are shorter are timed in runs of about this many seconds.
const RUN_SECONDS: f64 = 0.01;

/// The wall time of a call, with the device idle at each end.
pub fn timed<R>(device: &Device, call: impl FnOnce() -> Result<R>) -> Result<(R, Duration)> {
    device.synchronize()?;
    let start = Instant::now();
    let result = call()?;
    device.synchronize()?;
    Ok((result, start.elapsed()))
}

/// The middle one of some values, or the mean of the middle two.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// The median of `repeats` timings of a call, in seconds, after a warm-up.
pub fn median_seconds(
    device: &Device,
    repeats: usize,
    mut call: impl FnMut() -> Result<()>,
) -> Result<f64> {
    let mut time = |calls: u32| {
        let run = timed(device, || (0..calls).try_for_each(|_| call()));
        run.map(|((), time)| time.as_secs_f64() / f64::from(calls))
    };
    // A first call may be slow for reasons of its own, so a second one sets the length of a run.
    let is_long = time(1)? > 10.0 * RUN_SECONDS;
    let calls = if is_long { 1 } else { (RUN_SECONDS / time(1)?).ceil() as u32 };
    (0..repeats).map(|_| time(calls)).collect::<Result<_>>().map(median)
}

/// The bytes that a copy reads and writes in a second. On the CPU all threads take part.
pub fn copy_bandwidth(device: &Device, repeats: usize) -> Result<f64> {
    let is_gpu = device.kind() == DeviceKind::Cuda;
    let len = if is_gpu { 1 << 28 } else { 1 << 26 };
    let from: Vec<_> = (0..len).into_par_iter().map(|index| index as f32).collect();
    let seconds = if is_gpu {
        let from = DeviceArray::upload(device, ArrayView1::from(&from))?;
        let mut to = DeviceArray::zeros(device, &[len])?;
        median_seconds(device, repeats, || to.assign(&from))
    } else {
        let mut to = vec![0.0; len];
        median_seconds(device, repeats, || {
            let parts = to.par_chunks_mut(1 << 20).zip(from.par_chunks(1 << 20));
            parts.for_each(|(to, from)| to.copy_from_slice(from));
            Ok(())
        })
    };
    Ok((2 * size_of::<f32>() * len) as f64 / seconds?)
}
