//! `apply` with its new scan, beside s5cmd, which is handed the keys.

use std::process::Command;

use chkscan_testkit::{Generated, Settings, Shape, Simulator, generate};

use crate::timing::{chkscan, in_turns, time};
use crate::{Args, Suite};

pub(crate) const SUITE: Suite = Suite {
    columns: &["Deleted", "`apply --rate 0`", "`s5cmd run`", "Ratio"],
    cases: &[("apply", on_s3)],
};

fn on_s3(shape: Shape, args: &Args) -> Vec<String> {
    let Generated { tree, orphans } = generate(shape, args.objects / 4, Simulator::URI, args.seed);
    let simulator = Simulator::start(tree.clone(), Settings::like_s3());
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let run =
        |command: &mut Command| time(command.current_dir(&scratch).envs(simulator.environment())).0;
    run(&mut chkscan(&["plan", Simulator::URI, "-o", "plan.json"]));
    run(&mut chkscan(&["orphans", Simulator::URI, "--format", "s5cmd", "-o", "list"]));

    let delete = |command: &mut Command| {
        let elapsed = run(command);
        simulator.with_tree(|left| {
            assert_eq!(left.objects.len() + orphans.len(), tree.objects.len());
            assert!(orphans.iter().all(|key| {
                left.objects.insert(key.clone(), tree.objects[key].clone()).is_none()
            }));
        });
        elapsed
    };
    let [own, peer] = in_turns(
        args,
        [
            &mut || delete(&mut chkscan(&["apply", "plan.json", "--yes", "--rate", "0"])),
            &mut || {
                delete(Command::new("s5cmd").args([
                    "--endpoint-url",
                    simulator.endpoint(),
                    "run",
                    "list",
                ]))
            },
        ],
    );
    vec![
        orphans.len().to_string(),
        format!("{own:.2?}"),
        format!("{peer:.2?}"),
        format!("{:.2}x", peer.div_duration_f64(own)),
    ]
}
