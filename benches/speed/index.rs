//! What an index saves, beside the cold scan of the same tree.

use std::collections::BTreeSet;
use std::time::Duration;

use chkscan_testkit::{Generated, Ids, MINUTE, Settings, Shape, Simulator, Tree, generate};

use crate::timing::{OnDisk, chkscan, faster, in_turns, time, time_and_check};
use crate::{Args, Suite};

pub(crate) const SUITE: Suite = Suite {
    columns: &[
        "Bytes per object",
        "Cold scan",
        "Rescan",
        "1% of jobs changed",
        "`scan --index`",
        "`why`",
    ],
    cases: &[("index/disk", on_disk), ("index/s3", on_s3)],
};

fn on_disk(shape: Shape, args: &Args) -> Vec<String> {
    let OnDisk { root, generated: Generated { tree, orphans }, scratch } = OnDisk::new(shape, args);
    let index = scratch.path().join("index").display().to_string();
    let scan =
        |flags: &[&str]| time_and_check(chkscan(&["orphans", &root]).args(flags), &root, &orphans);
    let ask = |question: &[&str], answer: &str| {
        let (elapsed, output) = time(chkscan(question).args(["--index", &index]));
        assert!(output.contains(answer), "{output}");
        elapsed
    };
    let (jobs, mut ids) = (jobs_of(&tree), Ids::new(args.seed + 1));
    let mut after_changes = || {
        for job in ids.0.choose_multiple(&jobs, jobs.len().div_ceil(100)) {
            complete_a_checkpoint(&format!("{root}/{job}"), &mut ids);
        }
        // Not within the clock's tick of the scan, so that the next one finds no change.
        std::thread::sleep(Duration::from_millis(100));
        scan(&["--index", &index])
    };
    let name = orphans[0].rsplit('/').next().unwrap();
    let [cold, others @ ..] = in_turns(
        args,
        [
            &mut || scan(&[]),
            &mut || scan(&["--index", &index]),
            &mut after_changes,
            &mut || ask(&["scan"], "can be deleted"),
            &mut || ask(&["why", name], "orphan (left-behind)"),
        ],
    );
    let size = [bytes_per_object(&index, &tree), format!("{cold:.2?}")];
    size.into_iter().chain(others.map(|own| faster(own, cold))).collect()
}

fn on_s3(shape: Shape, args: &Args) -> Vec<String> {
    let Generated { tree, orphans } = generate(shape, args.objects, Simulator::URI, args.seed);
    let simulator = Simulator::start(tree, Settings::like_s3());
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let index = scratch.path().join("index").display().to_string();
    let scan = |flags: &[&str]| {
        let mut command = chkscan(&["orphans", Simulator::URI]);
        time_and_check(command.args(flags).envs(simulator.environment()), Simulator::URI, &orphans)
    };
    scan(&["--index", &index]);
    let mut rescan = || {
        simulator.take_counts();
        let elapsed = scan(&["--index", &index]);
        assert_eq!(simulator.take_counts().gets, 0, "a _metadata was fetched again");
        elapsed
    };
    let [cold, rescan] = in_turns(args, [&mut || scan(&[]), &mut rescan]);
    let size = simulator.with_tree(|tree| bytes_per_object(&index, tree));
    [size, format!("{cold:.2?}"), faster(rescan, cold)]
        .into_iter()
        .chain(["-"; 3].map(Into::into))
        .collect()
}

fn jobs_of(tree: &Tree) -> Vec<String> {
    let jobs = tree.objects.keys().filter_map(|path| Some(path.split_once("/chk-")?.0.to_owned()));
    jobs.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Adds ten files, and a checkpoint that needs what one of the job's others does.
fn complete_a_checkpoint(job: &str, ids: &mut Ids) {
    let mut folders = std::fs::read_dir(job).unwrap().map(|entry| entry.unwrap().path());
    let other = folders.find(|folder| folder.join("_metadata").exists()).unwrap();
    let (mut new, id) = (Tree::default(), ids.0.u32(1_000_000..));
    for file in std::fs::read_dir(other).unwrap().map(Result::unwrap) {
        let path = format!("chk-{id}/{}", file.file_name().display());
        new.add_bytes(path, std::fs::read(file.path()).unwrap(), MINUTE);
    }
    (0..10).for_each(|_| _ = new.add(format!("shared/{}", ids.uuid()), 1 << 20, MINUTE));
    new.write_to(job.as_ref()).unwrap();
}

fn bytes_per_object(index: &str, tree: &Tree) -> String {
    format!("{:.1}", std::fs::metadata(index).unwrap().len() as f64 / tree.objects.len() as f64)
}
