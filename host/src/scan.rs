//! Prefix sums of a device buffer.

use crate::Result;
use crate::buffer::Buffer;
use lanegrid_kernels::block::{SCAN_CHUNK, ScanChunks, ScanTotals};
use lanegrid_kernels::simt::Const;

/// Replaces each value by the sum of all before it.
pub(crate) fn exclusive_scan(values: &mut Buffer<u64>) -> Result<()> {
    let (device, count) = (values.device(), values.len());
    let mut offsets = None;
    if count > SCAN_CHUNK {
        let totals = offsets.insert(Buffer::unwritten(device, count.div_ceil(SCAN_CHUNK))?);
        // SAFETY: `totals` has an element for each chunk of `values`.
        unsafe {
            device.run(ScanTotals { values: values.input(), count, totals: totals.output() })
        }?;
        exclusive_scan(totals)?;
    }
    let offsets = offsets.as_ref().map_or(Const::NULL, Buffer::input);
    // SAFETY: `values` is borrowed exclusively, and `offsets` is null only for a single chunk.
    unsafe { device.run(ScanChunks { values: values.output(), count, offsets }) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;

    #[test]
    fn scans_match_a_running_sum_across_chunks() -> Result<()> {
        for count in [0, 1, 33, SCAN_CHUNK, SCAN_CHUNK + 1, SCAN_CHUNK * SCAN_CHUNK + 5] {
            let values: Vec<u64> = (0..count as u64).map(|k| (k * k % 7) << (k % 3 * 15)).collect();
            let running =
                values.iter().scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value)));
            for device in [Device::checked(), Device::auto()] {
                let mut buffer = Buffer::from_slice(&device, &values)?;
                exclusive_scan(&mut buffer)?;
                assert!(buffer.to_vec()?.into_iter().eq(running.clone()), "{count} on {device:?}");
            }
        }
        Ok(())
    }
}
