//! What all cases need.

use std::process::Command;
use std::time::{Duration, Instant};

use chkscan_testkit::{Generated, Shape, generate};
use tempfile::TempDir;

use crate::Args;

/// A generated tree in a folder, with room beside it.
pub(crate) struct OnDisk {
    pub(crate) root: String,
    pub(crate) generated: Generated,
    pub(crate) scratch: TempDir,
}

impl OnDisk {
    pub(crate) fn new(shape: Shape, args: &Args) -> Self {
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let root = scratch.path().canonicalize().unwrap().join("tree").display().to_string();
        let generated = generate(shape, args.objects, &format!("file:{root}"), args.seed);
        generated.tree.write_to(root.as_ref()).unwrap();
        rustix::fs::sync();
        Self { root, generated, scratch }
    }
}

pub(crate) fn chkscan(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chkscan"));
    command.args(args);
    command
}

/// The median time of each contender, over rounds in which they take turns. The first round only
/// warms the caches, or a server's JIT.
pub(crate) fn in_turns<const N: usize>(
    args: &Args,
    mut contenders: [&mut dyn FnMut() -> Duration; N],
) -> [Duration; N] {
    let rounds = Vec::from_iter((0..=args.runs).map(|_| contenders.each_mut().map(|run| run())));
    std::array::from_fn(|nth| median(rounds[1..].iter().map(|round| round[nth]).collect()))
}

pub(crate) fn time_and_check(command: &mut Command, base: &str, orphans: &[String]) -> Duration {
    let (elapsed, list) = time(command);
    let expected = orphans.iter().map(|path| format!("{base}/{path}"));
    assert!(list.lines().eq(expected), "chkscan's list is not the known answer");
    elapsed
}

/// Output goes to a file, so that reading it takes no core from the command.
pub(crate) fn time(command: &mut Command) -> (Duration, String) {
    let output = tempfile::NamedTempFile::new().unwrap();
    command.stdout(output.reopen().unwrap());
    let began = Instant::now();
    let result = command.output();
    let elapsed = began.elapsed();
    let program = command.get_program().display();
    let result =
        result.unwrap_or_else(|error| panic!("cannot run {program}; use scripts/bench: {error}"));
    assert!(result.status.success(), "{program}: {}", String::from_utf8_lossy(&result.stderr));
    (elapsed, std::fs::read_to_string(output.path()).unwrap())
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

pub(crate) fn faster(own: Duration, cold: Duration) -> String {
    format!("{} ms, {:.1}x", own.as_millis(), cold.div_duration_f64(own))
}
