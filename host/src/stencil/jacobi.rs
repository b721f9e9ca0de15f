//! Jacobi sweeps: checking the call, and cutting its sweeps into passes over memory.

use super::{extents, require_shape};
use crate::array::Order;
use crate::buffer::Buffer;
use crate::{Device, Error, Float, Input, Output, Result};
use lanegrid_kernels::simt::{Const, Kernel, Mut};
use lanegrid_kernels::stencil::jacobi::{InRegisters, Pass, Pitched, Wavefront, Weights};

/// Jacobi relaxation of `∇²f = rhs` on `[ny][nx]` points, whose border stays fixed.
///
/// Many sweeps share each pass over memory, and the result is bit for bit that of single sweeps.
///
/// ```
/// use lanegrid::ndarray::{Array2, array};
/// use lanegrid::{Device, stencil::Jacobi};
///
/// let f = Array2::from_shape_fn((3, 5), |(_, x)| if x == 0 { 64.0_f32 } else { 0.0 });
/// let (rhs, mut relaxed) = (Array2::zeros((3, 5)), f.clone());
/// Jacobi::new(3).run(&Device::auto(), &f, &rhs, &mut relaxed)?;
/// assert_eq!(relaxed.row(1), array![64.0, 17.0, 4.0, 1.0, 0.0]);
/// # Ok::<(), lanegrid::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Jacobi {
    sweeps: u32,
    dx: f64,
    dy: f64,
}

impl Jacobi {
    /// So many sweeps, with unit spacings.
    pub fn new(sweeps: u32) -> Self {
        Self { sweeps, dx: 1.0, dy: 1.0 }
    }

    /// Sets the spacings: `dx` along the last index, and `dy` between rows.
    pub fn spacing(self, dx: f64, dy: f64) -> Self {
        Self { dx, dy, ..self }
    }

    /// Writes `f` after the sweeps to `out`. All three arrays have one shape.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::Argument`] for a spacing that is not positive and finite,
    /// [`Error::WrongDevice`], [`Error::TooLarge`] or [`Error::OutOfMemory`].
    pub fn run<'f, 'r, 'o, T: Float>(
        self,
        device: &Device,
        f: impl Into<Input<'f, T>>,
        rhs: impl Into<Input<'r, T>>,
        out: impl Into<Output<'o, T>>,
    ) -> Result<()> {
        let (f, rhs, out) = (f.into(), rhs.into(), out.into());
        let [ny, nx] = extents("f", f.shape())?;
        require_shape("rhs", rhs.shape(), &[ny, nx])?;
        require_shape("out", out.shape(), &[ny, nx])?;
        let weights = self.weights()?;
        let (f, rhs) = (f.stage(device, "f", Order::C)?, rhs.stage(device, "rhs", Order::C)?);
        out.fill_with(device, "out", Order::C, |out| {
            let dense = |values| Pitched { values, pitch: nx };
            let (from, rhs, to) =
                (dense(f.input()), dense(rhs.input()), Pitched { values: out, pitch: nx });
            let whole = Pass { nx, ny, sweeps: self.sweeps, weights, from, rhs, to };
            // SAFETY: all three arrays have `ny` rows of `nx`, and `out` is borrowed exclusively.
            unsafe { run_passes(device, whole) }
        })
    }

    fn weights<T: Float>(self) -> Result<Weights<T>> {
        // By ratios, so that no square overflows where the weights themselves do not.
        let share = |own: f64, other: f64| 0.5 / (1.0 + (own / other).powi(2));
        let (x, y) = (share(self.dx, self.dy), share(self.dy, self.dx));
        let source = T::nearest(-self.dx.min(self.dy).powi(2) * x.max(y));
        let in_range = source.into().is_finite() && source.into().abs() >= T::SMALLEST_NORMAL;
        if !([self.dx, self.dy].iter().all(|step| *step > 0.0 && step.is_finite()) && in_range) {
            let found = format!("dx = {:?}, dy = {:?}", self.dx, self.dy);
            let expected = "positive, finite numbers whose squares the arrays' type can hold";
            return Err(Error::argument("the spacing", found, expected));
        }
        Ok(Weights { x: T::nearest(x), y: T::nearest(y), source })
    }
}

/// How a grid is swept on a device.
#[derive(Clone, Copy)]
struct Strategy {
    /// The most sweeps in a pass.
    depth: u32,
    /// Warps in a window that is held in registers; none for a wavefront.
    warps: Option<u32>,
}

impl Strategy {
    fn choose<T: Float>(device: &Device, whole: Pass<T>) -> Self {
        if device.favours_rows() {
            return Self { depth: Wavefront::<T>::SWEEPS, warps: None };
        }
        let fits = |(depth, warps): (u32, u32), blocks| {
            InRegisters::new(Pass { sweeps: depth, ..whole }, warps)
                .is_some_and(|pass| pass.launch().blocks <= blocks)
        };
        let tallest = InRegisters::<T>::WARPS;
        // One window has no halo, so it makes all sweeps in one launch.
        let single = Some((u32::MAX, tallest)).filter(|&choice| fits(choice, 1));
        // While all windows run at once, a wider halo is free and saves launches. On an H100 a
        // pass takes about 2 µs, and for each warp 250 ns and 40 ns a sweep.
        let one_wave = || {
            let choices = (4..=32)
                .step_by(4)
                .flat_map(|depth| (4..=tallest).step_by(4).map(move |warps| (depth, warps)));
            let nanoseconds_a_sweep =
                |&(depth, warps): &(u32, u32)| 40 * warps + (2000 + 250 * warps) / depth;
            choices
                .filter(|&choice| fits(choice, device.multiprocessors()))
                .min_by_key(nanoseconds_a_sweep)
        };
        // Otherwise blocks share a multiprocessor, and one loads while another sweeps.
        let streaming = (8, if whole.sweeps > 1 { 8 } else { 4 });
        let (depth, warps) = single.or_else(one_wave).unwrap_or(streaming);
        Self { depth, warps: Some(warps) }
    }

    /// # Safety
    /// The pass's arrays hold its rows, padded ones with their padding written, and `to` overlaps
    /// neither of the others.
    unsafe fn run<T: Float>(self, device: &Device, pass: Pass<T>) -> Result<()> {
        let too_deep = "a pass is no deeper than its strategy allows";
        // SAFETY: passed on from the caller.
        unsafe {
            match self.warps {
                Some(warps) => device.run(InRegisters::new(pass, warps).expect(too_deep)),
                None => device.run(Wavefront::new(pass).expect(too_deep)),
            }
        }
    }
}

/// Runs `whole` as passes of nearly equal depth, between scratch arrays.
///
/// # Safety
/// As for [`Strategy::run`].
unsafe fn run_passes<T: Float>(device: &Device, whole: Pass<T>) -> Result<()> {
    let Pass { nx, ny, .. } = whole;
    if nx == 0 || ny == 0 {
        return Ok(());
    }
    let sweeps = if nx.min(ny) > 2 { whole.sweeps } else { 0 };
    let strategy = Strategy::choose(device, whole);
    let passes = sweeps.div_ceil(strategy.depth).max(1);

    // Registers are filled fastest from aligned rows, so several passes repay a padded copy.
    let pitch = if strategy.warps.is_some() && passes > 2 { nx.next_multiple_of(4) } else { nx };
    let mut scratch = Vec::new();
    let mut allocate = || -> Result<Pitched<Mut<T>>> {
        let buffer = scratch.push_mut(Buffer::unwritten(device, ny as usize * pitch as usize)?);
        Ok(Pitched { values: buffer.output(), pitch })
    };
    let read = |rows: Pitched<Mut<T>>| -> Pitched<Const<T>> {
        Pitched { values: rows.values.read_only(), pitch: rows.pitch }
    };
    // The last pass but one must not write `out`, so it is `out` that takes the even turns.
    let odd = if passes > 1 { allocate()? } else { whole.to };
    let (even, padded_rhs) =
        if pitch > nx { (allocate()?, Some(allocate()?)) } else { (whole.to, None) };

    let mut pass = whole;
    // SAFETY: the scratch arrays have `ny` rows of `pitch`, each pass writes its whole target with
    // any padding, and no pass writes what it reads.
    unsafe {
        if let Some(to) = padded_rhs {
            strategy.run(device, Pass { sweeps: 0, from: whole.rhs, to, ..whole })?;
            pass.rhs = read(to);
        }
        for remaining in (0..passes).rev() {
            pass.sweeps = sweeps / passes + u32::from(remaining < sweeps % passes);
            pass.to = if remaining == 0 { whole.to } else { [even, odd][remaining as usize % 2] };
            strategy.run(device, pass)?;
            pass.from = read(pass.to);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only the CPU picks the wavefront, so no public call brings it before the checked executor.
    #[test]
    fn the_wavefront_is_clean_under_the_checked_executor() -> Result<()> {
        let device = Device::checked();
        for (ny, nx, sweeps) in
            [(1, 1, 0), (3, 3, 8), (2, 9, 1), (600, 7, 3), (5, 700, 8), (290, 270, 7)]
        {
            let values: Vec<f64> = (0..ny * nx).map(|cell| f64::from(cell * 7919 % 101)).collect();
            let field = Buffer::from_slice(&device, &values)?;
            let from = Pitched { values: field.input(), pitch: nx };
            let [by_rows, in_registers] = [None, Some(8)].map(|warps| {
                let out = Buffer::unwritten(&device, values.len())?;
                let (weights, to) =
                    (Jacobi::new(sweeps).weights()?, Pitched { values: out.output(), pitch: nx });
                let pass = Pass { nx, ny, sweeps, weights, from, rhs: from, to };
                // SAFETY: the checked executor carries out no faulty access.
                unsafe { Strategy { depth: sweeps, warps }.run(&device, pass) }?;
                out.to_vec()
            });
            assert!(by_rows? == in_registers?, "{ny} × {nx}");
        }
        Ok(())
    }
}
