//! The plan file: JSON, with a line for each entry. `docs/cleanup.md` lists its keys.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};

use chkscan_core::{FileId, PlanHistory, Retention, Time, path};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::choice::Choice;
use super::error::{PlanError as Error, VERSION};
use super::options::{PlanOptions, texts};
use crate::request::{Request, Scope};
use crate::text::rfc_3339;

const FORMAT: &str = "chkscan-plan";

/// A [`Choice`] as it is written to a file.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan<'a> {
    format: String,
    version: u32,
    /// When the scan began.
    #[serde(with = "rfc_3339")]
    pub scanned: Time,
    roots: Vec<String>,
    options: PlanOptions,
    #[serde(skip)]
    pub(super) retention: Retention,
    /// Those that lose files.
    pub(super) jobs: Vec<String>,
    /// Any other job with no checkpoint has started since.
    jobs_without_checkpoint: BTreeSet<String>,
    /// The folders of jobs and checkpoints that are empty already.
    #[serde(default)]
    empty_folders: Vec<String>,
    /// The paths for which unfinished uploads are to be aborted.
    #[serde(default)]
    uploads: Vec<String>,
    /// The `_metadata` files, which go first.
    #[serde(borrow, skip_serializing)]
    pub checkpoints: Vec<PlanEntry<'a>>,
    /// The other files.
    #[serde(borrow, skip_serializing)]
    pub files: Vec<PlanEntry<'a>>,
}

/// One file of a plan.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanEntry<'a> {
    /// In its full spelling.
    #[serde(borrow)]
    pub path: Cow<'a, str>,
    /// In bytes.
    pub size: u64,
    /// `apply` keeps a file whose size or time has changed.
    #[serde(with = "rfc_3339")]
    pub mtime: Time,
    #[serde(borrow)]
    pub(super) reason: Cow<'a, str>,
}

impl<'a> Plan<'a> {
    /// It fails on a path that is not UTF-8.
    pub fn new(choice: &Choice<'_>) -> Result<Self, Error> {
        let judgement = choice.judgement();
        let (facts, tree) = (&judgement.facts, &judgement.facts.tree);
        let entry = |id: FileId| {
            let (path, file) = (tree.path_of(id), tree.file(id).1);
            let path =
                String::from_utf8(path).map_err(|error| Error::NotText(error.into_bytes()))?.into();
            Ok(PlanEntry {
                path,
                size: file.size,
                mtime: file.modified,
                reason: choice.reason(id).into(),
            })
        };
        let entries =
            |ids| Vec::from_iter(ids).into_par_iter().map(entry).collect::<Result<Vec<_>, _>>();
        let losing = BTreeSet::from_iter(
            tree.files(choice.drops.all())
                .filter_map(|(_, folder, _)| judgement.job_of_folder(folder)),
        );
        let without_checkpoint = judgement.jobs().iter().filter(|job| {
            job.checkpoints.is_empty() && !choice.starting.all.contains_key(&job.folder)
        });
        Ok(Self {
            format: FORMAT.into(),
            version: VERSION,
            scanned: facts.started,
            roots: texts(facts.coverage.roots())?,
            options: PlanOptions::of(choice)?,
            retention: choice.retention.clone(),
            jobs: texts(losing.into_iter().map(|id| &judgement.jobs()[id].folder))?,
            jobs_without_checkpoint: without_checkpoint
                .map(|job| String::from_utf8_lossy(&job.folder).into())
                .collect(),
            empty_folders: texts(choice.empty_folders.iter().map(|it| it.1))?,
            uploads: texts(choice.uploads.iter().map(|it| &it.path))?,
            checkpoints: entries(&choice.drops.metadata())?,
            files: entries(&choice.drops.files)?,
        })
    }

    /// As JSON, with a line for each entry.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(
            serde_json::to_string_pretty(self)?.trim_end_matches(['\n', '}']).as_bytes(),
        )?;
        for (key, entries) in [("checkpoints", &self.checkpoints), ("files", &self.files)] {
            write!(out, ",\n  \"{key}\": [")?;
            for (nth, entry) in entries.iter().enumerate() {
                out.write_all(if nth == 0 { b"\n    " } else { b",\n    " })?;
                out.write_all(&serde_json::to_vec(entry)?)?;
            }
            out.write_all(b"\n  ]")?;
        }
        out.write_all(b"\n}\n")
    }

    /// It refuses a plan with an entry outside its roots.
    pub fn read(bytes: &'a [u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Head {
            format: String,
            version: u32,
        }
        let check = |format: &str, version| match (format, version) {
            (FORMAT, 1..=VERSION) => Ok(()),
            (FORMAT, other) => Err(Error::Version(other)),
            _ => Err(Error::Foreign),
        };
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        let mut plan: Self = serde_json::from_slice(bytes).or_else(|error| {
            match serde_json::from_slice::<Head>(bytes) {
                Ok(head) => check(&head.format, head.version)?,
                Err(_)
                    if !String::from_utf8_lossy(&bytes[..bytes.len().min(100)])
                        .contains(FORMAT) =>
                {
                    return Err(Error::Foreign);
                }
                Err(_) => {}
            }
            Err(Error::Damaged(format!("at line {}", error.line())))
        })?;
        check(&plan.format, plan.version)?;
        plan.retention = plan.options.retention()?;
        plan.request()?;
        let coverage = plan.scope()?.coverage(true);
        let is_inside = |path: &str| {
            coverage.includes(path.as_bytes()) && !path.split('/').any(|name| name == "..")
        };
        let paths = plan.entries().map(|it| &*it.path).chain(plan.jobs.iter().map(String::as_str));
        if let Some(outside) = paths.chain(plan.without_files()).find(|path| !is_inside(path)) {
            return Err(Error::Outside(outside.into()));
        }
        Ok(plan)
    }

    /// The roots that it leaves with no file.
    pub fn emptied_roots(&self) -> impl Iterator<Item = &String> {
        self.options
            .may_be_empty
            .iter()
            .filter(|root| self.entries().any(|it| it.path.starts_with(*root)))
    }

    /// The `_metadata` files, and then the others.
    pub fn entries(&self) -> impl Iterator<Item = &PlanEntry<'a>> {
        self.checkpoints.iter().chain(&self.files)
    }

    /// The paths of its empty folders and its uploads.
    pub(super) fn without_files(&self) -> impl Iterator<Item = &str> {
        self.empty_folders.iter().chain(&self.uploads).map(String::as_str)
    }

    /// The survey that `apply` needs: of the plan's roots, by the plan's options. A caller may add
    /// roots, clusters and protected paths, which only keep more.
    pub fn request(&self) -> Result<Request, Error> {
        self.options.request(self.scope()?)
    }

    /// What [`Self::request`] scans.
    pub fn scope(&self) -> Result<Scope, Error> {
        self.options.scope(&self.roots)
    }

    /// The folders of the checkpoints that it drops.
    pub(super) fn dropped(&self) -> impl Iterator<Item = &[u8]> {
        self.checkpoints.iter().map(|it| path::split(it.path.as_bytes()).0)
    }

    pub(super) fn history(&self) -> PlanHistory<'_> {
        let without_checkpoint =
            self.jobs_without_checkpoint.iter().map(String::as_bytes).collect();
        PlanHistory { dropped: self.dropped().collect(), without_checkpoint, before_dropping: None }
    }
}
