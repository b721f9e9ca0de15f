//! The steps of a multigrid V-cycle with 2×2 aggregation, to compose as you like.
//!
//! A [`Level`] holds, for every lane of a batch, a masked five-point operator `A` and the `f32`
//! [`Vector`]s `b`, `x` and `r`. Each step is one kernel launch over all lanes. A lane's bits depend
//! neither on the device, nor on the other lanes, nor on whether it shares its mask with them.
//!
//! A fixed 2×2 cycle is slow on mazes and high contrasts. To solve a problem, use
//! [`poisson`](crate::poisson).
//!
//! A two-level cycle for `−∇²x = 1` in a Dirichlet box; `examples/v_cycle.rs` has a full one:
//!
//! ```
//! use lanegrid::Device;
//! use lanegrid::levels::{Coefficients, Colour, Vector, Level};
//! use lanegrid::ndarray::Array2;
//!
//! let cells = |value: fn(usize, usize) -> bool| {
//!     Array2::from_shape_fn((8, 8), |(y, x)| f32::from(value(y, x)))
//! };
//! let (ae, aw) = (cells(|_, x| x < 7), cells(|_, x| x > 0));
//! let (an, as_) = (cells(|y, _| y < 7), cells(|y, _| y > 0));
//! let ap = Array2::from_elem((8, 8), 4.0);
//! let lane =
//!     Coefficients { ae: ae.view(), aw: aw.view(), an: an.view(), as_: as_.view(), ap: ap.view() };
//! let mask = Array2::from_elem((8, 8), true);
//!
//! let mut fine = Level::with_shared_mask(&Device::auto(), mask.view(), &[lane])?;
//! let mut coarse = fine.coarsen()?;
//! fine.upload(Vector::B, [&Array2::ones((8, 8))])?;
//! for _ in 0..20 {
//!     fine.half_sweep(Colour::Red)?;
//!     fine.half_sweep(Colour::Black)?;
//!     fine.residual()?;
//!     fine.restrict_to(&mut coarse)?;
//!     coarse.solve_coarsest(8)?;
//!     fine.prolong_from(&coarse)?;
//!     fine.half_sweep(Colour::Black)?;
//!     fine.half_sweep(Colour::Red)?;
//! }
//! fine.residual()?;
//! assert!(fine.download(Vector::R)?[0].iter().all(|r| r.abs() < 1e-4));
//! # Ok::<(), lanegrid::Error>(())
//! ```

mod grid;
mod operator;
mod row;
mod steps;
mod storage;
mod vectors;

pub use lanegrid_kernels::levels::Colour;
pub use operator::Coefficients;
pub use vectors::Vector;

use crate::{Device, Result};
use ndarray::ArrayView2;
use operator::{Form, Operator};
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use storage::Storage;

/// One level of a multigrid hierarchy, for every lane of a batch. Its vectors start as zeros.
pub struct Level {
    operator: Operator,
    storage: Storage,
    /// Unique in the process.
    id: u64,
    /// The `id` of the level that this one is the coarsening of.
    finer: Option<u64>,
}

impl Level {
    /// A level whose lanes share one mask, `true` on unknowns, and so one set of index lists.
    ///
    /// # Errors
    /// - [`Coefficient`](crate::Error::Coefficient) if, at an unknown, a coefficient is negative
    ///   or not finite, a non-zero face points out of the grid or into a masked cell, or `ap` is
    ///   zero or less than the sum of the faces. The operator need not be symmetric.
    /// - [`Shape`](crate::Error::Shape) if a mask is empty or an array does not match its mask.
    /// - [`Argument`](crate::Error::Argument) if there is no lane.
    /// - [`TooLarge`](crate::Error::TooLarge) past `i32::MAX` lanes, or cells in a lane.
    /// - [`OutOfMemory`](crate::Error::OutOfMemory) on the device or the host.
    pub fn with_shared_mask<'a>(
        device: &Device,
        mask: ArrayView2<'a, bool>,
        lanes: &[Coefficients<'a>],
    ) -> Result<Self> {
        let arrays = lanes.iter().map(Coefficients::arrays);
        Self::new(device, Operator::new(Form::SharedMask, [mask].into_iter(), arrays)?, None)
    }

    /// A level whose lanes each have their own shape, mask and coefficients.
    ///
    /// # Errors
    /// As for [`Level::with_shared_mask`].
    pub fn with_own_masks<'a>(
        device: &Device,
        lanes: &[(ArrayView2<'a, bool>, Coefficients<'a>)],
    ) -> Result<Self> {
        let masks = lanes.iter().map(|(mask, _)| *mask);
        let arrays = lanes.iter().map(|(_, coefficients)| coefficients.arrays());
        Self::new(device, Operator::new(Form::OwnMasks, masks, arrays)?, None)
    }

    /// The next coarser level, on the same device.
    ///
    /// Each 2×2 block becomes a cell, which is an unknown if any of its four children is. Odd
    /// lengths round up, so a 1×1 lane stays 1×1. The operator is `R A P`, where `R` sums over
    /// children and `P = Rᵀ`. A sealed pocket that shrinks to one cell would have `ap = 0`, and
    /// gets `ap = 1`.
    ///
    /// # Errors
    /// [`Coefficient`](crate::Error::Coefficient), naming a coarse cell, if a sum overflows `f32`;
    /// [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn coarsen(&self) -> Result<Self> {
        Self::new(self.device(), self.operator.coarsen()?, Some(self.id))
    }

    /// The number of lanes.
    pub fn lanes(&self) -> usize {
        self.operator.lane_count
    }

    /// The shape `[ny, nx]` of each lane.
    pub fn shapes(&self) -> impl Iterator<Item = [usize; 2]> {
        self.operator.lanes().map(|(grid, _)| grid.shape())
    }

    /// The largest number of unknowns in any lane. Repeated coarsening takes it to 1 or 0.
    pub fn most_unknowns(&self) -> usize {
        self.storage.most_unknowns()
    }

    fn device(&self) -> &Device {
        self.storage.device()
    }

    fn new(device: &Device, operator: Operator, finer: Option<u64>) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let storage = Storage::new(device, &operator)?;
        Ok(Self { operator, storage, id: NEXT_ID.fetch_add(1, Ordering::Relaxed), finer })
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Level")
            .field("form", &self.operator.form)
            .field("lanes", &self.lanes())
            .field("most_unknowns", &self.most_unknowns())
            .field("device", self.device())
            .finish()
    }
}
