//! Owned device memory.

use crate::{Device, Error, Result};
use lanegrid_kernels::simt::{Const, Mut, Plain};
use std::marker::PhantomData;
use std::ops::Range;

/// A run of `T` on a device. It is freed after all work that was started before its drop.
pub(crate) struct Buffer<T> {
    device: Device,
    address: u64,
    len: usize,
    owned: bool,
    element: PhantomData<T>,
}

impl<T: Plain> Buffer<T> {
    /// A buffer whose contents are unspecified. The checked executor reports a read of them.
    pub fn unwritten(device: &Device, len: usize) -> Result<Self> {
        let address = device.allocate(len as u128 * size_of::<T>() as u128, align_of::<T>())?;
        Ok(Self { device: device.clone(), address, len, owned: true, element: PhantomData })
    }

    /// # Safety
    /// `address` is that of `len` values on `device`, which outlive the buffer.
    pub unsafe fn borrowed(device: &Device, address: u64, len: usize) -> Self {
        Self { device: device.clone(), address, len, owned: false, element: PhantomData }
    }

    /// A buffer with `byte` in every byte.
    pub fn filled(device: &Device, len: usize, byte: u8) -> Result<Self> {
        let mut buffer = Self::unwritten(device, len)?;
        buffer.fill(byte)?;
        Ok(buffer)
    }

    pub fn from_slice(device: &Device, values: &[T]) -> Result<Self> {
        let mut buffer = Self::unwritten(device, values.len())?;
        buffer.write(0, values)?;
        Ok(buffer)
    }

    /// The buffer in `slot` if it has this length, and otherwise an unwritten one in its place.
    pub fn reuse<'a>(slot: &'a mut Option<Self>, device: &Device, len: usize) -> Result<&'a Self> {
        let fitting = slot.take().filter(|old| old.len == len);
        Ok(slot.insert(fitting.map_or_else(|| Self::unwritten(device, len), Ok)?))
    }

    /// A buffer that holds this one's contents so many times over.
    pub fn repeated(&self, times: usize) -> Result<Self> {
        let copy = Self::unwritten(&self.device, self.len.saturating_mul(times))?;
        let (mut source, mut filled) = (self.address, 0);
        while filled < copy.len {
            let count = filled.max(self.len).min(copy.len - filled);
            let to = copy.address_of(filled..filled + count);
            // SAFETY: `address_of` checked the range, and the source is `self` or what is filled.
            unsafe { self.device.backend().copy(to, source, count * size_of::<T>()) }?;
            (source, filled) = (copy.address, filled + count);
        }
        Ok(copy)
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The pointer for a kernel that only reads.
    pub fn input(&self) -> Const<T> {
        Const::at(self.address)
    }

    /// The pointer for a kernel that writes. The launch answers for exclusive access.
    pub fn output(&self) -> Mut<T> {
        Mut::at(self.address)
    }

    pub fn fill(&mut self, byte: u8) -> Result<()> {
        // SAFETY: the whole buffer, borrowed exclusively.
        unsafe { self.device.backend().fill(self.address, self.len * size_of::<T>(), byte) }
    }

    /// Overwrites the buffer with another of its length on its device.
    pub fn copy_from(&mut self, other: &Self) -> Result<()> {
        assert!(self.len == other.len && self.device.is(&other.device), "the buffers differ");
        // SAFETY: both whole buffers, of which this one is borrowed exclusively.
        unsafe {
            self.device.backend().copy(self.address, other.address, self.len * size_of::<T>())
        }
    }

    /// Overwrites the elements from `start` on.
    pub fn write(&mut self, start: usize, values: &[T]) -> Result<()> {
        let address = self.address_of(start..start + values.len());
        // SAFETY: `Plain` values have no padding, and `address_of` checked the range.
        unsafe {
            let bytes = std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values));
            self.device.upload(address, bytes)
        }
    }

    /// Copies the elements from `start` on to the host, once earlier work is done.
    pub fn read(&self, start: usize, values: &mut [T]) -> Result<()> {
        let address = self.address_of(start..start + values.len());
        // SAFETY: any bytes are valid `Plain` values, and `address_of` checked the range.
        unsafe {
            let length = size_of_val(values);
            let bytes = std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), length);
            self.device.download(address, bytes)
        }
    }

    pub fn get(&self, index: usize) -> Result<T> {
        let mut value = [zeroed()];
        self.read(index, &mut value)?;
        Ok(value[0])
    }

    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = host_vec(self.len)?;
        values.resize(self.len, zeroed());
        self.read(0, &mut values)?;
        Ok(values)
    }

    fn address_of(&self, range: Range<usize>) -> u64 {
        assert!(range.start <= range.end && range.end <= self.len, "{range:?} is outside a buffer");
        self.address + (range.start * size_of::<T>()) as u64
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: this buffer owns the allocation.
            unsafe { self.device.free(self.address, self.len * size_of::<T>()) };
        }
    }
}

/// An empty vector with room for `len` values, or an error where `Vec` would abort.
pub(crate) fn host_vec<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| host_is_full::<T>(len))?;
    Ok(values)
}

pub(crate) fn host_is_full<T>(len: usize) -> Error {
    let requested = len as u128 * size_of::<T>() as u128;
    Error::OutOfMemory { device: "the host".to_owned(), requested, in_use: 0 }
}

pub(crate) fn zeroed<T: Plain>() -> T {
    // SAFETY: every bit pattern is a valid `Plain` value.
    unsafe { std::mem::zeroed() }
}
