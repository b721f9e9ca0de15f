//! What can be wrong with a sparse matrix as it is given.

/// What is wrong with the arrays or the file of a sparse matrix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MatrixError {
    /// An array's length does not fit the shape or the other arrays.
    #[error("{array} has length {found}, expected {expected}")]
    Length {
        /// The array.
        array: &'static str,
        /// The length that would do.
        expected: u64,
        /// Its length.
        found: usize,
    },
    /// An offset, row or column is out of range or out of order.
    #[error("{array}[{position}] is {found}, expected {expected}")]
    Index {
        /// The array.
        array: &'static str,
        /// Its first element at fault.
        position: usize,
        /// The values that would do.
        expected: String,
        /// That element.
        found: i128,
    },
    /// A Matrix Market file is malformed, or holds something other than a real matrix.
    #[error("line {line}: {cause}")]
    Malformed {
        /// The first line at fault, counted from 1.
        line: u64,
        /// What is wrong there.
        cause: String,
    },
    /// The reader of a file failed.
    #[error("cannot read: {message}")]
    Read {
        /// The kind of its error.
        kind: std::io::ErrorKind,
        /// The text of its error.
        message: String,
    },
}

impl From<std::io::Error> for MatrixError {
    fn from(error: std::io::Error) -> Self {
        Self::Read { kind: error.kind(), message: error.to_string() }
    }
}
