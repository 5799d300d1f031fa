//! Short enough for chat or mail, however many jobs there are.

use std::io::{self, Write};

use chkscan_core::Verdict;
use chkscan_engine::text::{self, count, grouped, money, signed_bytes};

use super::Worded;
use crate::ladder::worth_showing;

const GROUPS_SHOWN: usize = 8;
const JOBS_SHOWN: usize = 5;
const EXAMPLES_SHOWN: usize = 3;

pub(super) fn write(report: &Worded<'_>, out: &mut dyn Write) -> io::Result<()> {
    if let Some(shortfall) = report.shortfall() {
        writeln!(out, "> **{}**\n", inert(&shortfall))?;
    }
    writeln!(out, "# Checkpoint storage: {}\n", inert(&report.subject()))?;
    write_ladder(report, out)?;
    write_headlines(report, out)?;
    for section in report.sections() {
        writeln!(out, "\n**{}**: {}\n", section.kind.title(), section.extent)?;
        write_examples(
            section.findings,
            |it| format!("{}: {}", inert(&it.path), inert(&it.message)),
            out,
        )?;
    }
    write_tables(report, out)?;
    for (title, changes) in report.changes() {
        writeln!(out, "\n**{title}** since the last scan\n")?;
        write_examples(
            changes,
            |it| format!("{}: {}", inert(&it.folder), signed_bytes(it.bytes)),
            out,
        )?;
    }
    writeln!(out, "\n{} Scanned {}.", inert(&report.price_notes().join(" ")), report.started)
}

fn write_ladder(report: &Worded<'_>, out: &mut dyn Write) -> io::Result<()> {
    let rungs = worth_showing(&report.ladder);
    if !rungs.is_empty() {
        writeln!(
            out,
            "| What can be saved | Adds | In all | A month | Risk | Command |\n|---|--:|--:|--:|---|---|"
        )?;
        for it in &rungs {
            let [added, total] = [it.added, it.total].map(|it| text::bytes(it.bytes));
            // In a table, only a backslash keeps a bar from ending the cell, even in code.
            let command = code(&it.command).replace('|', r"\|");
            writeln!(
                out,
                "| {} | {added} | {total} | {} | {} | {command} |",
                it.title,
                money(it.total.monthly_saving),
                it.risk
            )?;
        }
        writeln!(
            out,
            "\nA command plans its step and those above it. Then run {}.\n",
            code(&report.apply_command)
        )?;
    }
    let groups =
        Vec::from_iter(report.groups.iter().filter(|it| !it.ladder.is_empty()).take(GROUPS_SHOWN));
    if report.groups.len() > 1 && !groups.is_empty() {
        let titles = Vec::from_iter(rungs.iter().map(|it| it.title)).join(" | ");
        writeln!(
            out,
            "| With `--group` | {titles} | A month |\n|---|{}--:|",
            "--:|".repeat(rungs.len())
        )?;
        for group in groups {
            let added = rungs.iter().map(|step| {
                group
                    .ladder
                    .iter()
                    .find(|it| it.step == step.step)
                    .map_or("-".into(), |it| text::bytes(it.added.bytes))
            });
            let saving = group.ladder.last().map_or(0.0, |it| it.total.monthly_saving);
            writeln!(
                out,
                "| {} | {} | {} |",
                inert(&group.name),
                Vec::from_iter(added).join(" | "),
                money(saving)
            )?;
        }
        writeln!(out)?;
    }
    report.ladder_remarks.iter().try_for_each(|remark| writeln!(out, "{}\n", inert(remark)))
}

fn write_headlines(report: &Worded<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (total, spend) = (report.spend.total, &report.spend);
    let assumed = if report.has_assumed_price() { " at assumed prices" } else { "" };
    let savepoints = report.jobs.iter().filter(|it| it.kind == "savepoint").count();
    writeln!(
        out,
        "- **{} a month**{assumed}, for {} in {} of {} and {}.",
        money(total.monthly_cost),
        text::bytes(total.bytes),
        count(total.files, "file"),
        count(report.jobs.len() - savepoints, "job"),
        count(savepoints, "savepoint"),
    )?;
    let size = |verdict| text::bytes(spend.of(verdict).bytes);
    write!(
        out,
        "- **{} a month can be saved** by deleting {} of orphans",
        money(report.saving.orphan),
        size(Verdict::Orphan)
    )?;
    if spend.of(Verdict::Unproven).files > 0 {
        write!(
            out,
            ", and {} more if {} unproven can go too",
            money(report.saving.unproven),
            size(Verdict::Unproven)
        )?;
    }
    writeln!(out, "{}{}.", report.saving_caveat(), report.saving_with_all_steps())?;
    let growths = Vec::from_iter(
        report.growths().into_iter().map(|(period, bytes)| format!("{bytes} {period}")),
    );
    if !growths.is_empty() {
        writeln!(out, "- Growth: {}.", growths.join(", "))?;
    }
    report
        .quota_outlook()
        .into_iter()
        .try_for_each(|outlook| writeln!(out, "- Quota: {outlook}."))?;
    report.exceeded().try_for_each(|limit| writeln!(out, "- **Limit passed**, {limit}."))
}

fn write_tables(report: &Worded<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n| Verdict | Size | Files | A month |\n|---|--:|--:|--:|")?;
    for (verdict, it) in Verdict::ALL.into_iter().zip(report.spend.totals) {
        writeln!(
            out,
            "| {} | {} | {} | {} |",
            verdict.name(),
            text::bytes(it.bytes),
            grouped(it.files),
            money(it.monthly_cost)
        )?;
    }
    writeln!(out, "\n| Application | Runs | Savepoints | Size | A month |\n|---|--:|--:|--:|--:|")?;
    for it in report.applications.iter().take(GROUPS_SHOWN) {
        let (name, total) =
            (inert(&it.name) + if it.declared { "" } else { " (guess)" }, it.spend.total);
        writeln!(
            out,
            "| {name} | {} | {} | {} | {} |",
            it.runs,
            it.savepoints,
            text::bytes(total.bytes),
            money(total.monthly_cost)
        )?;
    }
    let groups = report.groups.iter().map(|it| (it.name.clone(), &it.spend, it.growth));
    let jobs = report.jobs.iter().map(|it| {
        (format!("{} {}", it.name.as_ref().unwrap_or(&it.group), it.id), &it.spend, it.growth)
    });
    for (title, rows, most) in
        [("Group", Vec::from_iter(groups), GROUPS_SHOWN), ("Job", jobs.collect(), JOBS_SHOWN)]
    {
        writeln!(out, "\n| {title} | Size | Orphans | Change | A month |\n|---|--:|--:|--:|--:|")?;
        for (name, spend, growth) in rows.iter().take(most) {
            let [size, orphans] =
                [&spend.total, spend.of(Verdict::Orphan)].map(|it| text::bytes(it.bytes));
            let change = growth.last_scan.map_or(String::new(), signed_bytes);
            writeln!(
                out,
                "| {} | {size} | {orphans} | {change} | {} |",
                inert(name),
                money(spend.total.monthly_cost)
            )?;
        }
        if rows.len() > most {
            let cost = rows[most..].iter().map(|(_, spend, _)| spend.total.monthly_cost).sum();
            writeln!(
                out,
                "| {} more | | | | {} |",
                grouped((rows.len() - most) as u64),
                money(cost)
            )?;
        }
    }
    Ok(())
}

fn code(text: &str) -> String {
    let fence = "`".repeat(1 + text.matches('`').count());
    format!("{fence} {text} {fence}")
}

fn write_examples<T>(
    all: &[T],
    line: impl Fn(&T) -> String,
    out: &mut dyn Write,
) -> io::Result<()> {
    all.iter().take(EXAMPLES_SHOWN).try_for_each(|it| writeln!(out, "- {}", line(it)))?;
    if all.len() > EXAMPLES_SHOWN {
        writeln!(out, "- and {} more", grouped((all.len() - EXAMPLES_SHOWN) as u64))?;
    }
    Ok(())
}

/// With no character left that could start markup or a mention.
fn inert(text: &str) -> String {
    let (text, mut escaped) = (text::printable(text), String::new());
    let mut before = ' ';
    for (at, c) in text.char_indices() {
        let is_within_word = before.is_alphanumeric()
            && text[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
        if r"\`*[]<>|#~&!@".contains(c) || c == '_' && !is_within_word {
            escaped.push('\\');
        }
        escaped.push(c);
        before = c;
    }
    escaped
}
