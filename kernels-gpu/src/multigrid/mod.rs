//! Multigrid.

crate::entry::entries! {
 scan_totals: crate::block::ScanTotals, barriers = 1;
 scan_chunks: crate::block::ScanChunks, barriers = 1;
}
