//! A solve on a stream and in a buffer that the program's own `cust` code owns.

use cust::prelude::{Context, DeviceBuffer, Stream, StreamFlags};
use lanegrid::poisson::{Boundary, Equation, Medium, Model};
use lanegrid::{Device, DeviceArray};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    cust::init(cust::CudaFlags::empty())?;
    let _context = Context::new(cust::device::Device::get_device(0)?)?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let buffer = DeviceBuffer::from_slice(&vec![0.0_f64; 255 * 255])?;

    let (handle, address) = (stream.as_inner().cast(), buffer.as_device_ptr().as_raw());
    // SAFETY: the stream is one of GPU 0, and outlives the device.
    let device = unsafe { Device::gpu_on_stream(0, handle) }?;
    // SAFETY: the buffer has that shape and outlives the array, and no other stream writes it now.
    let mut u = unsafe { DeviceArray::<f64>::from_raw(&device, address, &[255, 255]) }?;
    let membrane = Equation::new(Medium::new([255, 255])).all_sides(Boundary::value(0.0));
    assert!(Model::builder(&membrane).build(&device)?.solve(1.0, &mut u)?.converged());

    // Under a unit load, the centre of a square of side `L` rises by `0.07367 L²`.
    stream.synchronize()?;
    let centre = buffer.as_host_vec()?[127 * 255 + 127];
    assert!((centre / (255.0 * 255.0) - 0.07367).abs() < 1e-5);
    Ok(())
}
