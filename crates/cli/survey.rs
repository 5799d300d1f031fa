//! Runs the engine for a command, and tells the user what it warns of.

use chkscan_core::Verdict;
use chkscan_engine::plan::Operation;
use chkscan_engine::text::{age, amount, timestamp};
use chkscan_engine::{Selection, Source, Survey, Warning};

use crate::exit::{Done, Failure, say};
use crate::options::Options;
use crate::progress;

const DOUBTS_SHOWN: usize = 20;

pub(crate) fn run(options: &Options) -> Result<&'static Survey, Failure> {
    run_for(None, options)
}

/// With an operation, the roots are locked first.
pub(crate) fn run_for(
    operation: Option<&mut Operation<'_>>,
    Options { engine, request, .. }: &Options,
) -> Result<&'static Survey, Failure> {
    let survey = match &request.source {
        Source::Index(index) => {
            let (started, now) = (index.facts.started, engine.storage.now());
            let (when, age) = (timestamp(started), age(started.age_at(now)));
            say(format_args!("From the index: the scan of {when}, {age} old."));
            engine.survey(request)?
        }
        Source::Storage(_) => progress::show_while(&engine.progress, || {
            operation.map_or_else(|| engine.survey(request), |it| it.survey(request))
        })?,
    };
    warn(survey.warnings.iter().filter(|it| !is_about_jobs(it)));
    // The process is about to end, and freeing a million names one by one would only delay that.
    Ok(Box::leak(Box::new(survey)))
}

/// These follow the result, where they are not scrolled away.
fn is_about_jobs(warning: &Warning) -> bool {
    matches!(
        warning,
        Warning::Unsure(_) | Warning::JobsWithoutCheckpoint(_) | Warning::CompleteUnchecked(..)
    )
}

pub(crate) fn warn<'a>(warnings: impl IntoIterator<Item = &'a Warning>) {
    warnings.into_iter().for_each(|warning| say(format_args!("warning: {warning}")));
}

/// Says which of the selected jobs were unsure.
pub(crate) fn warn_of_doubts(survey: &Survey) -> Done {
    let warnings = Vec::from_iter(survey.warnings.iter().filter(|it| is_about_jobs(it)));
    warn(warnings.iter().copied().take(DOUBTS_SHOWN));
    if let Some(more @ 1..) = warnings.len().checked_sub(DOUBTS_SHOWN) {
        say(format_args!("warning: and {more} more; `chkscan scan --format json` names them all"));
    }
    Done::finding_if(warnings.iter().any(|it| !matches!(it, Warning::JobsWithoutCheckpoint(_))))
}

pub(crate) fn say_unproven(selection: &Selection) {
    let unproven = selection.judgement.tally(&selection.totals(), Verdict::Unproven);
    if unproven.files > 0 {
        let origins = selection.by_origin(Verdict::Unproven);
        say(format_args!("Unproven, and not listed: {} ({origins}).", amount(unproven)));
        say(selection.how_to_prove());
    }
}
