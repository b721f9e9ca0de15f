//! A stream and memory that the user's own `cust` code owns.

use crate::assert_near;
use cust::context::Context;
use cust::memory::{AsyncCopyDestination, DeviceBuffer};
use cust::stream::{Stream, StreamFlags};
use lanegrid::poisson::{Boundary, Equation, Medium, Model};
use lanegrid::{Device, DeviceArray};
use ndarray::Array2;
use std::time::Duration;

const SHAPE: [usize; 2] = [48, 64];
const FACES: [[usize; 2]; 2] = [[48, 65], [49, 64]];

/// Holds the stream up, so that work on any other would overtake it.
fn stall(stream: &Stream) -> cust::error::CudaResult<()> {
    stream.add_callback(Box::new(|| std::thread::sleep(Duration::from_millis(100))))
}

#[test]
fn work_on_the_users_stream_and_buffers_is_ordered_with_their_own()
-> Result<(), Box<dyn std::error::Error>> {
    let membrane = Equation::new(Medium::new(SHAPE)).all_sides(Boundary::value(0.0));
    let source = Array2::from_shape_fn(SHAPE, |(y, x)| ((3 * y + x) % 7) as f64);
    let (mut expected_u, mut expected_fluxes) =
        (Array2::<f64>::zeros(SHAPE), FACES.map(Array2::<f64>::zeros));
    let mut on_cpu = Model::builder(&membrane).tolerance(1e-11).build(&Device::cpu())?;
    assert!(on_cpu.solve(&source, &mut expected_u)?.converged());
    on_cpu.fluxes(&expected_u, &mut expected_fluxes)?;

    cust::init(cust::CudaFlags::empty())?;
    let _context = Context::new(cust::device::Device::get_device(0)?)?;
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    let zeros = |[ny, nx]: [usize; 2]| DeviceBuffer::from_slice(&vec![0.0_f64; ny * nx]);
    let staged = DeviceBuffer::from_slice(source.as_slice().unwrap())?;
    let (mut f, u) = (zeros(SHAPE)?, zeros(SHAPE)?);
    let (fluxes, mut copied) = ([zeros(FACES[0])?, zeros(FACES[1])?], zeros(FACES[0])?);
    // Those copies went through the default stream, which this one does not wait for.
    cust::context::CurrentContext::synchronize()?;
    {
        // SAFETY: the stream is of GPU 0's primary context, and outlives this block.
        let device = unsafe { Device::gpu_on_stream(0, stream.as_inner().cast()) }?;
        let wrap = |buffer: &DeviceBuffer<f64>, shape: [usize; 2]| {
            // SAFETY: the buffer has that shape, outlives this block and is used on `stream` alone.
            unsafe {
                DeviceArray::<f64>::from_raw(&device, buffer.as_device_ptr().as_raw(), &shape)
            }
        };
        let (f_array, mut u_array) = (wrap(&f, SHAPE)?, wrap(&u, SHAPE)?);
        let mut flux_arrays = [wrap(&fluxes[0], FACES[0])?, wrap(&fluxes[1], FACES[1])?];
        assert_eq!(device.memory_in_use(), 0);
        // A first turn, on zeros, leaves the second nothing to load or allocate and so wait for.
        let mut model = Model::builder(&membrane).tolerance(1e-11).build(&device)?;
        assert!(model.solve(&f_array, &mut u_array)?.converged());
        model.fluxes(&u_array, &mut flux_arrays)?;

        stall(&stream)?;
        // SAFETY: both buffers outlive the stream's work.
        unsafe { f.async_copy_from(&staged, &stream) }?;
        assert!(model.solve(&f_array, &mut u_array)?.converged());
        stall(&stream)?;
        model.fluxes(&u_array, &mut flux_arrays)?;
        // SAFETY: as above.
        unsafe { copied.async_copy_from(&fluxes[0], &stream) }?;
    }

    // The context, the stream and the buffers are still the user's.
    stream.synchronize()?;
    assert_near(&u.as_host_vec()?, &expected_u, 1e-5);
    assert_near(&copied.as_host_vec()?, &expected_fluxes[0], 1e-5);
    Ok(())
}
