//! The savings ladder on a terminal.

use std::io::{self, Write};

use chkscan_analysis::costs::ladder::{Ladder, Rung};
use chkscan_engine::text::{self, grouped, money, printable};
use console::Alignment::{Left, Right};

use crate::table::Table;

/// A step that adds nothing is shown if a later step adds something, since that one takes its risk too.
pub(crate) fn worth_showing(rungs: &[Rung]) -> Vec<&Rung> {
    let end = rungs.iter().rposition(|it| it.added.files > 0).map_or(0, |last| last + 1);
    rungs[..end].iter().filter(|it| it.added.files > 0 || it.has_risk).collect()
}

pub(crate) fn write(ladder: &Ladder, out: &mut dyn Write) -> io::Result<()> {
    let rungs = worth_showing(&ladder.rungs);
    if rungs.is_empty() {
        writeln!(out, "No plan would free anything.")?;
    } else {
        let mut table = Table::new(&[
            ("WHAT CAN BE SAVED", Left),
            ("ADDS", Right),
            ("IN ALL", Right),
            ("A MONTH", Right),
            ("RISK", Left),
        ]);
        for (nth, it) in rungs.iter().enumerate() {
            let [added, total] = [it.added, it.total].map(|it| text::bytes(it.bytes));
            table.add([
                format!("{}. {}", nth + 1, it.title),
                added,
                total,
                money(it.total.monthly_saving),
                it.risk.into(),
            ]);
        }
        table.write(&["ADDS", "RISK"], out)?;
        writeln!(
            out,
            "A command plans its step and those above it, and saves the figure for a month:"
        )?;
        for (nth, it) in rungs.iter().enumerate().filter(|(_, it)| it.added.files > 0) {
            writeln!(out, "  {}. {}", nth + 1, it.command)?;
        }
        writeln!(out, "For a dry run, and with --yes to delete: {}", ladder.apply_command)?;
    }
    ladder.remarks.iter().try_for_each(|remark| writeln!(out, "{}", printable(remark)))
}

/// What each step adds in the `most` groups with the most to save.
pub(crate) fn write_groups(ladder: &Ladder, most: usize, out: &mut dyn Write) -> io::Result<()> {
    let (steps, mut groups) = (worth_showing(&ladder.rungs), Vec::from_iter(&ladder.by_group));
    if groups.is_empty() {
        return Ok(());
    }
    groups.sort_by_key(|(_, rungs)| std::cmp::Reverse(rungs.last().map(|it| it.total.bytes)));
    let numbers =
        ["1 ADDS", "2 ADDS", "3 ADDS", "4 ADDS", "5 ADDS", "6 ADDS"].into_iter().take(steps.len());
    let columns = [("WITH --group", Left)]
        .into_iter()
        .chain(numbers.chain(["IN ALL", "A MONTH"]).map(|it| (it, Right)));
    let mut table = Table::new(&Vec::from_iter(columns));
    for (name, rungs) in groups.iter().take(most) {
        let added = steps.iter().map(|step| {
            rungs
                .iter()
                .find(|it| it.step == step.step)
                .map_or("-".into(), |it| text::bytes(it.added.bytes))
        });
        let total = rungs.last().map(|it| it.total).unwrap_or_default();
        table.add(
            [printable(name).into()]
                .into_iter()
                .chain(added)
                .chain([text::bytes(total.bytes), money(total.monthly_saving)]),
        );
    }
    if groups.len() > most {
        table.add([format!("{} more (--all)", grouped((groups.len() - most) as u64))]);
    }
    writeln!(out)?;
    table.write(&[], out)
}
