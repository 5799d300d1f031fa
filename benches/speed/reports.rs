//! Each format of `report` from an index, beside the cold scan of the same tree.

use chkscan_testkit::Shape;

use crate::timing::{OnDisk, chkscan, faster, in_turns, time, time_and_check};
use crate::{Args, Suite};

pub(crate) const SUITE: Suite = Suite {
    columns: &["Cold scan", "HTML", "Markdown", "CSV", "JSON", "Prometheus", "Size of the HTML"],
    cases: &[("report", on_disk)],
};

fn on_disk(shape: Shape, args: &Args) -> Vec<String> {
    let OnDisk { root, generated, scratch } = OnDisk::new(shape, args);
    let index = scratch.path().join("index").display().to_string();
    let scan = |flags: &[&str]| {
        time_and_check(chkscan(&["orphans", &root]).args(flags), &root, &generated.orphans)
    };
    let report = |format| time(&mut chkscan(&["report", "--index", &index, "--format", format]));
    // Twice, so that there is an earlier scan to compare with.
    (0..2).for_each(|_| _ = scan(&["--index", &index]));
    assert!(
        report("prometheus").1.contains(&format!(
            "chkscan_files{{verdict=\"orphan\"}} {}\n",
            generated.orphans.len()
        ))
    );

    let [cold, others @ ..] = in_turns(
        args,
        [
            &mut || scan(&[]),
            &mut || report("html").0,
            &mut || report("markdown").0,
            &mut || report("csv").0,
            &mut || report("json").0,
            &mut || report("prometheus").0,
        ],
    );
    let size = format!("{:.2} MB", report("html").1.len() as f64 / 1e6);
    [format!("{cold:.2?}")]
        .into_iter()
        .chain(others.map(|own| faster(own, cold)))
        .chain([size])
        .collect()
}
