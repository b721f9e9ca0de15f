//! Sums and scans across a block. All threads call them together, outside any phase.

mod reduce;
mod scan;

pub use reduce::{reduce, reduce_bytes, sum};
pub use scan::{SCAN_CHUNK, ScanChunks, ScanTotals, exclusive_scan};
