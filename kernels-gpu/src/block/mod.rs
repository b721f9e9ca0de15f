//! What blocks have in common: windows over a grid, and sums and scans across their threads.

mod overlap;
mod reduce;
mod scan;

pub use overlap::Overlap;
pub use reduce::{reduce, reduce_bytes, sum};
pub use scan::{SCAN_CHUNK, ScanChunks, ScanTotals, exclusive_scan};
