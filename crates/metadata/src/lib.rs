//! A parser for the `_metadata` file of Apache Flink checkpoints and savepoints, format versions
//! 1 to 6. It does no I/O, borrows from its input and allocates nothing per handle.
//!
//! [`parse`] returns the file's [`Metadata`] and hands every [`Handle`] to a [`Collector`] of the
//! caller's choice, so a caller that wants only file names never holds more than those.
//!
//! ```
//! use chkscan_metadata::{Error, Handle, parse};
//!
//! fn files(bytes: &[u8]) -> Result<Vec<String>, Error> {
//!     let (_, handles) = parse::<Vec<(usize, Handle)>>(bytes)?;
//!     let paths = handles.iter().filter_map(|(_operator, handle)| match handle {
//!         Handle::File(file) => Some(file.path.decode().into_owned()),
//!         _ => None,
//!     });
//!     Ok(paths.collect())
//! }
//!
//! assert_eq!(files(b"PAR1"), Err(Error::UnknownMagic));
//! ```

#![warn(missing_docs)]

mod body;
mod error;
mod handles;
mod model;
mod reader;
mod trailer;

pub use body::{MAGIC, parse};
pub use error::Error;
pub use model::{
    Collector, Extent, FileHandle, Handle, JavaStr, Kind, Metadata, Operator, Properties,
};
