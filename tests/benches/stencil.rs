//! Times the stencils on device arrays: `cargo xtask bench stencil [CASE …]`.
//!
//! A case is `jacobi:TYPE:NYxNX:SWEEPS` or `star:TYPE:AxBxC[:TILE,…]`. On the CPU each is timed
//! beside a plain `ndarray` loop.

#![expect(clippy::reversed_empty_ranges, reason = "in `s!`, a negative index counts from the end")]

use lanegrid::stencil::{Jacobi, Schedule, Star};
use lanegrid::{Device, DeviceArray, DeviceKind, Float};
use lanegrid_tests::bench::{Outcome, cases, copy_bandwidth, seconds};
use ndarray::{Array2, Array3, ArrayD, NdFloat, Zip, s};

/// Each with its target on an H100.
const GPU_CASES: &[(&str, &str)] = &[
    ("jacobi:f32:8192x8192:200", "47 µs"),
    ("jacobi:f32:1002x1002:200", "1.0 µs"),
    ("jacobi:f32:8192x8192:1", "90%"),
    ("jacobi:f64:8192x8192:200", ""),
    ("jacobi:f64:8192x8192:1", "90%"),
    ("jacobi:f32:100x100:2000", ""),
    ("star:f32:512x512x512", "92%"),
    ("star:f64:512x512x512", "92%"),
    ("star:f32:509x515x511", "80%"),
    ("star:f64:509x515x511", "80%"),
    ("star:f32:2048x2048x30", "80%"),
    ("star:f64:2048x2048x30", "80%"),
];

const CPU_CASES: &[(&str, &str)] = &[
    ("jacobi:f32:4096x4096:40", "2×"),
    ("jacobi:f64:4096x4096:40", "2×"),
    ("jacobi:f32:1002x1002:200", "2×"),
    ("jacobi:f32:100x100:2000", "2×"),
    ("star:f32:256x256x256", "1×"),
    ("star:f64:256x256x256", "1×"),
    ("star:f32:1024x512x30", "1×"),
];

/// The classic tile shapes, in memory order.
const TILES: [[usize; 3]; 2] = [[2, 2, 64], [4, 4, 32]];

fn noise<T: Float>(shape: &[usize]) -> ArrayD<T> {
    let mut state = 1_u32;
    ArrayD::from_shape_simple_fn(shape, || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        T::nearest(f64::from(state) / f64::from(u32::MAX))
    })
}

fn axes(text: &str) -> Outcome<Vec<usize>> {
    Ok(text.split('x').map(str::parse).collect::<Result<_, _>>()?)
}

struct Bench {
    device: Device,
    /// Bytes read and written a second by a copy.
    bandwidth: f64,
}

impl Bench {
    fn new() -> Outcome<Self> {
        let device = Device::auto();
        Ok(Self { bandwidth: copy_bandwidth(&device)?, device })
    }

    /// On the CPU, how many times as long `plain` takes.
    fn beside(&self, time: f64, mut plain: impl FnMut()) -> Outcome<String> {
        if self.device.kind() != DeviceKind::Cpu {
            return Ok(String::new());
        }
        let plain = seconds(&self.device, || {
            plain();
            Ok(())
        })?;
        Ok(format!(", {:.1}× ndarray", plain / time))
    }

    fn jacobi<T: Float + NdFloat>(&self, shape: &[usize], sweeps: u32) -> Outcome {
        let mut host: Array2<T> = noise(shape).into_dimensionality()?;
        let (host_rhs, mut next) = (host.clone(), host.clone());
        let (f, rhs) =
            (DeviceArray::upload(&self.device, &host)?, DeviceArray::upload(&self.device, &host)?);
        let mut out = DeviceArray::zeros(&self.device, shape)?;
        let time =
            seconds(&self.device, || Jacobi::new(sweeps).run(&self.device, &f, &rhs, &mut out))?;
        let beside = self.beside(time, || {
            for _ in 0..sweeps {
                Zip::from(next.slice_mut(s![1..-1, 1..-1]))
                    .and(host.slice(s![..-2, 1..-1]))
                    .and(host.slice(s![2.., 1..-1]))
                    .and(host.slice(s![1..-1, ..-2]))
                    .and(host.slice(s![1..-1, 2..]))
                    .and(host_rhs.slice(s![1..-1, 1..-1]))
                    .for_each(|new, &a, &b, &c, &d, &rhs| {
                        *new = T::nearest(0.25) * (a + b + c + d - rhs)
                    });
                std::mem::swap(&mut host, &mut next);
            }
        })?;
        let sweep = time / f64::from(sweeps);
        let share = (3 * host.len() * size_of::<T>()) as f64 / sweep / self.bandwidth;
        println!("  {:.3} µs a sweep, {:.1}% of copy{beside}", sweep * 1e6, share * 100.0);
        Ok(())
    }

    fn star<T: Float + NdFloat>(&self, range: &[usize], tiles: &[[usize; 3]]) -> Outcome {
        for fortran in [false, true] {
            let in_memory: Vec<_> =
                if fortran { range.iter().rev().copied().collect() } else { range.into() };
            let host: Array3<T> = noise(&Vec::from_iter(in_memory.iter().map(|axis| axis + 2)))
                .into_dimensionality()?;
            let orient =
                |array: DeviceArray<T>| if fortran { array.reversed_axes() } else { array };
            let b = orient(DeviceArray::upload(&self.device, &host)?);
            let mut a = orient(DeviceArray::zeros(&self.device, &in_memory)?);
            let bytes = (host.len() + range.iter().product::<usize>()) * size_of::<T>();
            let mut plain = Array3::zeros(host.slice(s![2.., 2.., 2..]).dim());
            let tiles = tiles
                .iter()
                .map(|&[x, y, z]| Schedule::Tiles(if fortran { [z, y, x] } else { [x, y, z] }));
            for schedule in [Schedule::Auto, Schedule::CollapseAll, Schedule::CollapseTwo]
                .into_iter()
                .chain(tiles)
            {
                let time = seconds(&self.device, || {
                    Star::new().schedule(schedule).run(&self.device, &b, &mut a)
                })?;
                let beside = self.beside(time, || plain_star(&host, &mut plain))?;
                let (order, share) =
                    (if fortran { 'F' } else { 'C' }, bytes as f64 / time / self.bandwidth);
                println!(
                    "  {order} {:<20} {:7.3} ms, {:5.1}% of copy{beside}",
                    format!("{schedule:?}"),
                    time * 1e3,
                    share * 100.0
                );
            }
        }
        Ok(())
    }

    fn run<T: Float + NdFloat>(&self, words: &[&str]) -> Outcome {
        match *words {
            ["jacobi", _, shape, sweeps] => self.jacobi::<T>(&axes(shape)?, sweeps.parse()?),
            ["star", _, range] => self.star::<T>(&axes(range)?, &TILES),
            ["star", _, range, tiles] => {
                let tile = |text| Ok(axes(text)?.as_slice().try_into()?);
                self.star::<T>(
                    &axes(range)?,
                    &tiles.split(',').map(tile).collect::<Outcome<Vec<_>>>()?,
                )
            }
            _ => Err(format!("{} is no case", words.join(":")).into()),
        }
    }
}

/// Row by row, as slices, which is the fastest plain form.
fn plain_star<T: NdFloat>(b: &Array3<T>, a: &mut Array3<T>) {
    let quarter = T::from(0.25).expect("a float holds it");
    for ((i, j), mut out) in ndarray::indices((a.dim().0, a.dim().1)).into_iter().zip(a.rows_mut())
    {
        let out = out.as_slice_mut().expect("rows are contiguous");
        let row =
            |i, j, k| &b.slice(s![i, j, k..]).to_slice().expect("rows are contiguous")[..out.len()];
        let terms = [
            row(i + 2, j, 0),
            row(i + 1, j, 0),
            row(i, j + 2, 0),
            row(i, j + 1, 0),
            row(i, j, 2),
            row(i, j, 1),
            row(i, j, 0),
        ];
        for (k, out) in out.iter_mut().enumerate() {
            *out = quarter * terms[1..].iter().fold(terms[0][k], |sum, term| sum + term[k]);
        }
    }
}

fn main() -> Outcome {
    let Some(chosen) = cases("stencil") else { return Ok(()) };
    let bench = Bench::new()?;
    println!("{}; a copy moves {:.0} GB/s", bench.device.description(), bench.bandwidth / 1e9);
    let defaults = if bench.device.kind() == DeviceKind::Cuda { GPU_CASES } else { CPU_CASES };
    let chosen: Vec<_> = chosen.iter().map(|case| (case.as_str(), "")).collect();
    for &(case, target) in if chosen.is_empty() { defaults } else { &chosen } {
        println!("{case}{}{target}", if target.is_empty() { "" } else { ", target " });
        let words: Vec<_> = case.split(':').collect();
        if words.contains(&"f64") { bench.run::<f64>(&words)? } else { bench.run::<f32>(&words)? }
    }
    Ok(())
}
