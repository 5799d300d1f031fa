//! When the bytes of a clean-up stop being billed.

use std::collections::BTreeSet;
use std::time::Duration;

use chkscan_core::{Scheme, path};
use chkscan_engine::Engine;
use chkscan_engine::plan::Choice;
use chkscan_engine::text::{age, shown};
use roaring::RoaringBitmap;

/// What storage does with the files of a choice once they are removed.
pub struct Release {
    /// Those that stay as old versions which chkscan will not remove, so that nothing is saved.
    pub unreleased: RoaringBitmap,
    /// Whole sentences.
    pub remarks: Vec<String>,
}

/// How the files are to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// To the trash of their roots, for this long.
    Trash(Duration),
    /// To the trash of another folder, for this long.
    Quarantine(Duration),
    /// By a plain delete.
    Delete,
}

impl Release {
    pub fn new(engine: &Engine, choice: &Choice<'_>, way: Way) -> Self {
        let (judgement, all) = (choice.judgement(), choice.drops.all());
        let (mut unreleased, mut remarks) = (RoaringBitmap::new(), BTreeSet::new());
        for root in judgement.facts.coverage.roots().iter().filter(|it| !path::has_folders(it)) {
            let folders = judgement.facts.tree.folders();
            let files = judgement.files_in(|at| folders[at].path().starts_with(root)) & &all;
            let (store, bucket) = (&engine.storage, shown(path::top(root)));
            let remark = match Scheme::of(root) {
                _ if files.is_empty() => continue,
                Some(Scheme::Gcs) => format!(
                    "If {bucket} has soft delete, as GCS buckets do by default, or versioning, the bytes are billed until that expires."
                ),
                Some(Scheme::Azure) => format!(
                    "If {bucket} has soft delete or versioning, the bytes are billed until that expires."
                ),
                _ if choice.is_offline() => format!(
                    "If {bucket} keeps versions, only `apply` with its trash frees anything there."
                ),
                _ => match (store.keeps_versions(root), way) {
                    (Err(cause), _) => format!(
                        "{bucket} did not tell whether it keeps versions ({cause}). If it does, nothing is freed there."
                    ),
                    (Ok(None), _) => continue,
                    // The old versions are the trash then.
                    (Ok(Some(span)), Way::Trash(keep)) if span > keep => continue,
                    (Ok(Some(_)), _) => {
                        unreleased |= files;
                        format!(
                            "{bucket} keeps versions, so its files do not count as freed: they are billed until a lifecycle rule removes the old versions."
                        )
                    }
                },
            };
            remarks.insert(remark);
        }
        let when = match way {
            Way::Trash(keep) | Way::Quarantine(keep) => Some(format!(
                "`apply` moves the files to a trash, so the saving starts when a run after {} (--keep-trash) empties that.",
                age(keep)
            )),
            Way::Delete => None,
        };
        Self { unreleased, remarks: when.into_iter().chain(remarks).collect() }
    }
}
