//! What the bytes of a `_metadata` or an HA record say.

use std::borrow::Cow;

use chkscan_core::{Name, NameSet, NameTable, Time, Trouble, Uuid, layout, path};
use chkscan_metadata::{Collector, Error as ParseError, Handle, JavaStr, MAGIC};
use chkscan_storage::{Error, ErrorKind, Scheme};

/// A file as a listing showed it. The same path can hold another checkpoint later.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Sighting {
    pub(crate) path: Vec<u8>,
    pub(crate) modified: Time,
    pub(crate) size: u64,
}

pub(crate) enum Content {
    Checkpoint {
        id: u64,
        has_changelog: bool,
        names: NameSet,
    },
    HaRecord(NameSet),
    /// With every UUID in its bytes, if there are bytes.
    Trouble(Trouble, NameSet),
    /// Other software also names files `_metadata`.
    NotFlinks,
    Gone,
}

impl Sighting {
    /// Of a folder, or of a file of which only the name was seen.
    pub(crate) fn of_path(path: &[u8]) -> Self {
        Self { path: path.to_vec(), modified: Time(0), size: 0 }
    }

    /// Whether only its first bytes can tell that this file is Flink's.
    pub(crate) fn may_be_foreign(&self) -> bool {
        let (folder, name) = path::split(&self.path);
        name == layout::METADATA && !layout::expects_metadata(folder)
    }

    pub(crate) fn interpret(&self, bytes: Result<Vec<u8>, Error>, table: &NameTable) -> Content {
        let unreachable = |cause| Content::Trouble(Trouble::Unreachable(cause), NameSet::default());
        let bytes = match bytes {
            Ok(bytes) => bytes,
            Err(error) if error.kind == ErrorKind::NotFound => return Content::Gone,
            Err(error) => return unreachable(error.to_string()),
        };
        // Such a file was replaced since the listing, or the reply lost its end unnoticed. On
        // HDFS it is just still open.
        let shrunk =
            (bytes.len() as u64) < self.size && Scheme::and_authority(&self.path).0 != Scheme::Hdfs;
        if self.may_be_foreign() && !bytes.starts_with(&MAGIC) {
            return if shrunk { Content::Gone } else { Content::NotFlinks };
        }
        let every_uuid = || table.intern(Uuid::find_all(&bytes).map(Name::Uuid));
        if path::split(&self.path).1 != layout::METADATA {
            return if shrunk { Content::Gone } else { Content::HaRecord(every_uuid()) };
        }
        match chkscan_metadata::parse::<FileNames>(&bytes) {
            Ok((metadata, names)) => {
                let (id, has_changelog) = (metadata.checkpoint_id, metadata.has_changelog);
                drop(metadata);
                drop(bytes);
                Content::Checkpoint { id, has_changelog, names: table.intern(names.into_iter()) }
            }
            Err(ParseError::CutShort) if shrunk => Content::Gone,
            Err(ParseError::CutShort) => {
                Content::Trouble(Trouble::CutShort { modified: self.modified }, every_uuid())
            }
            Err(error) => Content::Trouble(Trouble::Unreadable(error.to_string()), every_uuid()),
        }
    }
}

/// The final name in a path that Flink recorded.
#[inline]
pub(crate) fn final_name(path: JavaStr<'_>) -> Name<'static> {
    let (folder, tail) = path.raw().split_at(path.raw().len().saturating_sub(Uuid::TEXT_LEN));
    match Uuid::parse(tail) {
        Some(uuid) if folder.is_empty() || folder.ends_with(b"/") => Name::Uuid(uuid),
        _ => Name::Other(Cow::Owned(path::split(path.decode().as_bytes()).1.to_vec())),
    }
}

#[derive(Default)]
struct FileNames {
    uuids: Vec<Uuid>,
    others: Vec<Name<'static>>,
}

impl Collector<'_> for FileNames {
    #[inline]
    fn collect(&mut self, _operator: usize, handle: Handle<'_>) {
        if let Handle::File(file) = handle {
            match final_name(file.path) {
                Name::Uuid(uuid) => self.uuids.push(uuid),
                other => self.others.push(other),
            }
        }
    }
}

impl FileNames {
    fn into_iter(self) -> impl Iterator<Item = Name<'static>> {
        self.uuids.into_iter().map(Name::Uuid).chain(self.others)
    }
}
