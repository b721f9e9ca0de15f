//! Constant-coefficient stencils: Jacobi sweeps in two dimensions, and a forward star in three.

pub mod jacobi;
pub mod star;

use jacobi::{InRegisters, Wavefront};
use star::{PerCell, PerRow, PerTile};

crate::entry::entries! {
    [jacobi_registers_f32, jacobi_registers_f64]: InRegisters, barriers = 2, registers = [128, 128];
    [jacobi_wavefront_f32, jacobi_wavefront_f64]: Wavefront, barriers = 4, registers = [64, 64];
    [star_per_cell_f32, star_per_cell_f64]: PerCell, barriers = 0;
    [star_per_row_f32, star_per_row_f64]: PerRow, barriers = 0;
    [star_per_tile_f32, star_per_tile_f64]: PerTile, barriers = 0, registers = [96, 96];
}
