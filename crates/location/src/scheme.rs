/// A kind of store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// A disk or a mount of this machine.
    Local,
    /// Amazon S3, and the stores that speak its protocol.
    S3,
    /// Google Cloud Storage.
    Gcs,
    /// Azure Blob Storage and Data Lake Storage.
    Azure,
    /// Hadoop's file system.
    Hdfs,
}

impl Scheme {
    const STARTS: [(Self, &'static [u8]); 5] = [
        (Self::Local, b"/"),
        (Self::S3, b"s3://"),
        (Self::Gcs, b"gs://"),
        (Self::Azure, b"abfss://"),
        (Self::Hdfs, b"hdfs://"),
    ];

    /// `None` for any other scheme, and for a path that is not in its one spelling.
    pub fn of(path: &[u8]) -> Option<Self> {
        Self::STARTS.into_iter().find(|(_, start)| path.starts_with(start)).map(|(it, _)| it)
    }

    /// Whether `path` is on this kind of store.
    pub fn holds(self, path: &[u8]) -> bool {
        Self::of(path) == Some(self)
    }

    /// Whether a listing can show a file as shorter or longer than it is while it is still open.
    pub fn hides_length_of_open_files(self) -> bool {
        self == Self::Hdfs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_scheme_is_not_local() {
        for path in ["oss://b/x", "s3a://b/x", "relative/x", ""] {
            assert_eq!(Scheme::of(path.as_bytes()), None, "{path}");
        }
    }
}
