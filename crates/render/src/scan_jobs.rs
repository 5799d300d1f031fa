//! `scan`'s main table: groups, their applications, and the runs of each.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use chkscan_analysis::summary::{ApplicationRow, Row, Summary};
use chkscan_core::{Application, JobId, JobState, Judgement, Totals, Verdict, layout, path};
use chkscan_engine::text::{self, count, printable, shown};
use console::Alignment::{Left, Right};
use console::{Style, style};

use crate::table::Table;

const SHOWN_VERDICTS: [Verdict; 4] =
    [Verdict::Live, Verdict::Orphan, Verdict::Unproven, Verdict::Held];
const NAME_WIDTH: std::ops::RangeInclusive<usize> = 18..=56;
const BAR_WIDTH: std::ops::RangeInclusive<usize> = 6..=24;
const JOB_ID_WIDTH: usize = 32;
/// Unless every job is to get a row.
const RUNS_SHOWN: usize = 3;
const INDENT: usize = 2;

/// One row of the table.
struct Line<'s, 'a> {
    depth: usize,
    name: LineName<'a>,
    state: String,
    rows: Vec<&'s Row<'a>>,
    totals: Totals,
    ha_bytes: u64,
}

enum LineName<'a> {
    Application(&'a Application),
    Job(JobId),
    Text(String),
}

/// The table has about `room` rows, and fits into `columns`.
pub(crate) fn write(
    summary: &Summary<'_>,
    (room, columns): (usize, usize),
    out: &mut dyn Write,
) -> io::Result<()> {
    let lines = lines(summary, room);
    // Names and bars share what the figures leave of the screen.
    let narrowest = table(summary, &lines, *NAME_WIDTH.start(), 0);
    let free = (columns + NAME_WIDTH.start()).saturating_sub(narrowest.width());
    let bar_width = free.saturating_sub(JOB_ID_WIDTH).clamp(*BAR_WIDTH.start(), *BAR_WIDTH.end());
    let name_width = free.saturating_sub(bar_width).clamp(*NAME_WIDTH.start(), *NAME_WIDTH.end());
    let bar_width = bar_width.min(free.saturating_sub(name_width));
    let expendable = ["NEWEST", "CHKS", "", "HA", "HELD", "STATE", "UNPROVEN"];
    table(summary, &lines, name_width, bar_width).write(&expendable, out)
}

/// About `room` lines, with the largest applications first.
fn lines<'s, 'a>(summary: &'s Summary<'a>, room: usize) -> Vec<Line<'s, 'a>> {
    let (applications, has_groups) =
        (summary.applications(), summary.selection.filter.grouping.is_given());
    let mut groups: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    applications
        .iter()
        .for_each(|it| groups.entry(if has_groups { &it.group } else { "" }).or_default().push(it));
    let sum = |depth, name: String, state: &str, members: &[&ApplicationRow<'s, 'a>]| {
        let mut totals = Totals::default();
        members.iter().for_each(|it| totals += &it.totals);
        let rows = members.iter().flat_map(|it| it.rows.iter().copied()).collect();
        Line {
            depth,
            name: LineName::Text(name),
            state: state.into(),
            rows,
            totals,
            ha_bytes: members.iter().map(|it| it.ha_bytes).sum(),
        }
    };
    let mut groups = Vec::from_iter(
        groups.into_iter().map(|(name, members)| (sum(0, name.into(), "group", &members), members)),
    );
    groups.sort_by_key(|(line, _)| Reverse(line.totals.all().bytes));

    // Each group that is shown gets an equal share of the room.
    let share = (room / groups.len().max(1)).max(1);
    let (mut lines, mut rest, depth) = (Vec::new(), Vec::new(), usize::from(has_groups));
    let most_runs = if room == usize::MAX { room } else { RUNS_SHOWN };
    for (nth, (heading, members)) in groups.into_iter().enumerate() {
        if nth >= room {
            rest.extend(members);
            continue;
        }
        let end = lines.len().saturating_add(share);
        lines.extend(has_groups.then_some(heading));
        for it in members {
            if lines.len() >= end {
                rest.push(it);
                continue;
            }
            // The runs are left out where they do not fit.
            let own = of_application(it, depth, most_runs);
            let shown = if lines.len() + own.len() <= end { own.len() } else { 1 };
            lines.extend(own.into_iter().take(shown));
        }
    }
    lines.extend(
        (!rest.is_empty()).then(|| {
            sum(0, format!("{} more", text::grouped(rest.len() as u64)), "(--all)", &rest)
        }),
    );
    lines
}

fn of_application<'s, 'a>(
    it: &ApplicationRow<'s, 'a>,
    depth: usize,
    most: usize,
) -> Vec<Line<'s, 'a>> {
    let of_job = |depth, row: &'s Row<'a>| Line {
        depth,
        name: LineName::Job(row.id),
        state: state(row),
        rows: vec![row],
        totals: row.totals,
        ha_bytes: 0,
    };
    let application = it.application;
    if let ([row], true, false) = (&it.rows[..], it.ha_files.is_empty(), application.is_declared) {
        return vec![of_job(depth, row)];
    }
    let name = LineName::Application(application);
    let mut lines = vec![Line {
        depth,
        name,
        state: state(it.rows[0]),
        rows: it.rows.clone(),
        totals: it.totals,
        ha_bytes: it.ha_bytes,
    }];
    for rows in it.rows.chunk_by(|a, b| a.job.is_savepoint == b.job.is_savepoint) {
        let (noun, most) = if rows[0].job.is_savepoint {
            ("older savepoint", most.div_ceil(RUNS_SHOWN))
        } else {
            ("older run", most)
        };
        let (own, rest) =
            rows.split_at(if rows.len() > most.saturating_add(1) { most } else { rows.len() });
        lines.extend(own.iter().map(|row| of_job(depth + 1, row)));
        let (mut totals, name) = (Totals::default(), LineName::Text(count(rest.len(), noun)));
        rest.iter().for_each(|row| totals += &row.totals);
        lines.extend((!rest.is_empty()).then(|| Line {
            depth: depth + 1,
            name,
            state: "(--all)".into(),
            rows: rest.into(),
            ha_bytes: 0,
            totals,
        }));
    }
    lines
}

fn state(row: &Row<'_>) -> String {
    match row.job.state() {
        JobState::Unsure => style("unsure").yellow().to_string(),
        _ if row.job.is_savepoint => "savepoint".into(),
        state => state.name().into(),
    }
}

fn table(
    summary: &Summary<'_>,
    lines: &[Line<'_, '_>],
    name_width: usize,
    bar_width: usize,
) -> Table {
    let judgement = &summary.selection.judgement;
    let has_bar = |line: &&Line<'_, '_>| line.state != "(--all)";
    let largest = lines.iter().filter(has_bar).map(|it| it.totals.all().bytes).max().unwrap_or(0);
    let has_ha = lines.iter().any(|it| it.ha_bytes > 0);
    let mut table = Table::new(&Vec::from_iter(
        [
            ("JOB", Left),
            ("STATE", Left),
            ("CHKS", Right),
            ("NEWEST", Right),
            ("LIVE", Right),
            ("ORPHAN", Right),
            ("UNPROVEN", Right),
            ("HELD", Right),
        ]
        .into_iter()
        .chain(has_ha.then_some(("HA", Right)))
        .chain([("", Left)]),
    ));
    for line in lines {
        let width = name_width - INDENT * line.depth;
        let name = match &line.name {
            LineName::Application(it) => application_label(it, width),
            LineName::Job(id) => label(judgement, *id, width),
            LineName::Text(text) => console::truncate_str(&printable(text), width, "…").into(),
        };
        let newest = line.rows.iter().filter_map(|row| row.job.newest_checkpoint).max();
        let facts = [
            " ".repeat(INDENT * line.depth) + &name,
            line.state.clone(),
            line.rows.iter().map(|row| summary.checkpoints(row).count()).sum::<usize>().to_string(),
            newest.map_or("-".into(), |time| text::age(time.age_at(summary.facts.started))),
        ];
        let sizes = SHOWN_VERDICTS.map(|verdict| match judgement.tally(&line.totals, verdict) {
            tally if tally.files == 0 => "-".into(),
            tally => text::bytes(tally.bytes),
        });
        let ha = has_ha
            .then(|| if line.ha_bytes == 0 { "-".into() } else { text::bytes(line.ha_bytes) });
        let bar = Some(line).filter(has_bar).map(|it| bar(summary, &it.totals, largest, bar_width));
        table.add(facts.into_iter().chain(sizes).chain(ha).chain(bar));
    }
    table
}

pub(crate) fn application_label(application: &Application, width: usize) -> String {
    let mark = if application.is_declared { "" } else { " (guess)" };
    format!(
        "{}{mark}",
        console::truncate_str(&printable(&application.name), width.saturating_sub(mark.len()), "…")
    )
}

/// Its name if a cluster has told it, or else the folder below its root.
/// The start of a job id is enough to know it by, so that is cut first.
pub(crate) fn label(judgement: &Judgement, job: JobId, width: usize) -> String {
    let folder = &judgement.jobs()[job].folder[..];
    if let Some(name) = judgement.cluster_name(job) {
        let name = text::printable(name);
        let name = console::truncate_str(&name, width.saturating_sub(9), "…");
        let id =
            judgement.cluster_job(job).map_or(path::folder_name(folder), |it| it.id.as_bytes());
        return format!("{name} {}", shown(id.get(..8).unwrap_or_default()));
    }
    let root = judgement.facts.coverage.root_of(folder).filter(|&root| root != folder);
    let name = path::folder_name(folder);
    let above = root.map_or(&[][..], |root| &folder[root.len()..folder.len() - name.len() - 1]);
    let above = if above.is_empty() { String::new() } else { format!("{}/", shown(above)) };
    let name_text = shown(if name.is_empty() { folder } else { name });

    let shortest_name = if layout::is_job_id(name) { 9 } else { 17 };
    let name_width = width.saturating_sub(above.chars().count()).max(shortest_name).min(width);
    let name_text = console::truncate_str(&name_text, name_width, "…");
    let room = width.saturating_sub(console::measure_text_width(&name_text));
    match room {
        _ if console::measure_text_width(&above) <= room => format!("{above}{name_text}"),
        ..5 => name_text.into_owned(),
        _ => format!("{}/{name_text}", console::truncate_str(&above, room - 1, "…")),
    }
}

fn bar(summary: &Summary<'_>, totals: &Totals, largest: u64, width: usize) -> String {
    let (mut bar, mut bytes, mut drawn) = (String::new(), 0.0, 0);
    for verdict in Verdict::ALL {
        bytes += summary.selection.judgement.tally(totals, verdict).bytes as f64;
        let end = (bytes / largest.max(1) as f64 * width as f64).round() as usize;
        if end > drawn {
            bar += &swatch(verdict, end - drawn);
            drawn = end;
        }
    }
    bar
}

/// Each verdict has its own character too, for terminals and files without colour.
pub(crate) fn swatch(verdict: Verdict, width: usize) -> String {
    let (character, colour) = match verdict {
        Verdict::Live => ("█", Style::new().green()),
        Verdict::Orphan => ("▓", Style::new().red()),
        Verdict::Unproven => ("▒", Style::new().yellow()),
        Verdict::Held => ("░", Style::new().blue()),
        Verdict::Foreign => ("·", Style::new().dim()),
    };
    colour.apply_to(character.repeat(width)).to_string()
}
