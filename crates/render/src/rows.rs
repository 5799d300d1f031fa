//! One row for each of some files. Rows are rendered on all cores, and written in order.

use std::borrow::Cow;
use std::io::{self, Write};

use chkscan_core::{File, FileId, JobId, Judgement, Name, path};
use chkscan_engine::Selection;
use rayon::prelude::*;
use roaring::RoaringBitmap;
use serde::{Serialize, Serializer};

use crate::format::{Format, Unfit};

const ROWS_PER_TASK: usize = 8192;

/// Files whose paths are known to fit a format.
pub(crate) struct Rows<'a> {
    pub(crate) judgement: &'a Judgement,
    ids: Vec<FileId>,
    /// For each folder: the job whose group it is in, and its application. Only an export has these.
    owners: Vec<Option<(JobId, &'a str)>>,
    groups: Vec<String>,
}

pub(crate) struct Row<'a> {
    pub(crate) id: FileId,
    pub(crate) path: &'a [u8],
    /// The name of its job's folder.
    pub(crate) job: Option<&'a str>,
    pub(crate) group: Option<&'a str>,
    pub(crate) application: Option<&'a str>,
    pub(crate) file: File<'a>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(
        judgement: &'a Judgement,
        ids: &RoaringBitmap,
        check: impl Fn(&[u8]) -> Result<(), Unfit>,
    ) -> Result<Self, Unfit> {
        let (tree, ids) = (&judgement.facts.tree, Vec::from_iter(ids));
        let mut checked = usize::MAX;
        for (_, folder, file) in tree.files(ids.iter().copied()) {
            // A UUID fits anywhere.
            if std::mem::replace(&mut checked, folder) != folder
                || matches!(file.name, Name::Other(_))
            {
                check(&file.name.path_in(tree.folders()[folder].path()))?;
            }
        }
        Ok(Self { judgement, ids, owners: Vec::new(), groups: Vec::new() })
    }

    /// Gives each row its group and its application. An HA folder is in those of its application.
    pub(crate) fn with_owners(self, selection: &Selection) -> Self {
        let (judgement, applications) = (self.judgement, self.judgement.applications());
        let of_folder = |folder| {
            let application = &applications.all[applications.position_of_folder(folder)?];
            Some((
                judgement.job_of_folder(folder).unwrap_or(application.jobs[0]),
                &*application.name,
            ))
        };
        let owners = (0..judgement.facts.tree.folders().len()).map(of_folder).collect();
        let groups = (0..judgement.jobs().len())
            .into_par_iter()
            .map(|job| selection.group(job).name)
            .collect();
        Self { owners, groups, ..self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub(crate) fn for_each(&self, ids: &[FileId], mut visit: impl FnMut(Row<'_>)) {
        let (judgement, tree) = (self.judgement, &self.judgement.facts.tree);
        let (mut path, mut current, mut job) = (Vec::new(), usize::MAX, None);
        for (id, folder, file) in tree.files(ids.iter().copied()) {
            if std::mem::replace(&mut current, folder) != folder {
                job = judgement
                    .job_of_folder(folder)
                    .map(|id| path::display(judgement.jobs()[id].name()));
            }
            path.clear();
            path.extend_from_slice(tree.folders()[folder].path());
            file.name.append_to(&mut path);
            let owner = self.owners.get(folder).copied().flatten();
            let (group, application) =
                owner.map(|(group, application)| (&*self.groups[group], application)).unzip();
            visit(Row { id, path: &path, job: job.as_deref(), group, application, file });
        }
    }

    /// Hands runs of `len` ids to `render`, and the results to `write`.
    pub(crate) fn in_runs<T: Send>(
        &self,
        len: usize,
        render: impl Fn(&[FileId]) -> io::Result<T> + Sync,
        mut write: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        for round in self.ids.chunks(2 * len * rayon::current_num_threads()) {
            let rendered: Vec<_> = round.par_chunks(len).map(&render).collect();
            rendered.into_iter().try_for_each(|part| write(part?))?;
        }
        Ok(())
    }

    pub(crate) fn write(
        &self,
        out: &mut dyn Write,
        render: impl Fn(Row<'_>, &mut Vec<u8>) -> io::Result<()> + Sync,
    ) -> io::Result<()> {
        let run = |ids: &[FileId]| {
            let (mut bytes, mut result) = (Vec::with_capacity(128 * ids.len()), Ok(()));
            self.for_each(ids, |row| {
                result = std::mem::replace(&mut result, Ok(())).and(render(row, &mut bytes))
            });
            result.map(|()| bytes)
        };
        self.in_runs(ROWS_PER_TASK, run, |bytes| out.write_all(&bytes))
    }

    /// As JSON Lines, or as CSV under a header. `cells` gives one for each of `columns`.
    pub(crate) fn write_records<const N: usize>(
        &self,
        format: Format,
        columns: [&str; N],
        cells: impl for<'r> Fn(&Row<'r>) -> [Cell<'r>; N] + Sync,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        if format == Format::JsonLines {
            return self.write(out, |row, bytes| {
                serde_json::Serializer::new(&mut *bytes)
                    .collect_map(columns.iter().zip(cells(&row)))?;
                bytes.write_all(b"\n")
            });
        }
        writeln!(out, "{}", columns.join(","))?;
        let run = |ids: &[FileId]| {
            let mut csv = csv_writer(Vec::with_capacity(192 * ids.len()));
            let mut result = Ok(());
            self.for_each(ids, |row| {
                result = std::mem::replace(&mut result, Ok(()))
                    .and(csv.serialize(&cells(&row).map(Cell::inert)[..]));
            });
            result?;
            csv.into_inner().map_err(|error| error.into_error())
        };
        self.in_runs(ROWS_PER_TASK, run, |bytes| out.write_all(&bytes))
    }
}

pub(crate) fn csv_writer(buffer: Vec<u8>) -> csv::Writer<Vec<u8>> {
    csv::WriterBuilder::new().has_headers(false).from_writer(buffer)
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Cell<'a> {
    Text(Cow<'a, str>),
    Number(u64),
    Empty(Option<()>),
}

impl<'a> Cell<'a> {
    pub(crate) fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub(crate) fn optional(text: Option<impl Into<Cow<'a, str>>>) -> Self {
        text.map_or(Self::Empty(None), Self::text)
    }

    fn inert(self) -> Self {
        if let Self::Text(text) = self { Self::Text(inert(text)) } else { self }
    }
}

/// Text that a spreadsheet would run as a formula gets a leading `'`.
pub(crate) fn inert(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}").into()
    } else {
        text
    }
}
