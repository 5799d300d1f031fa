//! The whole `chkscan orphans` run, beside a peer that only lists.

use std::process::Command;
use std::time::Duration;

use chkscan_testkit::{
    Cluster, Generated, HdfsFolder, Settings, Shape, Simulator, generate, service,
};

use crate::timing::{OnDisk, chkscan, in_turns, median, time, time_and_check};
use crate::{Args, Suite};

pub(crate) const SUITE: Suite = Suite {
    columns: &["chkscan", "Peer", "Ratio", "LISTs per 1,000 keys"],
    cases: &[("s3", on_s3), ("disk", on_disk), ("hdfs", on_hdfs)],
};

fn on_s3(shape: Shape, args: &Args) -> Vec<String> {
    let Generated { tree, orphans } = generate(shape, args.objects, Simulator::URI, args.seed);
    let objects = tree.objects.len();
    let simulator = Simulator::start(tree, Settings::like_s3());
    let root = format!("{}/checkpoints", Simulator::URI);

    let mut chkscan = chkscan(&["orphans", &root]);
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
    row([median(times), peer], "s5cmd ls", Some(most_lists as f64 * 1000.0 / objects as f64))
}

fn on_disk(shape: Shape, args: &Args) -> Vec<String> {
    let OnDisk { root, generated, scratch: _scratch } = OnDisk::new(shape, args);
    let mut own = || time_and_check(&mut chkscan(&["orphans", &root]), &root, &generated.orphans);
    let mut peer = || time(Command::new("gdu").args(["-n", "-p", "-s", &root])).0;
    row(in_turns(args, [&mut own, &mut peer]), "gdu -n -p -s", None)
}

fn on_hdfs(shape: Shape, args: &Args) -> Vec<String> {
    let Generated { mut tree, orphans } =
        generate(shape, args.objects / 2, &service("CHKSCAN_TEST_HDFS"), args.seed);
    tree.shrink_to(0);
    let folder = HdfsFolder::create(Cluster::Plain, &tree);
    let files = tree.objects.len();
    drop(tree);

    let mut chkscan = chkscan(&["orphans", &folder.uri]);
    chkscan.envs(folder.environment.clone());
    let classpath = format!(
        "{}:{}",
        service("CHKSCAN_TEST_HDFS_CONF"),
        service("CHKSCAN_TEST_HADOOP_CLASSPATH")
    );
    let mut shell = Command::new("java");
    shell.args(["-cp", &classpath, "org.apache.hadoop.fs.FsShell", "-ls", "-R", &folder.uri]);
    let mut peer = || {
        let (elapsed, listing) = time(&mut shell);
        assert_eq!(listing.lines().filter(|line| line.starts_with('-')).count(), files);
        elapsed
    };
    let mut own = || time_and_check(&mut chkscan, &folder.uri, &orphans);
    let times = in_turns(args, [&mut own, &mut peer]);
    folder.remove("");
    row(times, "hdfs dfs -ls -R", None)
}

fn row([own, peer]: [Duration; 2], name: &str, lists: Option<f64>) -> Vec<String> {
    vec![
        format!("{own:.2?}"),
        format!("`{name}` {peer:.2?}"),
        format!("{:.1}x", peer.div_duration_f64(own)),
        lists.map_or("-".into(), |lists| format!("{lists:.2}")),
    ]
}
