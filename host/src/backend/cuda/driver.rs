//! Calls into the driver through `cust::sys`, and their error codes.
//!
//! `cust`'s safe layer turns many codes into "unknown", and its result enum lacks the newer ones,
//! which makes receiving them undefined behaviour. So results are taken as plain numbers.

use crate::{Error, Result};
use cust::sys;
use std::ffi::{CStr, c_char};

pub(super) const OUT_OF_MEMORY: u32 = 2;
const STUB_LIBRARY: u32 = 34;
const NO_DEVICE: u32 = 100;
const INVALID_DEVICE: u32 = 101;
const UNSUPPORTED_PTX: [u32; 2] = [218, 222];
const DRIVER_MISMATCH: [u32; 3] = [35, 803, 804];

/// Calls `cust::sys::name(arguments…)` and gives a `Result<()>`. It needs an `unsafe` block.
macro_rules! call {
    (@infer $argument:expr) => { _ };
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let declared: unsafe extern "C" fn($(call!(@infer $argument)),*) -> _ = cust::sys::$name;
        let function = $crate::backend::cuda::driver::Numbered::numbered(declared);
        $crate::backend::cuda::driver::check(stringify!($name), function($($argument),*))
    }};
}
pub(super) use call;

/// A driver function, retyped to return its result code as a number.
pub(super) trait Numbered {
    type Function;
    fn numbered(self) -> Self::Function;
}

macro_rules! numbered {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Numbered for unsafe extern "C" fn($first, $($rest),*) -> sys::CUresult {
            type Function = unsafe extern "C" fn($first, $($rest),*) -> u32;

            fn numbered(self) -> Self::Function {
                // SAFETY: the driver returns a C enum, which is passed as a 32-bit integer.
                unsafe { std::mem::transmute::<Self, Self::Function>(self) }
            }
        }
        numbered!($($rest)*);
    };
}
numbered!(A B C D E F G H I J K);

pub(super) fn check(call: &'static str, code: u32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(Error::Cuda { call, code, name: error_name(code) }) }
}

fn error_name(code: u32) -> String {
    type Declared = unsafe extern "C" fn(sys::CUresult, *mut *const c_char) -> sys::CUresult;
    type Numbers = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;
    let mut name = std::ptr::null();
    // SAFETY: C enums are passed as 32-bit integers, and on success `name` is a static string.
    unsafe {
        let get_name = std::mem::transmute::<Declared, Numbers>(sys::cuGetErrorName);
        if get_name(code, &mut name) != 0 || name.is_null() {
            return "unnamed".to_owned();
        }
        CStr::from_ptr(name).to_string_lossy().into_owned()
    }
}

/// Turns a failure to start a GPU into advice.
pub(super) fn advise(error: Error) -> Error {
    let Error::Cuda { code, .. } = error else { return error };
    let advice = match code {
        STUB_LIBRARY => {
            let advice = "no NVIDIA driver for CUDA 11.4 or later was found (libcuda.so.1); \
                install one, or use the CPU";
            return Error::NoGpu(advice.to_owned());
        }
        NO_DEVICE | INVALID_DEVICE => {
            "the driver does not see this GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES, \
             or use the CPU"
        }
        _ if UNSUPPORTED_PTX.contains(&code) => {
            "the kernels need compute capability 8.0 and a driver for CUDA 11.4 or later"
        }
        _ if DRIVER_MISMATCH.contains(&code) => {
            "the driver's library does not match its kernel module; reinstall it or reboot"
        }
        _ => "the GPU did not start; check `nvidia-smi`, or use the CPU",
    };
    Error::NoGpu(format!("{advice} ({error})"))
}
