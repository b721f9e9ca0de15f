//! The GPU's own [`Block`]: all intrinsics and inline PTX of the crate.
//!
//! Accesses are inline PTX because a pointer read from a struct would otherwise compile to a
//! generic load, which is slower.

use super::{Atomic, Block, Index, Kernel, Plain, Quad, Reader, Space, Thread, WARP};
use core::arch::{asm, global_asm, nvptx};
use core::mem::MaybeUninit;

global_asm!(".extern .shared .align 16 .b8 lanegrid_shared[];");

unsafe extern "C" {
    // Unlike `asm!`, the intrinsic is convergent: the optimiser keeps it out of branches.
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn warp_shuffle_idx(mask: u32, value: u32, source: u32, clamp: u32) -> u32;
}

/// The running thread, which also stands for its block.
#[derive(Clone, Copy)]
struct Gpu {
    thread: u32,
    block: u32,
}

/// The body of an entry point.
///
/// # Safety
/// The kernel stays in bounds and is free of races.
#[inline(always)]
pub(crate) unsafe fn run<K: Kernel>(kernel: &K) {
    if K::STARTS_EARLY {
        // SAFETY: only lets the next launch start, which then waits for this one by itself.
        unsafe { asm!("// sm_90: griddepcontrol.launch_dependents;", options(nostack)) };
    }
    // SAFETY: reads special registers.
    let block = unsafe {
        Gpu { thread: nvptx::_thread_idx_x() as u32, block: nvptx::_block_idx_x() as u32 }
    };
    kernel.run(block);
    if K::STARTS_EARLY {
        // Even a launch without work must outlast the earlier ones, since the next waits for it alone.
        block.await_earlier();
    }
}

#[inline(always)]
pub(super) fn opaque(mut value: u32) -> u32 {
    // SAFETY: does nothing.
    unsafe { asm!("mov.u32 {0}, {0};", inout(reg32) value, options(nomem, nostack)) };
    value
}

#[inline(always)]
fn shared_address(offset: u64) -> u32 {
    let start: u32;
    // SAFETY: takes the address of the array declared above.
    unsafe {
        asm!("mov.u32 {}, lanegrid_shared;", out(reg32) start, options(pure, nomem, nostack))
    };
    start.wrapping_add(offset as u32)
}

/// `start + index · size` in one instruction. Left to itself, the optimiser merges `index` with
/// the terms of `start` and redoes that sum in 64 bits for every access.
#[inline(always)]
pub(super) fn element_address<T>(start: u64, index: u32) -> u64 {
    let address;
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!("mad.wide.u32 {}, {}, {}, {};", out(reg64) address, in(reg32) index,
            const size_of::<T>(), in(reg64) start, options(pure, nomem, nostack));
    }
    address
}

/// One `ld` in the given space. Read-only loads are pure, so unused ones vanish. Streamed ones
/// are not `.nc`, which would let the assembler move them past a barrier.
macro_rules! load {
    ($space:expr, $address:expr, $shape:literal, $($class:ident $word:expr),+) => {
        match $space {
            Space::ReadOnly => asm!(concat!("ld.global.nc", $shape), $(out($class) $word,)+
                in(reg64) $address, options(pure, readonly, nostack)),
            Space::Streamed | Space::Fleeting => asm!(concat!("ld.global.cs", $shape),
                $(out($class) $word,)+ in(reg64) $address, options(readonly, nostack)),
            Space::Global | Space::Prompt => asm!(concat!("ld.global", $shape), $(out($class) $word,)+
                in(reg64) $address, options(readonly, nostack)),
            Space::Shared => asm!(concat!("ld.shared", $shape), $(out($class) $word,)+
                in(reg32) shared_address($address), options(readonly, nostack)),
        }
    };
}

/// One `st` in the given space.
macro_rules! store {
    ($space:expr, $address:expr, $shape:literal, $($class:ident $word:expr),+) => {
        match $space {
            Space::Shared => asm!(concat!("st.shared", $shape), in(reg32) shared_address($address),
                $(in($class) $word,)+ options(nostack)),
            Space::Fleeting => asm!(concat!("st.global.cs", $shape), in(reg64) $address,
                $(in($class) $word,)+ options(nostack)),
            _ => asm!(concat!("st.global", $shape), in(reg64) $address,
                $(in($class) $word,)+ options(nostack)),
        }
    };
}

impl Reader for Gpu {
    /// Moves `T` in pieces as wide as its alignment.
    #[inline(always)]
    fn load<T: Plain>(self, space: Space, start: u64, index: impl Index) -> T {
        let address = index.locate::<T>(space, start);
        let mut value = MaybeUninit::<T>::uninit();
        for piece in 0..size_of::<T>() / align_of::<T>() {
            let offset = piece * align_of::<T>();
            let from = address + offset as u64;
            // SAFETY: the launch vouches for `address`, and the piece lies inside `value`.
            unsafe {
                let to = value.as_mut_ptr().byte_add(offset);
                let (word, double) = (to.cast::<u32>(), to.cast::<u64>());
                match align_of::<T>() {
                    16 if size_of::<T>() == size_of::<Quad<f64>>() => load!(
                        space,
                        from,
                        ".v2.b64 {{{}, {}}}, [{}];",
                        reg64 * double,
                        reg64 * double.add(1)
                    ),
                    16 => load!(
                        space,
                        from,
                        ".v4.b32 {{{}, {}, {}, {}}}, [{}];",
                        reg32 * word,
                        reg32 * word.add(1),
                        reg32 * word.add(2),
                        reg32 * word.add(3)
                    ),
                    8 => load!(space, from, ".b64 {}, [{}];", reg64 * double),
                    4 => load!(space, from, ".b32 {}, [{}];", reg32 * word),
                    _ => {
                        let byte: u32;
                        load!(space, from, ".u8 {}, [{}];", reg32 byte);
                        *to.cast::<u8>() = byte as u8;
                    }
                }
            }
        }
        // SAFETY: the pieces cover `T`, and any bits are a valid `Plain`.
        unsafe { value.assume_init() }
    }
}

impl Thread for Gpu {
    #[inline(always)]
    fn index(self) -> u32 {
        self.thread
    }

    #[inline(always)]
    fn store<T: Plain>(self, space: Space, start: u64, index: impl Index, value: T) {
        let address = index.locate::<T>(space, start);
        for piece in 0..size_of::<T>() / align_of::<T>() {
            let offset = piece * align_of::<T>();
            let to = address + offset as u64;
            // SAFETY: the launch vouches for `address`, and a `Plain` value has no padding.
            unsafe {
                let from = (&raw const value).byte_add(offset);
                let (word, double) = (from.cast::<u32>(), from.cast::<u64>());
                match align_of::<T>() {
                    16 if size_of::<T>() == size_of::<Quad<f64>>() => store!(
                        space,
                        to,
                        ".v2.b64 [{}], {{{}, {}}};",
                        reg64 * double,
                        reg64 * double.add(1)
                    ),
                    16 => store!(
                        space,
                        to,
                        ".v4.b32 [{}], {{{}, {}, {}, {}}};",
                        reg32 * word,
                        reg32 * word.add(1),
                        reg32 * word.add(2),
                        reg32 * word.add(3)
                    ),
                    8 => store!(space, to, ".b64 [{}], {};", reg64 * double),
                    4 => store!(space, to, ".b32 [{}], {};", reg32 * word),
                    _ => store!(space, to, ".u8 [{}], {};", reg32 u32::from(*from.cast::<u8>())),
                }
            }
        }
    }

    #[inline(always)]
    fn atomic(self, operation: Atomic, address: u64, value: u64) {
        macro_rules! reduce {
            ($name:literal) => {
                asm!(concat!("red.global.", $name, ".u64 [{}], {};"),
                    in(reg64) address, in(reg64) value, options(nostack))
            };
        }
        // SAFETY: the launch vouches for `address`.
        unsafe {
            match operation {
                Atomic::Add => reduce!("add"),
                Atomic::Min => reduce!("min"),
                Atomic::Max => reduce!("max"),
            }
        }
    }

    #[inline(always)]
    fn claim_global(self, address: u64) -> u64 {
        let old;
        // SAFETY: the launch vouches for `address`.
        unsafe {
            asm!("atom.global.add.u64 {}, [{}], 1;", out(reg64) old, in(reg64) address,
                options(nostack));
        }
        old
    }

    #[inline(always)]
    fn claim_shared(self, address: u64) -> u32 {
        let old;
        // SAFETY: the launch vouches for `address`.
        unsafe {
            asm!("atom.shared.add.u32 {}, [{}], 1;", out(reg32) old,
                in(reg32) shared_address(address), options(nostack));
        }
        old
    }

    #[inline(always)]
    fn prefetch(self, address: u64) {
        // SAFETY: a hint, which reads nothing and cannot fault.
        unsafe { asm!("prefetch.global.L2 [{}];", in(reg64) address, options(nomem, nostack)) };
    }
}

impl Block for Gpu {
    type Thread = Self;
    type Local<T: Copy> = T;

    #[inline(always)]
    fn index(self) -> u32 {
        self.block
    }

    #[inline(always)]
    fn threads(self) -> u32 {
        // SAFETY: reads a special register.
        unsafe { nvptx::_block_dim_x() as u32 }
    }

    #[inline(always)]
    fn local<T: Copy>(self, body: impl Fn(Self) -> T) -> T {
        body(self)
    }

    #[inline(always)]
    fn update<T: Copy>(self, local: &mut T, body: impl Fn(Self, &mut T)) {
        body(self, local);
    }

    #[inline(always)]
    fn map<T: Copy, U: Copy>(self, local: &T, body: impl Fn(Self, &T) -> U) -> U {
        body(self, local)
    }

    #[inline(always)]
    fn own<T: Copy>(self, local: &T, _: Self) -> T {
        *local
    }

    #[inline(always)]
    fn spread(self, range: core::ops::Range<u32>, body: impl Fn(Self, usize)) {
        let mut index = range.start + self.thread;
        while index < range.end {
            body(self, index as usize);
            index += self.threads();
        }
    }

    #[inline(always)]
    fn shuffle<T: Plain>(
        self,
        local: &mut T,
        source: impl Fn(u32) -> u32,
        combine: impl Fn(u32, T, T) -> T,
    ) {
        const { assert!(align_of::<T>() >= 4, "shuffles move whole words") };
        let place = self.thread % WARP;
        let mut other = *local;
        for index in 0..size_of::<T>() / 4 {
            // SAFETY: the word lies inside `other`, for which any bits are valid. Blocks are
            // whole warps and this call is outside any thread's branch, so all 32 take part.
            unsafe {
                let word = (&raw mut other).cast::<u32>().add(index);
                *word = warp_shuffle_idx(u32::MAX, *word, source(place) % WARP, WARP - 1);
            }
        }
        *local = combine(place, *local, other);
    }

    #[inline(always)]
    fn sync(self) {
        // SAFETY: all threads of the block reach it, since phases cannot nest.
        unsafe { nvptx::_syncthreads() };
    }

    #[inline(always)]
    fn afresh(self) -> Self {
        let (thread, block): (u32, u32);
        // SAFETY: reads special registers, and a block has at most 1024 threads.
        unsafe {
            asm!("mov.u32 {}, %tid.x;", "mov.u32 {}, %ctaid.x;", out(reg32) thread, out(reg32) block, options(nostack));
            core::hint::assert_unchecked(thread < 1024);
        }
        Self { thread, block }
    }

    #[inline(always)]
    fn await_earlier(self) {
        // SAFETY: only waits.
        unsafe { asm!("// sm_90: griddepcontrol.wait;", options(nostack)) };
    }
}
