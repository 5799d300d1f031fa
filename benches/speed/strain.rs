//! Trees of ten times the size, and of odd shapes.

use std::time::Duration;

use chkscan_testkit::{Settings, Shape};

use crate::scans::{gdu, lists_per_page};
use crate::sites::Site;
use crate::timing::{Usage, in_turns, shown, slower, time};
use crate::{Bench, Suite};

pub(crate) const GROWTH: Suite = Suite {
    columns: &["Time", "CPU", "Peak MiB", "Ten times: time", "CPU", "Peak MiB"],
    shapes: &Shape::USUAL,
    cases: &[("growth", tenfold)],
};

pub(crate) const ODD: Suite = Suite {
    columns: &["S3", "Serial paging", "CPU", "Peak MiB", "LISTs per 1,000 keys", "Disk", "gdu"],
    shapes: &Shape::ODD,
    cases: &[("odd", odd)],
};

fn tenfold(bench: &Bench<'_>) -> Vec<String> {
    let [usual, large] = [1, 10].map(|times| {
        let site = Site::s3(bench, times * bench.args.objects);
        Usage::over(bench.args.runs, || site.measure_scan())
    });
    vec![
        shown(usual.time),
        shown(usual.cpu),
        usual.peak_mib.to_string(),
        shown(large.time),
        slower(large.cpu, usual.cpu),
        large.peak_mib.to_string(),
    ]
}

fn odd(bench: &Bench<'_>) -> Vec<String> {
    let site = Site::s3(bench, bench.args.objects);
    let own = Usage::over(bench.args.runs, || site.measure_scan());
    let lists = lists_per_page(&site, bench.args.runs);
    // What a serial lister would spend on waiting alone.
    let Settings { list_delay, page_size, .. } = Settings::like_s3();
    let serial: Duration = list_delay * site.objects.div_ceil(page_size) as u32;
    drop(site);

    let site = bench.disk();
    // Some of these shapes have no orphans, so an empty list alone would prove nothing.
    let metrics = time(&mut site.chkscan(&["report", &site.root, "--format=prometheus"])).1;
    assert!(metrics.contains(&format!("chkscan_files{{verdict=\"live\"}} {}\n", site.live)));
    let [disk, gdu] = in_turns(bench.args.runs, [&mut || site.scan(&[]), &mut || gdu(site)]);
    vec![
        shown(own.time),
        slower(serial, own.time),
        shown(own.cpu),
        own.peak_mib.to_string(),
        lists,
        shown(disk),
        slower(gdu, disk),
    ]
}
