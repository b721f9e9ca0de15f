//! Sparse matrices by rows: the row that owns each entry, and the product with a vector.
//!
//! [`slice`](mod@slice) is for kernels of your own. The rest are its users.

pub mod owners;
pub mod product;
pub mod slice;

use owners::{FindCuts, WriteOwners};
use product::{Coalesced, JoinPieces, ScaleEmptyRows, Sequential};

crate::entry::entries! {
    sparse_find_cuts_u32: FindCuts<u32>, barriers = 0;
    sparse_find_cuts_u64: FindCuts<u64>, barriers = 0;
    sparse_write_owners_u32: WriteOwners<u32>, barriers = 4;
    sparse_write_owners_u64: WriteOwners<u64>, barriers = 4;
    [sparse_coalesced_f32, sparse_coalesced_f64]: Coalesced, barriers = 5, registers = [64, 96];
    [sparse_sequential_f32, sparse_sequential_f64]: Sequential, barriers = 2;
    [sparse_join_pieces_f32, sparse_join_pieces_f64]: JoinPieces, barriers = 0;
    [sparse_scale_empty_rows_f32, sparse_scale_empty_rows_f64]: ScaleEmptyRows, barriers = 0;
}
