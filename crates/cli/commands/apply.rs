use std::time::Duration;

use chkscan_analysis::release::{Release, Way};
use chkscan_core::Tally;
use chkscan_engine::plan::{Agreement, Disposal, Event, Limits, Operation, Outcome, Plan, Spared};
use chkscan_engine::text::{self, amount, count, printable, shell_word, shown};
use chkscan_engine::{Engine, Receipt, Scope, Source, Survey, Warning};
use chkscan_render::savings;
use chkscan_storage::Part;

use super::plan::{is_held_back, rows};
use super::restore;
use crate::args::cleanup::ApplyArgs;
use crate::config::Tables;
use crate::exit::{Done, Failure, say};
use crate::journal::{Journal, summary_beside, unless_failed};
use crate::options::{Options, Places, prices};
use crate::survey;

/// Some forty million files.
const LARGEST_PLAN: u64 = 8 << 30;
const SPARED_SHOWN: usize = 5;

pub(crate) fn run(args: ApplyArgs, tables: &Tables) -> Result<Done, Failure> {
    let places = Places::new(&args.storage, &tables.roots)?;
    let (location, file) = places.file(&args.plan, "apply")?;
    let engine = Engine::new(places.storage());
    let filter = &args.stricter.filter;
    if args.restore
        && (args.max_bytes.is_some()
            || filter.jobs.len()
                + filter.groups.len()
                + filter.states.len()
                + args.stricter.excludes.len()
                > 0)
    {
        say(
            "warning: --job, --group, --state, --exclude and --max-bytes do not narrow --restore; give one receipt in place of the plan to bring back less",
        );
    }
    let unusable = |cause: &dyn std::fmt::Display| {
        Failure::stopped(format!("cannot use the plan {}: {cause}", shown(&file)))
    };
    if Receipt::is_at(&file) {
        if !args.restore {
            return Err(unusable(
                &"it is a receipt of the trash; add --restore to bring its files back",
            ));
        }
        let scope = Scope::of([Receipt::base_of(&file).to_vec()]);
        let journal =
            args.yes.then(|| Journal::open(args.log.as_deref(), None, None)).transpose()?;
        return restore::run(
            &args,
            Options::for_restore(places, engine, scope),
            Some(&file),
            journal,
        );
    }
    let bytes = engine.storage.read_now(&file, Part::Whole { at_most: LARGEST_PLAN });
    let bytes = bytes.map_err(|error| unusable(&error))?;
    let plan = Plan::read(&bytes).map_err(|error| unusable(&error))?;
    let request =
        plan.request().and_then(|it| Ok((it, plan.scope()?))).map_err(|error| unusable(&error))?;
    let options =
        Options::for_apply(&args, tables, places, engine, request, !plan.checkpoints.is_empty())?;
    let open = || Journal::open(args.log.as_deref(), Some(&location), options.index.as_deref());
    let journal = args.yes.then(open).transpose()?;
    match options.request.source {
        Source::Storage(scope) if args.restore => restore::run(
            &args,
            Options::for_restore(options.places, options.engine, scope),
            None,
            journal,
        ),
        _ => remove(&args, tables, &plan, options, journal),
    }
}

fn remove(
    args: &ApplyArgs,
    tables: &Tables,
    plan: &Plan<'_>,
    options: Options,
    journal: Option<Journal>,
) -> Result<Done, Failure> {
    let disposal = disposal(args, &options.places)?;
    let mut rules = options.rules(&args.tier, &args.stricter.keep_from, tables)?;
    rules.drops_leftovers = args.stricter.drop_leftovers != Some(false);
    let prices = prices(&args.prices, tables, &options.places)?;
    let (summary, engine) = (summary_beside(journal.as_ref()), &options.engine);
    let log = |events: &[Event<'_>]| journal.as_ref().map_or(Ok(()), |it| it.record(events));
    let mut operation = Operation::new(engine, args.rate(), &log);
    let is_withdrawn =
        plan.request().is_ok_and(|it| it.policy.complete) && !options.request.policy.complete;
    let limits = Limits {
        max_bytes: args.max_bytes.unwrap_or(u64::MAX),
        keep_trash: args.keep_trash,
        purges: !is_withdrawn,
    };
    say(format_args!(
        "The plan is {} old. Scanning again.",
        text::age(plan.scanned.age_at(engine.storage.now()))
    ));

    let survey = survey::run_for(args.yes.then_some(&mut operation), &options)?;
    let agreement = Agreement::new(engine, plan, survey, &rules)?;
    let keep_trash = Some(limits.time_in_trash()).filter(|_| disposal != Disposal::SkipTrash);
    let way = match disposal {
        Disposal::Trash => Way::Trash(limits.time_in_trash()),
        Disposal::Quarantine(_) => Way::Quarantine(limits.time_in_trash()),
        Disposal::SkipTrash => Way::Delete,
    };
    let release = Release::new(engine, &agreement.choice, way);
    summary.write(|out| {
        savings::write(&agreement.choice, &prices, &release, rows(args.all), out)?;
        spared(&agreement).iter().try_for_each(|line| writeln!(out, "{line}"))
    })?;
    if agreement.spared.iter().any(|(why, _)| *why == Spared::Needed) {
        survey::say_unproven(&survey.selection);
    }
    survey::warn(&agreement.choice.warnings);
    let done = survey::warn_of_doubts(survey).or_finding(is_held_back(&agreement.choice.warnings));
    let Some(journal) = &journal else {
        summary.write(|out| {
            about_the_trash(engine, survey, limits).iter().try_for_each(|it| writeln!(out, "{it}"))
        })?;
        say("This was a dry run. To delete, add --yes.");
        return Ok(done);
    };

    journal.expect(agreement.choice.drops.all().len());
    let result = operation.apply(&agreement, &disposal, limits).and_then(|()| {
        match operation.outcome.has_restored_metadata {
            true => operation.survey(&options.request).and_then(|it| operation.restore_named(&it)),
            false => Ok(()),
        }
    });
    journal.finish();
    let outcome = &operation.outcome;
    survey::warn(&outcome.warnings);
    if result.is_ok() || outcome.removed.files > 0 {
        summary.write(|out| {
            what_was_done(outcome, keep_trash).iter().try_for_each(|it| writeln!(out, "{it}"))
        })?;
    }
    result?;
    advise(args, plan, outcome);
    let has_finding = outcome.deferred.files > 0
        || outcome.restored.files > 0
        || outcome
            .warnings
            .iter()
            .any(|it| matches!(it, Warning::Starting(..) | Warning::TrashKept(..)));
    unless_failed(outcome, "removed").map(|()| done.or_finding(has_finding))
}

fn disposal(args: &ApplyArgs, places: &Places) -> Result<Disposal, Failure> {
    let usage = |problem: &str| Failure::Usage(problem.into());
    match (&args.quarantine, args.skip_trash) {
        (None, false) => Ok(Disposal::Trash),
        (None, true) => Ok(Disposal::SkipTrash),
        (Some(_), true) => {
            Err(usage("--skip-trash and --quarantine contradict each other; leave out one"))
        }
        (Some(given), false) => {
            let [folder] = places
                .folders([given])?
                .try_into()
                .map_err(|_| usage("--quarantine takes one folder, and no view"))?;
            String::from_utf8(folder)
                .map(Disposal::Quarantine)
                .map_err(|_| usage("the path of --quarantine must be UTF-8"))
        }
    }
}

fn about_the_trash(engine: &Engine, survey: &Survey, limits: Limits) -> Vec<String> {
    let facts = &survey.selection.judgement.facts;
    let (expired, warnings) = survey.expired_trash(engine, limits);
    survey::warn(&warnings);
    let expired: Tally = expired.iter().map(|it| it.size(&facts.tree)).sum();
    let wanted = facts.trash.wanted.len();
    let lines = [
        (facts.trash.size.files > 0).then(|| {
            format!(
                "The trash holds {}. Older than --keep-trash, and to be deleted for good: {}.",
                amount(facts.trash.size),
                amount(expired)
            )
        }),
        (wanted > 0).then(|| {
            format!("{} in the trash must stay, and will move back.", count(wanted, "file"))
        }),
    ];
    lines.into_iter().flatten().collect()
}

fn what_was_done(outcome: &Outcome, keep_trash: Option<Duration>) -> Vec<String> {
    let (removed, folders) =
        (amount(outcome.removed), count(outcome.folders.files, "empty folder"));
    let if_any = |tally: Tally| (tally.files > 0).then(|| amount(tally));
    let lines = [
        Some(format!("Removed {removed}, and {folders}.")),
        keep_trash.filter(|_| outcome.removed.files > 0).map(|keep| {
            format!(
                "The files are in the trash, and an apply after {} deletes them for good.",
                text::age(keep)
            )
        }),
        (outcome.uploads.files > 0).then(|| {
            format!("Aborted the unfinished uploads of {}.", count(outcome.uploads.files, "file"))
        }),
        if_any(outcome.purged).map(|it| format!("Deleted {it} from the trash for good.")),
        if_any(outcome.restored).map(|it| {
            format!("Moved back {it} from the trash, since they are needed or protected.")
        }),
    ];
    lines.into_iter().flatten().collect()
}

fn advise(args: &ApplyArgs, plan: &Plan<'_>, outcome: &Outcome) {
    for receipt in outcome.receipts.iter().filter(|_| outcome.removed.files > 0) {
        say(format_args!("With the same storage options, {}", text::how_to_restore(receipt)));
    }
    let is_finished =
        outcome.deferred.files == 0 && outcome.warnings.is_empty() && outcome.failed == 0;
    for root in
        plan.emptied_roots().filter(|_| args.skip_trash && is_finished && outcome.removed.files > 0)
    {
        say(format_args!(
            "An empty root looks like a mistake to later scans. While this one is, add: --accept-unreadable {}",
            shell_word(root.as_bytes())
        ));
    }
    if outcome.deferred.files > 0 {
        say(format_args!(
            "--max-bytes is reached, with {} left; run this again for the rest. A checkpoint goes only with all that it frees, so it may need a higher limit",
            amount(outcome.deferred)
        ));
    }
}

fn spared(agreement: &Agreement<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for (why, words, shown) in [
        (Spared::Gone, "Already gone, or in the trash", 0),
        (Spared::Changed, "Kept, since their size or time has changed", SPARED_SHOWN),
        (Spared::Needed, "Kept, since the new scan does not select them", SPARED_SHOWN),
    ] {
        let entries =
            agreement.spared.iter().filter(|(other, _)| *other == why).map(|(_, entry)| entry);
        let tally: Tally = entries.clone().map(|it| Tally::new(1, it.size, 1)).sum();
        lines.extend((tally.files > 0).then(|| format!("{words}: {}.", amount(tally))));
        lines.extend(entries.take(shown).map(|it| format!("  {}", printable(&it.path))));
    }
    lines
}
