//! What a plan or an `apply` takes from each application, and what that is worth.

use std::collections::BTreeMap;
use std::io::{self, Write};

use chkscan_analysis::costs::Price;
use chkscan_analysis::costs::prices::Bill;
use chkscan_analysis::release::Release;
use chkscan_core::{LeftoverKind, Verdict};
use chkscan_engine::plan::Choice;
use chkscan_engine::text::{self, amount, count, grouped, money};
use console::Alignment::{Left, Right};
use roaring::RoaringBitmap;

use crate::scan_jobs::{application_label, label};
use crate::table::Table;

const NAME_WIDTH: usize = 26;

/// `jobs` is how many get a row of their own.
pub fn write(
    choice: &Choice<'_>,
    prices: &[Price],
    release: &Release,
    jobs: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    if choice.is_empty() {
        writeln!(out, "There is nothing to delete.")?;
    }
    if !choice.drops.all().is_empty() {
        write_files(choice, prices, release, jobs, out)?;
    }
    for (kind, noun, what) in [
        (LeftoverKind::HaFolder, "HA folder", "of clusters that are gone"),
        (LeftoverKind::WorkingFolder, "working folder", "with files of earlier runs"),
    ] {
        let mut all = choice.drops.leftovers.iter().filter(|it| it.kind == kind);
        if let Some(first) = all.next() {
            writeln!(
                out,
                "That includes {} {what}, such as {}.",
                count(1 + all.count(), noun),
                text::shown(first.folder)
            )?;
        }
    }
    if !choice.empty_folders.is_empty() {
        writeln!(
            out,
            "This removes {} of jobs and checkpoints, with the folders in them.",
            count(choice.empty_folders.len(), "empty folder")
        )?;
    }
    if !choice.uploads.is_empty() {
        let bytes =
            text::bytes(choice.uploads.iter().fold(0, |sum, it| it.bytes.saturating_add(sum)));
        let uploads = count(choice.uploads.len(), "unfinished upload");
        writeln!(
            out,
            "This aborts {uploads} of dead jobs, with {bytes}. No trash can keep those."
        )?;
    }
    crate::remainder::write(choice, out)
}

fn write_files(
    choice: &Choice<'_>,
    prices: &[Price],
    release: &Release,
    jobs: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (judgement, all, dropped) =
        (choice.judgement(), choice.drops.all(), &choice.drops.checkpoints);
    let bill = Bill::new(judgement, prices);
    let applications = judgement.applications();
    let mut by_application: BTreeMap<Option<usize>, (RoaringBitmap, usize)> = BTreeMap::new();
    for (id, folder, _) in judgement.facts.tree.files(&all) {
        by_application.entry(applications.position_of_folder(folder)).or_default().0.insert(id);
    }
    dropped.iter().for_each(|it| {
        by_application.entry(Some(applications.position_of(it.job))).or_default().1 += 1
    });
    let rows = by_application
        .into_iter()
        .map(|(at, (files, dropped))| (at, judgement.totals_of(&files).all(), files, dropped));
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|(_, tally, ..)| std::cmp::Reverse(tally.bytes));

    let freed = |files: &RoaringBitmap| files - &release.unreleased;
    let saving =
        |files: &RoaringBitmap| money(bill.saving(&bill.usage_of(judgement, files), &Verdict::ALL));
    let columns = [
        ("JOB", Left),
        ("STATE", Left),
        ("DROPS", Right),
        ("KEEPS", Right),
        ("FILES", Right),
        ("FREES", Right),
        ("A MONTH", Right),
    ];
    let mut table = Table::new(&columns);
    for (at, tally, files, dropped) in rows.iter().take(jobs) {
        let about =
            at.map_or(["(no job)".into(), String::new(), String::new(), String::new()], |at| {
                let application = &applications.all[at];
                let job = &judgement.jobs()[application.jobs[0]];
                let state = if job.is_savepoint { job.kind() } else { job.state().name() };
                let checkpoints =
                    application.jobs.iter().flat_map(|&id| judgement.checkpoints_of(id));
                let name = match application.jobs[..] {
                    [id] if !application.is_declared => label(judgement, id, NAME_WIDTH),
                    _ => application_label(application, NAME_WIDTH),
                };
                [
                    name,
                    state.into(),
                    dropped.to_string(),
                    (checkpoints.count() - dropped).to_string(),
                ]
            });
        table.add(about.into_iter().chain([
            grouped(tally.files),
            text::bytes(judgement.totals_of(&freed(files)).all().bytes),
            saving(&freed(files)),
        ]));
    }
    if rows.len() > jobs {
        table.add([format!("{} more (--all)", grouped((rows.len() - jobs) as u64))]);
    }
    table.write(&["KEEPS", "STATE", "FILES", "A MONTH"], out)?;

    let savepoints = dropped.iter().filter(|it| judgement.jobs()[it.job].is_savepoint).count();
    let assumed = bill.rates(&bill.usage_of(judgement, &all)).iter().any(|rate| rate.assumed);
    writeln!(
        out,
        "\nThis drops {} and {}, and frees {}: {} a month{}.",
        count(dropped.len() - savepoints, "checkpoint"),
        count(savepoints, "savepoint"),
        amount(judgement.totals_of(&freed(&all)).all()),
        saving(&freed(&all)),
        if assumed { " at assumed prices" } else { "" },
    )?;
    release.remarks.iter().try_for_each(|remark| writeln!(out, "{}", text::printable(remark)))
}
