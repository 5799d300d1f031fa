//! Every command on every store, beside the plain scan that each of them starts with.

use chkscan_testkit::Shape;

use crate::sites::Site;
use crate::timing::{in_turns, shown, time};
use crate::{Bench, Suite};

pub(crate) const SUITE: Suite = Suite {
    columns: &[
        "`orphans`",
        "`--complete`",
        "`scan`",
        "`verify`",
        "`why`",
        "`export`",
        "`report`",
        "`audit`",
        "`plan`",
        "`apply`",
        "`inspect`",
    ],
    shapes: &[Shape::Skewed],
    cases: &[
        ("commands/s3", |bench| on(&Site::s3(bench, bench.args.objects), bench)),
        ("commands/disk", |bench| on(bench.disk(), bench)),
        ("commands/hdfs", |bench| on(&Site::hdfs(bench, bench.args.objects / 2), bench)),
    ],
};

fn on(site: &Site, bench: &Bench<'_>) -> Vec<String> {
    let run = |args: &[&str], answer: &str| {
        let (elapsed, output) = time(&mut site.chkscan(args));
        assert!(output.contains(answer), "{args:?}: {output}");
        elapsed
    };
    let (root, orphan) = (&*site.root, site.orphans[0].rsplit('/').next().unwrap());
    let orphans = chkscan_report::text::count(site.orphans.len(), "file");
    let times = in_turns(
        1,
        [
            &mut || site.scan(&[]),
            &mut || site.scan(&["--complete"]),
            &mut || run(&["scan", root], "can be deleted"),
            &mut || run(&["verify", root], "whole"),
            &mut || run(&["why", orphan, root], "orphan (left-behind)"),
            &mut || run(&["export", root, "-o", "files.parquet"], ""),
            &mut || run(&["report", root, "--format=html"], "</html>"),
            &mut || run(&["audit", root, "--expiry-days=60"], "60"),
            &mut || run(&["plan", root, "-o", "plan.json"], &orphans),
            &mut || run(&["apply", "plan.json"], &orphans),
            &mut || run(&["inspect", &site.metadata], "aggregate"),
        ],
    );
    times.map(shown).into()
}
