//! Each rule of the checked executor, broken on purpose in an otherwise sound kernel.

use crate::buffer::Buffer;
use crate::{Device, Error, Fault, Result};
use lanegrid_kernels::entry::{Entry, EntryPoint};
use lanegrid_kernels::simt::{Atomic, Block, Kernel, Launch, Mut, Pair, Shared, Thread};

const THREADS: u32 = 32;
const BLOCKS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bug {
    None,
    NoBarrierBeforeRead,
    NoBarrierBeforeOverwrite,
    ThreadsShareAnOutput,
    BlocksShareAnOutput,
    OverwritesAnotherBlocksInput,
    OverwritesItsReadOnlyInput,
    OverwritesItsStreamedInput,
    ReadsAnAtomic,
    ReadsPastTheInput,
    WritesPastTheOutput,
    WritesPastSharedMemory,
    ReadsTheUnwrittenOutput,
    ReadsLastBlocksSharedMemory,
    MisalignsAPair,
    LaunchesAPartialWarp,
}

/// Reverses each block's values through shared memory, and counts the threads.
#[derive(Clone, Copy)]
struct Reverse {
    bug: Bug,
    input: Mut<u32>,
    output: Mut<u32>,
    count: Mut<u64>,
}

impl Entry for Reverse {
    const POINT: EntryPoint = EntryPoint { name: "reverse", barriers: 2, registers: None };
}

impl Kernel for Reverse {
    fn launch(&self) -> Launch {
        let threads = THREADS - u32::from(self.bug == Bug::LaunchesAPartialWarp);
        Launch { blocks: BLOCKS as usize, threads, shared_bytes: 4 * THREADS }
    }

    fn run(&self, block: impl Block) {
        let (tile, first) = (Shared::<u32>::START, block.index() * THREADS);
        let shift = |bug| u32::from(self.bug == bug);
        block.each(|thread| {
            let index = first + thread.index() + shift(Bug::ReadsPastTheInput);
            let value = match self.bug {
                Bug::OverwritesItsReadOnlyInput => self.input.read_only().get(thread, index),
                Bug::OverwritesItsStreamedInput => self.input.read_only().stream(thread, index),
                Bug::ReadsTheUnwrittenOutput => self.output.get(thread, index),
                _ => self.input.get(thread, index),
            };
            if self.bug != Bug::ReadsLastBlocksSharedMemory || block.index() == 0 {
                tile.set(thread, thread.index() + shift(Bug::WritesPastSharedMemory), value);
            }
            self.count.atomic(thread, 0_u32, Atomic::Add, 1);
        });
        if self.bug != Bug::NoBarrierBeforeRead {
            block.sync();
        }
        block.each(|thread| {
            let index = match self.bug {
                Bug::ThreadsShareAnOutput => first,
                Bug::BlocksShareAnOutput => thread.index(),
                _ => first + thread.index() + shift(Bug::WritesPastTheOutput),
            };
            self.output.set(thread, index, tile.get(thread, THREADS - 1 - thread.index()));
        });
        if self.bug != Bug::NoBarrierBeforeOverwrite {
            block.sync();
        }
        block.each(|thread| match self.bug {
            Bug::OverwritesAnotherBlocksInput if first > 0 => {
                self.input.set(thread, thread.index(), 0)
            }
            Bug::OverwritesItsReadOnlyInput | Bug::OverwritesItsStreamedInput => {
                self.input.set(thread, first + thread.index(), 0)
            }
            Bug::ReadsAnAtomic if first > 0 => _ = self.count.get(thread, 0_u32),
            Bug::MisalignsAPair => _ = tile.skip(1_u32).cast::<Pair<f32>>().get(thread, 0_u32),
            _ => tile.set(thread, thread.index(), 0),
        });
    }
}

fn reverse(bug: Bug) -> Result<(Vec<u32>, u64)> {
    let device = Device::checked();
    let input = Buffer::from_slice(&device, &Vec::from_iter(0..BLOCKS * THREADS))?;
    let output = Buffer::unwritten(&device, input.len())?;
    let count = Buffer::filled(&device, 1, 0)?;
    let (input_at, output_at) = (input.output(), output.output());
    // SAFETY: the checked executor carries out no faulty access.
    unsafe {
        device.run(Reverse { bug, input: input_at, output: output_at, count: count.output() })
    }?;
    Ok((output.to_vec()?, count.get(0)?))
}

#[track_caller]
fn assert_caught(expected: Fault, bugs: &[Bug]) {
    for &bug in bugs {
        let result = reverse(bug);
        assert!(
            matches!(&result, Err(Error::Kernel { fault, place })
                if *fault == expected && place.starts_with("reverse")),
            "{bug:?} gave {result:?}"
        );
    }
}

#[test]
fn a_sound_kernel_passes() {
    let expected = (0..THREADS).rev().chain((THREADS..2 * THREADS).rev()).collect();
    assert_eq!(reverse(Bug::None), Ok((expected, u64::from(BLOCKS * THREADS))));
}

#[test]
fn races_are_caught() {
    let within_a_block =
        [Bug::NoBarrierBeforeRead, Bug::NoBarrierBeforeOverwrite, Bug::ThreadsShareAnOutput];
    let between_blocks =
        [Bug::BlocksShareAnOutput, Bug::OverwritesAnotherBlocksInput, Bug::ReadsAnAtomic];
    assert_caught(Fault::Race, &within_a_block);
    assert_caught(Fault::Race, &between_blocks);
    assert_caught(Fault::Race, &[Bug::OverwritesItsReadOnlyInput, Bug::OverwritesItsStreamedInput]);
}

#[test]
fn accesses_out_of_bounds_are_caught() {
    let bugs = [Bug::ReadsPastTheInput, Bug::WritesPastTheOutput, Bug::WritesPastSharedMemory];
    assert_caught(Fault::OutOfBounds, &bugs);
}

#[test]
fn uninitialised_reads_are_caught() {
    let bugs = [Bug::ReadsTheUnwrittenOutput, Bug::ReadsLastBlocksSharedMemory];
    assert_caught(Fault::Uninitialised, &bugs);
}

#[test]
fn what_a_gpu_would_refuse_is_caught() {
    assert_caught(Fault::Misaligned, &[Bug::MisalignsAPair]);
    assert_caught(Fault::Launch, &[Bug::LaunchesAPartialWarp]);
}

/// Copies a value, in a kernel that starts early.
#[derive(Clone, Copy)]
struct Relay {
    waits: bool,
    read_only: bool,
    from: Mut<u32>,
    to: Mut<u32>,
}

impl Entry for Relay {
    const POINT: EntryPoint = EntryPoint { name: "relay", barriers: 0, registers: None };
}

impl Kernel for Relay {
    const STARTS_EARLY: bool = true;

    fn launch(&self) -> Launch {
        Launch::items(1)
    }

    fn run(&self, block: impl Block) {
        if self.waits {
            block.await_earlier();
        }
        block.items(1, |thread, index| {
            let value = match self.read_only {
                true => self.from.read_only().get(thread, index),
                false => self.from.get(thread, index),
            };
            self.to.set(thread, index, value);
        });
    }
}

#[test]
fn races_with_an_earlier_launch_are_caught() -> Result<()> {
    for (waits, read_only) in [(true, false), (false, false), (true, true)] {
        let device = Device::checked();
        let buffers = [(); 3].map(|()| Buffer::from_slice(&device, &[7_u32]).unwrap());
        let [first, second, third] = buffers.each_ref().map(Buffer::output);
        // SAFETY: the checked executor carries out no faulty access.
        let result = unsafe {
            device.run(Relay { waits: true, read_only: false, from: first, to: second })?;
            device.run(Relay { waits, read_only, from: second, to: third })
        };
        let raced = matches!(result, Err(Error::Kernel { fault: Fault::Race, .. }));
        assert_eq!(raced, !waits || read_only, "{waits} and {read_only} gave {result:?}");
    }
    Ok(())
}
