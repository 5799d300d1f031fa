//! What `apply` has done: a line in the log for each file, errors on stderr, and a progress bar.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use chkscan_core::Time;
use chkscan_engine::plan::{Action, Event, Outcome};
use chkscan_engine::text::{count, shown, timestamp};
use chkscan_storage::{Location, Removed};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::exit::{Failure, say};
use crate::output::Output;
use crate::writable::check_name;

const ERRORS_SHOWN: usize = 20;
const LINE_START: &[u8] = b"{\"time\":";
const BAR: &str = "working  {bar:24} {human_pos}/{human_len} files  {eta} left";

pub(crate) struct Journal {
    is_stdout: bool,
    log: Mutex<Box<dyn Write + Send>>,
    bar: ProgressBar,
    errors: AtomicUsize,
}

impl Journal {
    /// With neither a file nor a plan, only the errors are shown.
    pub(crate) fn open(
        given: Option<&Path>,
        plan: Option<&Location>,
        index: Option<&[u8]>,
    ) -> Result<Self, Failure> {
        let path = match (given, plan) {
            (Some(path), _) => Some(path.to_owned()).filter(|path| path != Path::new("-")),
            (None, Some(Location::Local(plan))) => Some(plan.with_added_extension("log")),
            (None, _) => None,
        };
        let is_stdout = path.is_none() && (given.is_some() || plan.is_some());
        let log: Box<dyn Write + Send> = match &path {
            None if is_stdout => Box::new(io::stdout()),
            None => Box::new(io::sink()),
            Some(path) => {
                let file = Location::Local(path.clone()).path()?;
                check_name(&file, path.exists())?;
                if index == Some(&file) || holds_something_else(path) {
                    return Err(Failure::Usage(format!(
                        "{} is not a log of chkscan's; give --log another file",
                        path.display()
                    )));
                }
                let opened = File::options().create(true).append(true).open(path);
                Box::new(opened.map_err(|error| {
                    Failure::stopped(format!(
                        "cannot write the log {}: {error}; give another with --log",
                        path.display()
                    ))
                })?)
            }
        };
        Ok(Self { is_stdout, log: Mutex::new(log), bar: ProgressBar::hidden(), errors: 0.into() })
    }

    pub(crate) fn is_stdout(&self) -> bool {
        self.is_stdout
    }

    pub(crate) fn expect(&self, files: u64) {
        self.bar.set_style(ProgressStyle::with_template(BAR).expect("the template is a constant"));
        self.bar.set_length(files);
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
    }

    pub(crate) fn record(&self, events: &[Event<'_>]) -> io::Result<()> {
        let (time, mut lines) =
            (timestamp(Time(jiff::Timestamp::now().as_millisecond())), Vec::new());
        for &Event { action, path, size, result } in events {
            let (intended, done) = match action {
                Action::Delete | Action::RemoveFolder => ("will-delete", "deleted"),
                Action::Trash => ("will-trash", "trashed"),
                Action::Restore => ("will-restore", "restored"),
                Action::Purge => ("will-purge", "purged"),
                Action::AbortUpload => ("will-abort", "aborted"),
            };
            let action = match result {
                None => intended,
                Some(Ok(Removed::Done)) => done,
                Some(Ok(Removed::Absent)) => "absent",
                Some(Err(_)) => "failed",
            };
            write!(
                lines,
                "{{\"time\":\"{time}\",\"action\":\"{action}\",\"size\":{size},\"path\":"
            )?;
            serde_json::to_writer(&mut lines, &String::from_utf8_lossy(path))?;
            if let Some(Err(error)) = result {
                write!(lines, ",\"error\":{}", serde_json::Value::from(error.to_string()))?;
                match self.errors.fetch_add(1, Relaxed) {
                    ..ERRORS_SHOWN => {
                        self.bar.suspend(|| say(format_args!("error: {}: {error}", shown(path))))
                    }
                    ERRORS_SHOWN => self.bar.suspend(|| say("Further errors are only in the log.")),
                    _ => {}
                }
            }
            lines.extend_from_slice(b"}\n");
        }
        self.bar.inc(
            events
                .iter()
                .filter(|it| {
                    it.result.is_some()
                        && matches!(it.action, Action::Delete | Action::Trash | Action::Restore)
                })
                .count() as u64,
        );
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        log.write_all(&lines).and_then(|()| log.flush())
    }

    pub(crate) fn finish(&self) {
        self.bar.finish_and_clear();
    }
}

/// A device or a pipe is not read, since that could wait for ever.
fn holds_something_else(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = |file: File| file.take(LINE_START.len() as u64).read_to_end(&mut start);
    path.is_file() && File::open(path).and_then(read).is_ok() && !LINE_START.starts_with(&start)
}

/// Where the summary goes, so that it does not mix with the log.
pub(crate) fn summary_beside(journal: Option<&Journal>) -> Output {
    if journal.is_some_and(Journal::is_stdout) { Output::Stderr } else { Output::Stdout }
}

pub(crate) fn unless_failed(outcome: &Outcome, verb: &str) -> Result<(), Failure> {
    match outcome.failed {
        0 => Ok(()),
        failed => Err(Failure::stopped(format!(
            "{} could not be {verb}; fix the cause, and run this again",
            count(failed, "file")
        ))),
    }
}
