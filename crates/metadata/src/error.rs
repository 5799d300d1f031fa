/// Why bytes are not a readable `_metadata`. Offsets count from the start of the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bytes end early, as they do while Flink is writing them.
    #[error("it is empty or cut short")]
    CutShort,
    /// Other software also names files `_metadata`.
    #[error("it does not start like a Flink _metadata file")]
    UnknownMagic,
    /// Most likely a newer Flink wrote it.
    #[error("it has format version {0}, and only 1 to 6 are known")]
    UnknownVersion(i32),
    /// Handles carry no length, so a new kind cannot be skipped.
    #[error("it has an unknown {what} tag {tag} at byte {offset}")]
    UnknownTag {
        /// Which kind of handle was expected.
        what: &'static str,
        /// The byte that was found.
        tag: u8,
        /// Where in the file.
        offset: usize,
    },
    /// The bytes contradict the format.
    #[error("it is damaged near byte {offset}: {what}")]
    Damaged {
        /// How, in words.
        what: &'static str,
        /// Where in the file.
        offset: usize,
    },
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
