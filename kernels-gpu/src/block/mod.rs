//! What blocks have in common: walks and windows over a grid, and sums and scans across their threads.

mod overlap;
mod reduce;
mod scan;
mod strips;

pub use overlap::Overlap;
pub use reduce::{butterfly, reduce, reduce_bytes, sum};
pub use scan::{SCAN_CHUNK, ScanChunks, ScanTotals, exclusive_scan};
pub use strips::{CellStrips, Strips};
