//! A local file that appears whole or not at all.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::store::DRAFT_PREFIX;

/// It takes the place of its target on [`Self::finish`], and is removed if dropped before.
pub struct Replacement {
    draft: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    pub fn start(target: &Path) -> io::Result<Self> {
        // The umask still applies, as for any new file.
        let anyone = Permissions::from_mode(0o666);
        let mut builder = tempfile::Builder::new();
        let draft = builder.prefix(DRAFT_PREFIX).permissions(anyone);
        // tempfile's own message would name the draft.
        let draft = draft.tempfile_in(folder_of(target)).map_err(|error| error.kind())?;
        if let Ok(old) = target.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { draft, target: target.into() })
    }

    pub fn file(&self) -> &File {
        self.draft.as_file()
    }

    pub fn finish(self) -> io::Result<()> {
        self.file().sync_all()?;
        self.draft.persist(&self.target).map(drop).map_err(|failed| failed.error)
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
