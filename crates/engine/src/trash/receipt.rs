//! The files by which the trash describes itself. Each is written before what it describes is done.

use chkscan_core::{FileId, Tally, Time, Tree, layout, path};
use chkscan_storage::{Doomed, Error, Store};
use serde::{Deserialize, Serialize};

use crate::text::rfc_3339;

const FORMAT: &str = "chkscan-trash";
const VERSION: u32 = 1;
/// Some fifty million files.
pub(crate) const LARGEST: u64 = 5 << 30;

/// What a [`Receipt`] says of its files. Its name starts with this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// They are in the trash, unless they are still in their places.
    #[default]
    Trashed,
    /// They are copied back, no later than the receipt's time, and their real times are these.
    Restored,
    /// The `_metadata` files among them are being dropped, and the others go with those.
    Freed,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Trashed => "trashed-",
            Self::Restored => "restored-",
            Self::Freed => "freed-",
        }
    }

    pub(crate) fn of(path: &[u8]) -> Option<Self> {
        let (folder, name) = path::split(path);
        let is_receipt = folder.ends_with(layout::TRASH.as_bytes()) && name.ends_with(b".json");
        let mut all = [Self::Trashed, Self::Restored, Self::Freed].into_iter();
        all.find(|it| is_receipt && name.starts_with(it.name().as_bytes()))
    }
}

/// What one `apply` has done below one folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// Where it is itself.
    #[serde(skip)]
    pub path: Vec<u8>,
    #[serde(skip)]
    pub(crate) kind: Kind,
    format: String,
    version: u32,
    /// When the files went, on storage's clock.
    #[serde(with = "rfc_3339")]
    pub time: Time,
    /// Whether the trashed files are old versions in their own places.
    pub as_versions: bool,
    /// The folder in whose trash they are, if that is not this one.
    pub(crate) quarantine: Option<String>,
    /// The name that the base had then.
    root_name: String,
    /// For how long the files were to be kept.
    pub(crate) keep_seconds: u64,
    /// The other roots in which nothing named the files.
    pub(crate) other_roots: Vec<String>,
    pub(crate) files: Vec<Item>,
}

/// One file, by its path below the folder that holds the trash.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) path: String,
    pub(crate) size: u64,
    #[serde(with = "rfc_3339")]
    pub(crate) mtime: Time,
}

impl Item {
    /// The reverse of [`Self::below`]. A plan holds only paths that are text.
    pub(crate) fn of(file: &Doomed, folder: &[u8]) -> Self {
        let path = String::from_utf8_lossy(&file.path[folder.len()..]).into();
        Self { path, size: file.size, mtime: Time(file.modified.unwrap_or_default()) }
    }

    /// Whether it is a `_metadata` or an HA record.
    pub(crate) fn holds_references(&self) -> bool {
        layout::holds_references(path::split(self.path.as_bytes()).1)
    }

    /// The file as it is below `folder`.
    pub(crate) fn below(&self, folder: &[u8]) -> Doomed {
        let path = [folder, self.path.as_bytes()].concat();
        Doomed { path, size: self.size, modified: Some(self.mtime.0) }
    }
}

pub(crate) fn folder(base: &[u8]) -> Vec<u8> {
    [base, layout::TRASH.as_bytes()].concat()
}

/// How the paths of the receipts of one kind start.
pub(crate) fn prefix(base: &[u8], kind: Kind) -> Vec<u8> {
    [&folder(base), kind.name().as_bytes()].concat()
}

/// No scan needs to list it.
pub(crate) fn files_folder(base: &[u8]) -> Vec<u8> {
    [&folder(base), &b"files/"[..]].concat()
}

/// A receipt, or a trash folder that could not be listed.
pub(crate) fn is_worth_reading(path: &[u8]) -> bool {
    Kind::of(path).is_some() || path.ends_with(layout::TRASH.as_bytes()) && path::has_folders(path)
}

/// A file of chkscan's own.
pub(crate) fn own_file(path: &[u8]) -> Doomed {
    Doomed { path: path.into(), size: 0, modified: None }
}

impl Receipt {
    /// `id` must tell it from the other receipts of its kind.
    pub(crate) fn new(kind: Kind, base: &[u8], id: &str, time: Time, files: Vec<Item>) -> Self {
        let path = [&prefix(base, kind), id.as_bytes(), b".json"].concat();
        let (format, version) = (FORMAT.into(), VERSION);
        let root_name = String::from_utf8_lossy(path::folder_name(base)).into();
        let (as_versions, quarantine, keep_seconds, other_roots) = Default::default();
        Self {
            path,
            kind,
            format,
            version,
            time,
            as_versions,
            quarantine,
            root_name,
            keep_seconds,
            other_roots,
            files,
        }
    }

    /// Whether a file of this path would be a receipt for trashed files.
    pub fn is_at(path: &[u8]) -> bool {
        Kind::of(path) == Some(Kind::Trashed)
    }

    /// The folder whose trash holds the receipt at `path`.
    pub fn base_of(path: &[u8]) -> &[u8] {
        path::parent(path::split(path).0).unwrap_or_default()
    }

    pub(crate) fn read(path: &[u8], bytes: &[u8]) -> Result<Self, &'static str> {
        let receipt: Self =
            serde_json::from_slice(bytes).map_err(|_| "it is damaged, or from a newer chkscan")?;
        if (&*receipt.format, receipt.version) != (FORMAT, VERSION) {
            return Err("it is from a newer chkscan; upgrade");
        }
        let leads_out = |text: &str| text.split('/').any(|name| name == "..");
        let quarantine = receipt.quarantine.as_deref();
        if leads_out(&receipt.root_name)
            || receipt.files.iter().any(|it| leads_out(&it.path))
            || quarantine.is_some_and(|it| leads_out(it) || !it.ends_with('/'))
        {
            return Err("it is damaged, and names a path outside its folder");
        }
        Ok(Self { path: path.into(), kind: Kind::of(path).unwrap_or_default(), ..receipt })
    }

    /// With no files left, the receipt goes, and so does a trash folder that is then empty.
    pub(crate) fn save(&self, store: &dyn Store) -> Result<(), Error> {
        let folder = folder(self.base());
        if self.files.is_empty() {
            store.remove(&[own_file(&self.path)]).remove(0)?;
            return if path::has_folders(&folder) {
                store.remove_folder(&folder).map(drop)
            } else {
                Ok(())
            };
        }
        store.make_folder(&folder)?;
        let text = serde_json::to_string(self).expect("its keys are text");
        store.write(&self.path, (text.replace("{\"path\"", "\n{\"path\"") + "\n").into())
    }

    /// The folder that the paths of its files start at.
    pub fn base(&self) -> &[u8] {
        Self::base_of(&self.path)
    }

    /// The folder that the trashed files are in, unless they are old versions. Its last name is
    /// that of the base, so that it gets the same permissions.
    pub fn holder(&self) -> Vec<u8> {
        let place = self.quarantine.as_ref().map_or(self.base(), |it| it.as_bytes());
        let name = path::split(&self.path).1;
        let id = &name[self.kind.name().len()..name.len() - ".json".len()];
        path::into_folder([&files_folder(place), id, b"/", self.root_name.as_bytes()].concat())
    }

    /// What is still in the trash of its files.
    pub fn size(&self, tree: &Tree) -> Tally {
        self.still_trashed(tree).map(|it| Tally::new(1, it.size, 1)).sum()
    }

    /// Where its files were.
    pub fn places(&self) -> impl Iterator<Item = Vec<u8>> {
        self.files.iter().map(|it| self.place_of(it))
    }

    pub(crate) fn still_trashed<'a>(&'a self, tree: &'a Tree) -> impl Iterator<Item = &'a Item> {
        self.files.iter().filter(|it| self.find(it, tree).is_none())
    }

    pub(crate) fn place_of(&self, item: &Item) -> Vec<u8> {
        [self.base(), item.path.as_bytes()].concat()
    }

    /// The file, if it is in its place with its size and time.
    pub(crate) fn find(&self, item: &Item, tree: &Tree) -> Option<FileId> {
        self.find_written(item, tree, |time| time == item.mtime)
    }

    /// The same for a restored file, with its own time or that of the copy.
    pub(crate) fn find_copy(&self, item: &Item, tree: &Tree) -> Option<FileId> {
        self.find_written(item, tree, |time| (item.mtime..=self.time).contains(&time))
    }

    fn find_written(
        &self,
        item: &Item,
        tree: &Tree,
        fits: impl Fn(Time) -> bool,
    ) -> Option<FileId> {
        let id = tree.find(&self.place_of(item))?;
        let file = tree.file(id).1;
        (file.size == item.size && fits(file.modified)).then_some(id)
    }
}
