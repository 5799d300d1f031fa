//! One `_metadata` on one core, beside Flink's own deserializer.

use std::time::{Duration, Instant};

use chkscan_metadata::{Handle, parse};
use chkscan_testkit::{Shape, Simulator, generate};

use crate::scans::java;
use crate::timing::{median, shown, slower};
use crate::{Bench, Suite};

pub(crate) const SUITE: Suite = Suite {
    columns: &["Size", "chkscan", "Flink"],
    shapes: &[Shape::Flat, Shape::Many],
    cases: &[("parse", in_memory)],
};

fn in_memory(bench: &Bench<'_>) -> Vec<String> {
    let tree = generate(bench.shape, bench.args.objects / 10, Simulator::URI, bench.args.seed).tree;
    let bytes = tree.objects.into_values().find_map(|object| object.content).unwrap();
    let own = median((0..101).map(|_| {
        let began = Instant::now();
        let (_, handles) = parse::<Vec<(usize, Handle<'_>)>>(&bytes).unwrap();
        assert!(std::hint::black_box(handles).len() > bytes.len() / 200);
        began.elapsed()
    }));

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("_metadata");
    std::fs::write(&file, &bytes).unwrap();
    let peer = Duration::from_nanos(java(["parse", file.to_str().unwrap()]).1);
    vec![bytesize::ByteSize(bytes.len() as u64).to_string(), shown(own), slower(peer, own)]
}
