//! Launch shapes and tile sizes, each with its reason.

/// Threads in a block of independent items: eight blocks fill a multiprocessor.
pub const MAP_THREADS: u32 = 256;

/// Values that one thread of a scan adds up by itself: a 32-byte sector.
pub const SCAN_RUN: usize = 4;
