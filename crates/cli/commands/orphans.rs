use chkscan_core::Verdict;
use chkscan_report::list::List;
use chkscan_report::text::amount;

use crate::args::{ListFormat, OrphansArgs};
use crate::config::Tables;
use crate::exit::{Done, Failure, say};
use crate::lists::ListOutput;
use crate::options::Options;
use crate::target::{self, Rigour};

pub(crate) fn run(args: OrphansArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::new(&args.target, tables)?;
    let format = if args.null { ListFormat::Nul } else { args.format };
    let output = ListOutput::new(format, args.output.as_deref(), &options)?;
    target::with_selection(&options, Rigour::Verdicts, |selection| {
        output.write(List::of_orphans(selection, output.kind))?;
        say(format_args!(
            "Orphans: {}.",
            amount(selection.tally(&selection.totals(), Verdict::Orphan))
        ));
        target::say_unproven(selection);
        Ok(target::warn_of_doubts(selection))
    })
}
