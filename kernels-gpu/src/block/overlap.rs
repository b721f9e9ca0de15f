//! Overlapping windows along one axis, for kernels that make several sweeps in one pass.
//!
//! Each sweep spoils one more step inward from an end of a window that cuts the grid. So the
//! outermost `halo` places there are only read, and the neighbouring window owns them.

/// Windows of equal length that cover an axis.
#[derive(Clone, Copy, Debug)]
// Read in 8-byte pieces that straddle two of them, a kernel's copies would go to local memory.
#[repr(C, align(8))]
pub struct Overlap {
    /// Places in a window.
    pub length: u32,
    /// Places that it does not own at each end that cuts the axis.
    pub halo: u32,
    /// The number of windows.
    pub count: u32,
}

impl Overlap {
    /// The fewest windows of `length` that cover `extent`, unless their halos leave nothing.
    pub fn covering(extent: u32, length: u32, halo: u32) -> Option<Self> {
        if extent <= length {
            return Some(Self { length, halo: 0, count: 1 });
        }
        let stride = length.checked_sub(2 * halo).filter(|&stride| stride > 0)?;
        Some(Self { length, halo, count: (extent - 2 * halo).div_ceil(stride) })
    }

    /// As many windows, as short as will still cover `extent`.
    pub fn trimmed(self, extent: u32) -> Self {
        Self { length: (extent - 2 * self.halo).div_ceil(self.count) + 2 * self.halo, ..self }
    }

    /// Where a window starts.
    #[inline(always)]
    pub fn start(self, window: u32) -> u32 {
        window * (self.length - 2 * self.halo)
    }

    /// The places of a window that are right after it has lost `spoilt` at each cutting end.
    #[inline(always)]
    pub fn valid(self, window: u32, spoilt: u32) -> core::ops::Range<u32> {
        let lost = |cuts: bool| if cuts { spoilt } else { 0 };
        lost(window > 0)..self.length - lost(window + 1 < self.count)
    }

    /// Whether a window owns one of its places.
    #[inline(always)]
    pub fn owns(self, window: u32, place: u32) -> bool {
        let owned = self.valid(window, self.halo);
        owned.start <= place && place < owned.end
    }
}
