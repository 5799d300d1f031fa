use std::os::unix::ffi::OsStrExt;

use chkscan_report::text::shown;
use chkscan_report::why::{Answer, Subject};

use crate::args::WhyArgs;
use crate::config::Tables;
use crate::exit::{Done, Failure};
use crate::options::Options;
use crate::output::Output;
use crate::target::{self, Rigour};

pub(crate) fn run(args: WhyArgs, tables: &Tables) -> Result<Done, Failure> {
    let options = Options::new(&args.target, tables)?;
    let word = args.file.as_bytes().trim_ascii();
    let word = word.strip_suffix(b"/").unwrap_or(word);
    let mut folders = Vec::new();
    for location in options.reach.find(&args.file)? {
        folders.extend([location.unfollowed_folder()?, location.folder()?]);
    }
    target::with_selection(&options, Rigour::Verdicts, |selection| {
        let judgement = selection.judgement;
        let below_roots =
            judgement.facts.coverage.roots().iter().map(|root| [root, word, b"/"].concat());
        let at_path = folders
            .into_iter()
            .chain(below_roots)
            .find_map(|it| Subject::at(judgement, &it[..it.len() - 1]));
        let subject = at_path.or_else(|| Subject::named(judgement, word)).ok_or_else(|| {
            Failure::stopped(format!(
                "the scan has no file, readable checkpoint or job {}; check the name, and that it lies under the roots",
                shown(word)
            ))
        })?;
        let answer = Answer::new(judgement, &subject);
        Output::summary(args.format, |out| answer.write_table(out), |out| answer.write_json(out))?;
        Ok(target::warn_of_doubts(selection))
    })
}
