//! Planning with retention rules, on many checkpoints and on ten times as many.

use std::time::Duration;

use chkscan_engine::text::count;
use chkscan_testkit::{DAY, Generated, Ids, MINUTE, Shape, Snapshot, Tree};

use crate::sites::Site;
use crate::timing::{in_turns, shown, slower, time};
use crate::{Bench, Suite};

pub(crate) const SUITE: Suite = Suite {
    columns: &[
        "Checkpoints",
        "`orphans`",
        "`scan`",
        "`plan --keep-last`",
        "`plan --drop-idle`",
        "`plan --keep-from`",
        "`apply`, dry",
    ],
    shapes: &[Shape::Flat],
    cases: &[
        ("retention/one-job", |bench| on(bench, 100, 1)),
        ("retention/one-job-tenfold", |bench| on(bench, 10, 1)),
        ("retention/runs", |bench| on(bench, 100, usize::MAX)),
        ("retention/runs-tenfold", |bench| on(bench, 10, usize::MAX)),
    ],
};

/// One idle application with a checkpoint for each `share` objects, in at most `runs` runs. Each
/// checkpoint names a file of its own and that of the one before.
fn on(bench: &Bench<'_>, share: usize, runs: usize) -> Vec<String> {
    let (checkpoints, mut ids) = (bench.args.objects / share, Ids::new(bench.args.seed));
    let (mut job, mut newest) = (String::new(), String::new());
    let site = Site::on_disk(|root| {
        let (mut tree, mut files) = (Tree::default(), Vec::new());
        for nth in 0..checkpoints {
            if nth < runs {
                job = format!("app/{}", ids.job());
            }
            let age = 100 * DAY + MINUTE * (checkpoints - nth) as u32;
            let file = tree.add(format!("{job}/shared/{}", ids.uuid()), 100, age);
            files =
                Vec::from_iter(files.pop().into_iter().chain([(format!("{root}/{file}"), 100)]));
            newest = format!("{job}/chk-{nth}");
            let snapshot = Snapshot { id: nth as u64, files: files.clone(), ..Snapshot::default() };
            tree.add_bytes(format!("{newest}/_metadata"), snapshot.encode(), age);
        }
        Generated { live: tree.objects.len(), tree, orphans: Vec::new() }
    });
    let drops = format!("drops {}", count(checkpoints - 1, "checkpoint"));
    let run = |args: &[&str], answer: &str| -> Duration {
        let (elapsed, output, _) = time(&mut site.chkscan(args));
        assert!(output.contains(answer), "{args:?}: {output}");
        elapsed
    };
    let plan = |rule| {
        run(&["plan", &site.root, "--complete", "--app-by=1", "-o", "plan.json", rule], &drops)
    };
    let keep_from = format!("--keep-from={newest}");
    let [orphans, others @ ..] = in_turns(
        bench.args.runs,
        [
            &mut || site.list(&["--complete"]),
            &mut || run(&["scan", &site.root, "--complete", "--app-by=1"], "Superseded runs"),
            &mut || plan("--keep-last=1"),
            &mut || plan("--drop-idle=30d"),
            &mut || plan(&keep_from),
            &mut || run(&["apply", "plan.json"], &drops),
        ],
    );
    [checkpoints.to_string(), shown(orphans)]
        .into_iter()
        .chain(others.map(|it| slower(it, orphans)))
        .collect()
}
