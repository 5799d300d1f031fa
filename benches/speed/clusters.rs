//! Asking many clusters, each of which takes 100 ms to answer.

use std::time::Duration;

use chkscan_testkit::{ReportedJob, Settings, Shape, Simulator};

use crate::sites::Site;
use crate::timing::{in_turns, shown};
use crate::{Bench, Suite};

const CLUSTERS: usize = 200;

pub(crate) const SUITE: Suite = Suite {
    columns: &["No cluster", "One cluster", "200 clusters"],
    shapes: &[Shape::Flat],
    cases: &[("clusters", ask)],
};

fn ask(bench: &Bench<'_>) -> Vec<String> {
    let site = Site::disk(bench, 1000);
    let start = |nth: usize| {
        let job = ReportedJob::new(&format!("{nth:032x}"), "RUNNING");
        let settings = Settings {
            bucket: "jobs",
            get_delay: Duration::from_millis(100),
            ..Settings::default()
        };
        Simulator::start(ReportedJob::replies(&[job]), settings)
    };
    let clusters = Vec::from_iter((0..CLUSTERS).map(start));
    let flags = Vec::from_iter(clusters.iter().map(|it| format!("--flink-rest={}", it.endpoint())));
    let flags = Vec::from_iter(flags.iter().map(String::as_str));
    let times = in_turns(
        bench.args.runs,
        [&mut || site.scan(&[]), &mut || site.scan(&flags[..1]), &mut || site.scan(&flags)],
    );
    times.map(shown).into()
}
