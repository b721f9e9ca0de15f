//! A matrix in tiles on a device, and the launches that multiply by it.

use super::analysis::Analysis;
use super::packing::Packed;
use super::{Index, Matrix};
use crate::buffer::Buffer;
use crate::{Device, Float, Result};
use lanegrid_kernels::simt::{Const, Mut};
use lanegrid_kernels::sparse::product::{
    Coalesced, Join, JoinPieces, Layout, Product, ScaleEmptyRows, Sequential, Update,
};

pub(super) struct Tiled<T> {
    packed: Packed<T>,
    gaps: Option<Gaps>,
    rounds: Vec<Buffer<Join>>,
    /// The length of the scratch that a product needs.
    pub pieces: usize,
}

/// What only a matrix with empty rows needs.
struct Gaps {
    filled_rows: Buffer<u32>,
    empty_rows: Buffer<u32>,
}

impl<T: Float> Tiled<T> {
    /// Analyses and copies a matrix with at most `u32::MAX` rows and columns.
    pub fn upload<I: Index>(device: &Device, matrix: &Matrix<'_, T, I>) -> Result<Self> {
        let layout = if device.favours_rows() { Layout::Sequential } else { Layout::Coalesced };
        Self::upload_in(layout, device, matrix)
    }

    pub fn upload_in<I: Index>(
        layout: Layout,
        device: &Device,
        matrix: &Matrix<'_, T, I>,
    ) -> Result<Self> {
        let (rows, analysis) = (matrix.shape()[0] as usize, Analysis::of(matrix)?);
        let mut gaps = None;
        if analysis.filled_rows.len() < rows {
            gaps = Some(Gaps {
                filled_rows: Buffer::from_slice(device, &analysis.filled_rows)?,
                empty_rows: Buffer::from_slice(device, &analysis.empty_rows::<T>(rows)?)?,
            });
        }
        let rounds = analysis.rounds.iter().map(|joins| Buffer::from_slice(device, joins));
        Ok(Self {
            packed: Packed::upload(device, matrix, &analysis, layout)?,
            gaps,
            rounds: rounds.collect::<Result<_>>()?,
            pieces: analysis.pieces as usize,
        })
    }

    pub fn device(&self) -> &Device {
        self.packed.tiles.device()
    }

    /// # Safety
    /// `x` has an element for each column, and `update.y` one for each row that nothing else uses.
    /// Nothing else uses the [`pieces`](Self::pieces) either.
    pub unsafe fn launch(&self, x: Const<T>, pieces: Mut<T>, update: Update<T>) -> Result<()> {
        let (device, packed) = (self.device(), &self.packed);
        let Update { y, beta, .. } = update;
        let product = Product {
            tiles: packed.tiles.input(),
            runs: packed.runs.input(),
            values: packed.values.input(),
            columns: packed.columns.input(),
            filled_rows: self.gaps.as_ref().map_or(Const::NULL, |gaps| gaps.filled_rows.input()),
            x,
            pieces,
            update,
            count: packed.tiles.len() as u32,
            narrow: packed.narrow as u32,
        };
        // SAFETY: `Matrix` vouches for the columns. The analysis gives each row of `y` and each
        // piece to one tile, join or bit, and a piece is read only by a later launch.
        unsafe {
            match packed.layout {
                Layout::Coalesced => device.run(Coalesced(product))?,
                Layout::Sequential => device.run(Sequential(product))?,
            }
            for joins in &self.rounds {
                device.run(JoinPieces {
                    joins: joins.input(),
                    count: joins.len(),
                    pieces,
                    update,
                })?;
            }
            match &self.gaps {
                Some(Gaps { empty_rows: empty, .. }) if beta != T::from(1.0) => {
                    device.run(ScaleEmptyRows { empty: empty.input(), words: empty.len(), y, beta })
                }
                _ => Ok(()),
            }
        }
    }
}
