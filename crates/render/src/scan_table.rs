//! `scan`'s one screen: what can be saved, the largest applications, the totals, and what to do next.

use std::io::{self, Write};

use chkscan_analysis::costs::ladder::Ladder;
use chkscan_analysis::costs::leftovers::{self, LeftoverNote};
use chkscan_analysis::summary::Summary;
use chkscan_core::{Reason, Verdict, path};
use chkscan_engine::text::{self, amount, count, printable, shown};
use console::Alignment::{Left, Right};
use console::style;

use crate::scan_jobs::{self, swatch};
use crate::table::Table;

const BROKEN_SHOWN: usize = 3;

pub struct Screen {
    pub columns: usize,
    /// About how many rows the table of jobs has.
    pub jobs: usize,
    /// The roots and options as shell words, to put into the suggested commands.
    pub arguments: String,
}

pub fn write(
    summary: &Summary<'_>,
    ladder: &Ladder,
    screen: &Screen,
    out: &mut dyn Write,
) -> io::Result<()> {
    let roots = summary.facts.coverage.roots();
    let place = match roots {
        [root] => shown(root),
        _ => count(roots.len(), "root"),
    };
    let savepoints = summary.rows.iter().filter(|row| row.job.is_savepoint).count();
    writeln!(
        out,
        "{}: {}, {}, {}\n",
        style(place).bold(),
        amount(summary.totals.all()),
        count(summary.rows.len() - savepoints, "job"),
        count(savepoints, "savepoint"),
    )?;
    crate::ladder::write(ladder, out)?;
    if summary.selection.filter.grouping.is_given() {
        crate::ladder::write_groups(ladder, screen.jobs, out)?;
    }
    writeln!(out)?;
    scan_jobs::write(summary, (screen.jobs, screen.columns), out)?;
    writeln!(out)?;
    write_totals(summary, out)?;
    writeln!(out)?;
    let leftovers = leftovers::find(summary.selection);
    if !leftovers.is_empty() {
        writeln!(out, "Leftovers (`chkscan report` says how each can go):")?;
    }
    write_leftovers(&leftovers, out)?;
    write_next_steps(summary, screen, out)
}

/// One line for each kind.
pub(crate) fn write_leftovers(all: &[LeftoverNote], out: &mut dyn Write) -> io::Result<()> {
    all.chunk_by(|a, b| a.kind == b.kind).try_for_each(|all| {
        let bytes = text::bytes(all.iter().fold(0, |sum, it| it.bytes.saturating_add(sum)));
        writeln!(
            out,
            "  {}: {}, with {bytes}, such as {}",
            all[0].kind.title(),
            text::grouped(all.len() as u64),
            printable(&all[0].path)
        )
    })
}

fn write_totals(summary: &Summary<'_>, out: &mut dyn Write) -> io::Result<()> {
    let all = summary.totals.all();
    let raw_column = (all.raw_bytes != all.bytes).then_some(("WITH REPLICAS", Right));
    let columns = [("TOTAL", Left), ("SIZE", Right)].into_iter().chain(raw_column);
    let mut table = Table::new(&columns.chain([("FILES", Right), ("", Left)]).collect::<Vec<_>>());
    for verdict in Verdict::ALL {
        let tally = summary.selection.judgement.tally(&summary.totals, verdict);
        let meaning = match verdict {
            Verdict::Held if summary.totals.for_reason(Reason::UnsureJob).files > 0 => {
                "recent, maybe still in use, or in an unsure job"
            }
            Verdict::Foreign if !summary.selection.judgement.ha_folders().is_empty() => {
                "HA files, or not Flink state"
            }
            _ => verdict.meaning(),
        };
        let name = format!("{} {}", swatch(verdict, 1), verdict.name());
        let sizes = [name, text::bytes(tally.bytes)].into_iter();
        let sizes = sizes.chain(raw_column.map(|_| text::bytes(tally.raw_bytes)));
        table.add(sizes.chain([text::grouped(tally.files), meaning.into()]));
    }
    let trash = summary.facts.trash.size;
    if trash.files > 0 && !summary.selection.is_narrowed() {
        let sizes = ["  trash".into(), text::bytes(trash.bytes)].into_iter();
        let sizes = sizes.chain(raw_column.map(|_| String::new()));
        table.add(
            sizes.chain([text::grouped(trash.files), "removed by apply, and not yet freed".into()]),
        );
    }
    table.write(&["", "WITH REPLICAS"], out)
}

fn write_next_steps(summary: &Summary<'_>, screen: &Screen, out: &mut dyn Write) -> io::Result<()> {
    let broken: Vec<_> = summary.rows.iter().flat_map(|row| summary.broken(row)).collect();
    if !broken.is_empty() {
        let heading = format!("{} will not restore:", count(broken.len(), "checkpoint"));
        writeln!(out, "{}", style(heading).red())?;
        for (checkpoint, missing) in broken.iter().take(BROKEN_SHOWN) {
            let name = shown(path::split(missing).1);
            writeln!(out, "  {} lacks {name}", shown(&checkpoint.folder))?;
        }
        writeln!(
            out,
            "After a CLAIM, that is normal for older checkpoints. To see all that is missing, and why:\n  chkscan verify {}",
            screen.arguments
        )?;
    }

    let tally = |verdict| summary.selection.judgement.tally(&summary.totals, verdict);
    let (orphan, unproven) = (tally(Verdict::Orphan), tally(Verdict::Unproven));
    let arguments = &screen.arguments;
    if orphan.files == 0 {
        writeln!(out, "No orphans were found.")?;
    } else {
        let origins = summary.selection.by_origin(Verdict::Orphan);
        writeln!(out, "To list the orphans ({origins}):\n  chkscan orphans {arguments}")?;
    }
    if unproven.files > 0 {
        writeln!(out, "Unproven: {}.", summary.selection.by_origin(Verdict::Unproven))?;
        writeln!(out, "{}", summary.selection.how_to_prove())?;
        if summary.facts.coverage.job_without_neighbours().is_none() {
            writeln!(out, "  chkscan orphans --complete {arguments}")?;
        }
    }
    Ok(())
}
