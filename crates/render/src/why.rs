use std::io::{self, Write};

use chkscan_analysis::why::{Answer, File, Folder, Link};
use chkscan_core::Verdict;
use chkscan_engine::text::{self, count, printable};
use console::style;

/// Every checkpoint has a `_metadata`.
const NAMESAKES_SHOWN: usize = 20;

pub fn write_table(answer: &Answer, out: &mut dyn Write) -> io::Result<()> {
    for (nth, file) in answer.files.iter().take(NAMESAKES_SHOWN).enumerate() {
        out.write_all(&b"\n"[..nth.min(1)])?;
        write_file(file, out)?;
    }
    if answer.files.len() > NAMESAKES_SHOWN {
        let all = count(answer.files.len(), "file");
        writeln!(out, "\n{all} have this name; give a path, or use --format json.")?;
    }
    if !answer.absent.is_empty() {
        writeln!(out, "No listed file has this name. It is named by:")?;
    }
    for it in &answer.absent {
        writeln!(
            out,
            "  {}\n    {} {}",
            printable(&it.checkpoint),
            it.status,
            printable(&it.path)
        )?;
    }
    for (nth, folder) in answer.folders.iter().enumerate() {
        out.write_all(&b"\n"[..nth.min(1)])?;
        write_folder(folder, out)?;
    }
    Ok(())
}

fn write_file(file: &File, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", style(printable(&file.path)).bold())?;
    writeln!(out, "  {}, written {}", text::bytes(file.size), file.mtime)?;
    writeln!(
        out,
        "  {} ({}): {}",
        style(file.verdict).bold(),
        file.reason,
        printable(&file.explanation)
    )?;
    for (heading, paths) in [("Named by", &file.checkpoints), ("Mentioned in", &file.mentioned_in)]
    {
        if !paths.is_empty() {
            writeln!(out, "  {heading}:")?;
            paths.iter().try_for_each(|path| writeln!(out, "    {}", printable(path)))?;
        }
    }
    Ok(())
}

fn write_folder(folder: &Folder, out: &mut dyn Write) -> io::Result<()> {
    let what = match folder.kind {
        "job" => {
            format!("{} job with {}", folder.state, count(folder.checkpoints.len(), "checkpoint"))
        }
        kind => kind.into(),
    };
    writeln!(out, "{}: {what}", style(printable(&folder.folder)).bold())?;
    let verdicts =
        Verdict::ALL.into_iter().map(|verdict| (verdict.name(), folder.totals.of(verdict)));
    let inside = verdicts.filter(|(_, amount)| amount.files > 0);
    let inside = Vec::from_iter(
        inside.map(|(name, amount)| format!("{} {name}", text::bytes(amount.bytes))),
    );
    writeln!(
        out,
        "  in its folder   {}",
        if inside.is_empty() { "nothing".into() } else { inside.join(", ") }
    )?;
    writeln!(out, "  it needs        {}", text::amount(folder.needs))?;
    writeln!(out, "  only it holds   {}", text::amount(folder.exclusive))?;
    write_links(&folder.depends_on, "It depends on no other job.", "It depends on files in:", out)?;
    let nobody = "No other checkpoint in the scan needs files in its folder.";
    write_links(&folder.needed_by, nobody, "Files in its folder are needed by:", out)
}

fn write_links(links: &[Link], none: &str, heading: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", if links.is_empty() { none } else { heading })?;
    links.iter().try_for_each(|link| {
        writeln!(out, "  {}  {}", printable(&link.folder), text::amount(link.amount))
    })
}
