//! Launch shapes and tile sizes, each with its reason.

/// Threads in a block of independent items: eight blocks fill a multiprocessor.
pub const MAP_THREADS: u32 = 256;

/// Values that one thread of a scan adds up by itself: a 32-byte sector.
pub const SCAN_RUN: usize = 4;

/// Threads in a block of the finest level's smoother. Each holds 16 cells in about 128 registers,
/// so two blocks share a multiprocessor and one loads while the other computes.
pub const WINDOW_THREADS: u32 = 256;

/// Cells that one thread converts between the user's layout and the solver's: enough loads in
/// flight to reach the copy bandwidth.
pub const CELL_RUN: u32 = 8;

/// Runs of four cells that a thread takes before its block adds up their sums. A block then holds
/// 64² cells, and in `Load` 32 KiB of them.
pub const SUM_RUN: u32 = 4;

/// Nodes in a tile of a coarse level. A larger tile has fewer couplings that leave it; this one
/// is the most that a packed coupling can index.
pub const TILE_NODES: u32 = 1024;

/// Nodes that one thread of a tile holds, so that its loads overlap.
pub const TILE_RUN: usize = 2;

/// The same on a CPU: a vector of `f32`.
pub const SERIAL_TILE_RUN: usize = 8;

/// Terms of a restriction whose loads one thread has in flight together.
pub const RESTRICT_RUN: usize = 4;

/// The most nodes that are solved by a dense inverse. It replaces about four small levels, each
/// of which would cost two launches a visit.
pub const DENSE_NODES: u32 = 96;

/// The most that one block solves within its cycle, where the inverse comes from the cache each time.
pub const RESIDENT_DENSE_NODES: u32 = 40;

/// Columns in a block of the search by tiles. Even one survivor in a thousand corners then gives
/// every warp some copies to test.
pub const PARITY_COLUMNS: u32 = 2048;

/// Threads in a block of the seed sieve: the most whose survivors fit into 48 KiB of shared memory
/// beside its table.
pub const SIEVE_THREADS: u32 = 224;

/// Runs of 256 seeds in a block of the seed sieve. Its table then takes about 5% of the time.
pub const SIEVE_RUNS: u32 = 16384;

/// Cells that the class solver tests without a branch. Six leave one value in 500.
pub const BRANCHLESS_CELLS: usize = 6;

/// Words down a column in a block that scores clusters: its sums and survivors take 32 KiB.
pub const SCORE_WORDS: u32 = 8;

/// Threads in a block of the star by tiles. A block frees its registers only when all its loads
/// are done, so a larger one leaves more of them idle.
pub const STAR_THREADS: u32 = 128;

/// The most of one plane in the star's usual tile. Four planes of input and two of output are open
/// at once, and past about 20 MB the L2 cache drops them before their second use.
pub const STAR_BAND_BYTES: u32 = 2560 << 10;

/// The most columns in that tile, which leaves it enough rows to repay the two that it shares.
pub const STAR_BAND_COLUMNS: u32 = 4096;

/// Threads in a block that fills a survey. Five such blocks fit a multiprocessor's shared memory,
/// with registers for eight look-ups in flight.
pub const CENSUS_THREADS: u32 = 128;

/// Families of columns that such a block takes in turn. Eight need nine sets of tables, not 16.
pub const CENSUS_FAMILIES: u32 = 8;

/// Boxes along x that a warp screens. The four squares before the first cost 3%, and a world's
/// width still makes several waves, which keeps the last one short.
pub const SCREEN_RUN: u32 = 124;

/// Boxes that a thread screens before its warp looks at the survivors: about 20 at a threshold of
/// 60. If all survive, their list takes 8 KiB.
pub const SCREEN_STEPS: u32 = 16;

/// Suspects that a warp bounds before it scores those that are left: about a warp's worth.
pub const RECOUNT_RUN: u32 = 256;

/// Entries whose owners one thread works out. Five 16-byte accesses to shared memory: an odd
/// number keeps neighbouring threads in different banks.
pub const OWNER_RUN: usize = 20;

/// Threads in a block of the sparse product. With 16 entries each, a multiprocessor has about
/// 100 KB of the matrix in flight, and over half of its cache left for `x`.
pub const PRODUCT_THREADS: u32 = 128;

/// The most padding with which a tile keeps a row whole: 3% of a tile. A matrix with no longer
/// row needs no second launch.
pub const TILE_SLACK: u64 = 64;

/// The most pieces of a row that one thread adds up, in about the time of one more launch.
pub const JOIN_PIECES: u32 = 64;

/// The part of `x` that the strips of a panel read: about what a multiprocessor's cache holds.
pub const WIDE_PANEL_BYTES: usize = 128 << 10;

/// The same for rows with entries to spare: what stays there while the matrix streams through.
pub const NARROW_PANEL_BYTES: usize = 32 << 10;

/// The fewest entries in a strip. Leaving more in place takes fewer sums, but misses the cache more.
pub const LEAST_STRIP: usize = 4;

/// The fewest entries in a row that is cut into strips, and in the mean strip of narrow panels.
pub const LONG_ROW: usize = 32;

/// Entries that must move into strips to repay storing one partial sum and reading it again.
pub const PART_COST: usize = 4;

/// Entries that must move into strips to repay the launches of a second product.
pub const LEAST_ENTRIES_IN_STRIPS: usize = 1 << 21;
