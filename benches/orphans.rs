//! Times the whole `chkscan orphans` run beside a peer that only lists, and checks both answers.
//! `scripts/bench` fetches the peers and runs this; `docs/performance.md` has the results.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use chkscan_testkit::{
    Cluster, Generated, HdfsFolder, Settings, Shape, Simulator, generate, service,
};
use clap::Parser;

#[derive(Parser)]
struct Args {
    /// Run only the cases whose name holds one of these, such as `hdfs` or `s3/flat`
    filters: Vec<String>,
    /// On HDFS, half as many
    #[arg(long, default_value_t = 1_000_000)]
    objects: usize,
    /// Runs to take the median of. Serial paging waits most of its time, and runs once
    #[arg(long, default_value_t = 5)]
    runs: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Set by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let args = Args::parse();
    let wanted =
        |case: &str| args.filters.is_empty() || args.filters.iter().any(|part| case.contains(part));
    println!("| Case | chkscan | Peer | Ratio | LISTs per 1,000 keys |\n|---|---|---|---|---|");
    for (store, run) in
        [("s3", on_s3 as fn(Shape, &Args) -> String), ("disk", on_disk), ("hdfs", on_hdfs)]
    {
        for shape in Shape::ALL {
            let case = format!("{store}/{}", shape.name());
            if wanted(&case) {
                println!("| {case} | {} |", run(shape, &args));
            }
        }
    }
}

fn on_s3(shape: Shape, args: &Args) -> String {
    let Generated { tree, orphans } = generate(shape, args.objects, Simulator::URI, args.seed);
    let objects = tree.objects.len();
    let simulator = Simulator::start(tree, Settings::like_s3());
    let root = format!("{}/checkpoints", Simulator::URI);

    let mut chkscan = orphans_command(&root);
    chkscan.envs(simulator.environment());
    let (mut times, mut most_lists) = (Vec::new(), 0);
    for _ in 0..args.runs {
        times.push(time_and_check(&mut chkscan, Simulator::URI, &orphans));
        most_lists = most_lists.max(simulator.take_counts().lists);
    }

    let mut s5cmd = Command::new("s5cmd");
    s5cmd.args(["--endpoint-url", simulator.endpoint(), "ls", &format!("{root}/*")]);
    let (peer, listing) = time(s5cmd.envs(simulator.environment()));
    assert_eq!(listing.lines().count(), objects, "s5cmd did not list every object");
    format!(
        "{} | {:.2}",
        compare(median(times), "s5cmd ls", peer),
        most_lists as f64 * 1000.0 / objects as f64
    )
}

fn on_disk(shape: Shape, args: &Args) -> String {
    let scratch = tempfile::tempdir_in(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap();
    let root = scratch.path().canonicalize().unwrap().display().to_string();
    let Generated { tree, orphans } =
        generate(shape, args.objects, &format!("file:{root}"), args.seed);
    tree.write_to(scratch.path()).unwrap();
    drop(tree);
    rustix::fs::sync();

    let mut chkscan = orphans_command(&root);
    let mut gdu = Command::new("gdu");
    gdu.args(["-n", "-p", "-s", &root]);
    in_turns(
        args,
        || time_and_check(&mut chkscan, &root, &orphans),
        "gdu -n -p -s",
        || time(&mut gdu).0,
    )
}

fn on_hdfs(shape: Shape, args: &Args) -> String {
    let Generated { mut tree, orphans } =
        generate(shape, args.objects / 2, &service("CHKSCAN_TEST_HDFS"), args.seed);
    tree.shrink_to(0);
    let folder = HdfsFolder::create(Cluster::Plain, &tree);
    let files = tree.objects.len();
    drop(tree);

    let mut chkscan = orphans_command(&folder.uri);
    chkscan.envs(folder.environment.clone());
    let classpath = format!(
        "{}:{}",
        service("CHKSCAN_TEST_HDFS_CONF"),
        service("CHKSCAN_TEST_HADOOP_CLASSPATH")
    );
    let mut shell = Command::new("java");
    shell.args(["-cp", &classpath, "org.apache.hadoop.fs.FsShell", "-ls", "-R", &folder.uri]);
    let peer = || {
        let (elapsed, listing) = time(&mut shell);
        assert_eq!(listing.lines().filter(|line| line.starts_with('-')).count(), files);
        elapsed
    };
    let result = in_turns(
        args,
        || time_and_check(&mut chkscan, &folder.uri, &orphans),
        "hdfs dfs -ls -R",
        peer,
    );
    folder.remove("");
    result
}

/// After one round that warms the caches, or the NameNode's JIT.
fn in_turns(
    args: &Args,
    mut own: impl FnMut() -> Duration,
    name: &str,
    mut peer: impl FnMut() -> Duration,
) -> String {
    let mut rounds: Vec<_> = (0..=args.runs).map(|_| (own(), peer())).collect();
    let (own, peer) = rounds.drain(1..).unzip();
    format!("{} | -", compare(median(own), name, median(peer)))
}

fn orphans_command(root: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chkscan"));
    command.args(["orphans", root]);
    command
}

fn time_and_check(command: &mut Command, base: &str, orphans: &[String]) -> Duration {
    let (elapsed, list) = time(command);
    let expected = orphans.iter().map(|path| format!("{base}/{path}"));
    assert!(list.lines().eq(expected), "chkscan's list is not the known answer");
    elapsed
}

/// Output goes to a file, so that reading it takes no core from the command.
fn time(command: &mut Command) -> (Duration, String) {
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

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

fn compare(own: Duration, name: &str, peer: Duration) -> String {
    format!("{own:.2?} | `{name}` {peer:.2?} | {:.1}x", peer.div_duration_f64(own))
}
