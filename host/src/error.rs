//! Why a call could not run. A lane that fails to converge is not an error: it has a status.

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call could not run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An array's shape does not fit the call or the other arrays.
    #[error("{array} has shape {found:?}, expected {expected}")]
    Shape {
        /// The array's role in the call.
        array: &'static str,
        /// The shapes that would do.
        expected: String,
        /// Its shape.
        found: Vec<usize>,
    },
    /// A coefficient that no diffusion operator has.
    #[error("lane {lane}, cell {cell:?}: {defect}")]
    Coefficient {
        /// The first lane at fault.
        lane: usize,
        /// Its first cell at fault, as an index: `[y, x]` or `[z, y, x]`.
        cell: Vec<usize>,
        /// What is wrong there.
        defect: Defect,
    },
    /// An argument is outside its range.
    #[error("{name} is {found}, expected {expected}")]
    Argument {
        /// The argument.
        name: &'static str,
        /// The values that would do.
        expected: String,
        /// Its value.
        found: String,
    },
    /// The problem is past a size limit.
    #[error("too many {what}: {found}, and the limit is {limit}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The count.
        found: u128,
        /// The largest count that works.
        limit: u64,
    },
    /// The device has no room for an array, or for a job's set-up. It stays usable.
    #[error(
        "out of memory on {device}: {requested} bytes ({:.1} GiB) more are needed, with {in_use} in use",
        *requested as f64 / f64::from(1 << 30)
    )]
    OutOfMemory {
        /// The device.
        device: String,
        /// The bytes that did not fit.
        requested: u128,
        /// What this device's arrays and solvers held at that time.
        in_use: usize,
    },
    /// A device array was given to a call on another [`Device`](crate::Device).
    #[error("{array} lives on another device; upload it to the one that this call uses")]
    WrongDevice {
        /// The array's role in the call.
        array: &'static str,
    },
    /// A transfer between two [levels](crate::levels::Level) that are not parent and child.
    #[error("the coarse level was not made by `coarsen` on this fine level")]
    UnrelatedLevels,
    /// A [search](crate::search) that cannot be made.
    #[error(transparent)]
    Search(#[from] crate::search::QueryError),
    /// The arrays or the file of a sparse matrix are at fault.
    #[error(transparent)]
    Sparse(#[from] crate::sparse::MatrixError),
    /// There is no GPU to use. The text says what to do.
    #[error("no GPU: {0}")]
    NoGpu(String),
    /// The CUDA driver reported a failure. The text says if it has left the GPU unusable.
    #[error("{call} failed with CUDA error {code} ({name}){}", aftermath(*code))]
    Cuda {
        /// The driver function.
        call: &'static str,
        /// The driver's error number.
        code: u32,
        /// The driver's name for it.
        name: String,
    },
    /// Another of the [ranks](crate::ranks::Ranks) failed.
    #[error("{message}")]
    Rank {
        /// The lowest rank that failed.
        rank: usize,
        /// Its error.
        message: String,
    },
    /// The checked executor caught a kernel breaking a rule. This is a bug in the kernel.
    #[error("{fault} in {place}")]
    Kernel {
        /// The rule.
        fault: Fault,
        /// The kernel, block, thread and memory.
        place: String,
    },
}

/// After a fault in a kernel or in the hardware, every call into the context fails.
fn aftermath(code: u32) -> &'static str {
    match code {
        214 | 220 | 700 | 702 | 710 | 714..=719 => "; this process can no longer use the GPU",
        _ => "",
    }
}

impl Error {
    pub(crate) fn argument(
        name: &'static str,
        found: impl ToString,
        expected: impl ToString,
    ) -> Self {
        Self::Argument { name, expected: expected.to_string(), found: found.to_string() }
    }

    /// The error of a part of a batch, with its lane counted from `first`, where that part starts.
    #[must_use]
    pub fn in_batch(mut self, first: usize) -> Self {
        if let Self::Coefficient { lane, .. } = &mut self {
            *lane += first;
        }
        self
    }
}

/// What is wrong with a cell's coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Defect {
    /// A face's coefficient is below zero.
    #[error("{0} is negative")]
    Negative(&'static str),
    /// The two cells at a face disagree on its coefficient.
    #[error("the operator is asymmetric: {0} differs from {1} of the cell across that face")]
    Asymmetric(&'static str, &'static str),
    /// A face on the grid's edge has a coefficient, but no cell lies across it.
    #[error("{0} points out of the grid and must be 0; a Dirichlet side belongs in ap alone")]
    Outward(&'static str),
    /// The diagonal is smaller than the sum of the faces.
    #[error("ap is less than the sum of its faces, which makes the sink negative")]
    NegativeSink,
    /// A coefficient is a NaN or an infinity.
    #[error("{0} is not finite")]
    NonFinite(&'static str),
    /// A face has a coefficient, but the cell across it is masked.
    #[error("{0} points into a masked cell and must be 0; a Dirichlet wall belongs in ap alone")]
    IntoMask(&'static str),
    /// An unmasked cell has no equation.
    #[error("ap is 0, so nothing determines this cell; mask it")]
    ZeroDiagonal,
}

/// A rule that the checked executor enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// Two threads touched the same memory, one of them writing, with no barrier between.
    #[error("data race")]
    Race,
    /// An access fell outside its allocation.
    #[error("access out of bounds")]
    OutOfBounds,
    /// An access was not aligned for its type.
    #[error("misaligned access")]
    Misaligned,
    /// Memory was read before anything wrote it.
    #[error("read of uninitialised memory")]
    Uninitialised,
    /// A launch had more threads or shared memory than a GPU allows, or a partial warp.
    #[error("impossible launch")]
    Launch,
}

#[cfg(test)]
mod tests {
    use super::Error;

    #[test]
    fn only_a_cuda_error_that_breaks_the_context_says_so() {
        let says_so = |code| {
            let error = Error::Cuda { call: "cuLaunchKernel", code, name: String::new() };
            error.to_string().contains("can no longer use the GPU")
        };
        // An invalid value, no memory and too few registers; a bad address and a failed launch.
        assert_eq!([1, 2, 701, 700, 719].map(says_so), [false, false, false, true, true]);
    }
}
