//! PTX entry points. Each kernel family lists its kernels once, in `entries!`, and the entry
//! functions, the typed launches and the PTX check all derive from that table.

use crate::simt::Kernel;

/// What the launcher and the PTX check know of an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    /// Its name in the PTX.
    pub name: &'static str,
    /// The `bar.sync` instructions in its PTX. More would mean that the compiler copied one into
    /// the arms of a branch.
    pub barriers: usize,
    /// A cap on each thread's registers, where occupancy or a large block depends on it.
    pub registers: Option<u32>,
}

/// The replacements that turn the PTX, which is for `sm_80`, into that for `sm_90` and later. Only
/// there can a kernel [start early](Kernel::STARTS_EARLY).
pub const FOR_SM_90: [(&str, &str); 2] =
    [(".version 7.0\n.target sm_80", ".version 7.8\n.target sm_90"), ("// sm_90: ", "")];

/// A kernel that the PTX holds.
pub trait Entry: Kernel {
    /// Its entry point.
    const POINT: EntryPoint;
}

/// Every entry point of the crate.
pub fn all() -> impl Iterator<Item = EntryPoint> {
    [
        crate::diffusion::ENTRIES,
        crate::field::ENTRIES,
        crate::levels::ENTRIES,
        crate::multigrid::ENTRIES,
        crate::search::ENTRIES,
        crate::sparse::ENTRIES,
        crate::stencil::ENTRIES,
    ]
    .into_iter()
    .flatten()
    .copied()
}

/// Declares a family's entry points, as `name: Kernel, barriers = N[, registers = N];`.
///
/// Kernels that are generic over [`Real`](crate::simt::Real) come last, as
/// `[name_f32, name_f64]: Kernel, barriers = N[, registers = [N, N]];`.
macro_rules! entries {
    (@registers) => { None };
    (@registers $cap:expr) => { Some($cap) };
    (@point $name:ident, $barriers:expr $(, $cap:expr)?) => {
        $crate::entry::EntryPoint {
            name: stringify!($name),
            barriers: $barriers,
            registers: $crate::entry::entries!(@registers $($cap)?),
        }
    };
    (@function $name:ident: $kernel:ty) => {
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        unsafe extern "ptx-kernel" fn $name(kernel: $kernel) {
            // SAFETY: the host's `unsafe` launch vouches for the arguments.
            unsafe { $crate::simt::gpu::run(&kernel) };
        }
    };
    (
        $($name:ident: $kernel:ty, barriers = $barriers:expr $(, registers = $cap:expr)?;)*
        $([$single:ident, $double:ident]: $generic:ident, barriers = $generic_barriers:expr
            $(, registers = [$single_cap:expr, $double_cap:expr])?;)*
    ) => {
        pub(crate) const ENTRIES: &[$crate::entry::EntryPoint] = &[
            $(<$kernel as $crate::entry::Entry>::POINT,)*
            $(<$generic<f32> as $crate::entry::Entry>::POINT,)*
            $(<$generic<f64> as $crate::entry::Entry>::POINT,)*
        ];

        $(
            impl $crate::entry::Entry for $kernel {
                const POINT: $crate::entry::EntryPoint =
                    $crate::entry::entries!(@point $name, $barriers $(, $cap)?);
            }
            $crate::entry::entries!(@function $name: $kernel);
        )*

        $(
            impl<T: $crate::simt::Real> $crate::entry::Entry for $generic<T> {
                const POINT: $crate::entry::EntryPoint = if size_of::<T>() == size_of::<f32>() {
                    $crate::entry::entries!(@point $single, $generic_barriers $(, $single_cap)?)
                } else {
                    $crate::entry::entries!(@point $double, $generic_barriers $(, $double_cap)?)
                };
            }
            $crate::entry::entries!(@function $single: $generic<f32>);
            $crate::entry::entries!(@function $double: $generic<f64>);
        )*
    };
}
pub(crate) use entries;
