//! Level kernels.

crate::entry::entries! {}
