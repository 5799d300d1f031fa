/// Why bytes are not a readable `_metadata`. Offsets count from the start of the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is empty or cut short")]
    CutShort,
    #[error("it does not start like a Flink _metadata file")]
    UnknownMagic,
    #[error("it has format version {0}, and only 1 to 6 are known")]
    UnknownVersion(i32),
    #[error("it has an unknown {what} tag {tag} at byte {offset}")]
    UnknownTag { what: &'static str, tag: u8, offset: usize },
    #[error("it is damaged near byte {offset}: {what}")]
    Damaged { what: &'static str, offset: usize },
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
