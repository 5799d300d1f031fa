//! Runs the examples in the README, the manual and `--help`.

use std::path::Path;

use chkscan_metadata::Handle;
use chkscan_testkit::{DAY, MINUTE, Settings, Simulator, Snapshot};

use crate::clusters::cluster;
use crate::fleet::{FILE_SIZE, Fleet};
use crate::place::Place;

const FILE: &str = "0f8c2a9e-5d1b-4c7a-9e3f-6b2d8a4c1e70";
const JOB: &str = "c5fc598e707e729138f4d74b0b0b6279";

/// What the examples speak of, with all stores and clusters on loopback.
struct Stage {
    place: Place,
    cluster: Simulator,
    storage: Simulator,
    on_prem: Simulator,
}

impl Stage {
    fn new() -> Self {
        let mut fleet = Fleet::new();
        for folder in ["checkpoints", "savepoints", "ha", "flink/prod/app"] {
            let job = format!("{folder}/{}", fleet.ids.job());
            fleet.running_in(&job);
        }
        let job = format!("flink/{JOB}");
        let live = fleet.tree.add(format!("{job}/shared/{FILE}"), 100, 30 * DAY);
        fleet.checkpoint(&job, 42, &[&live], MINUTE);
        fleet.running_in(&format!("flink/checkpoints/{}", "1".repeat(32)));
        let savepoint = "savepoints/savepoint-1a2b3c-0123456789ab/_metadata";
        fleet.tree.add_bytes(savepoint, crate::fleet::naming(&[]).encode(), DAY);

        let (place, storage) = fleet.on_s3();
        let data = place.scratch.path().canonicalize().unwrap().join("data");
        let mut on_disk = fleet.tree.clone();
        for metadata in on_disk.objects.values_mut().filter(|it| it.content.is_some()) {
            let files = chkscan_metadata::parse::<Vec<(usize, Handle<'_>)>>(
                metadata.content.as_ref().unwrap(),
            )
            .unwrap()
            .1;
            let moved = |(_, handle)| match handle {
                Handle::File(file) => Some((
                    file.path.decode().replace(Simulator::URI, &format!("file:{}", data.display())),
                    FILE_SIZE,
                )),
                _ => None,
            };
            let bytes = Snapshot {
                files: files.into_iter().filter_map(moved).collect(),
                ..Snapshot::default()
            }
            .encode();
            (metadata.size, metadata.content) = (bytes.len() as u64, Some(bytes.into()));
        }
        on_disk.write_to(&data).unwrap();
        let settings = "execution.checkpointing.dir: s3://bucket/checkpoints";
        place.write("conf/config.yaml", settings);
        // In place of Flink's client, which would restore from that folder.
        place.write("flink", "#!/bin/sh\ntest -f \"$3/_metadata\" -o \"${3#s3:}\" != \"$3\"");
        place.write("chkscan.toml", &blocks(&page("docs/cleanup.md"), "toml")[0]);
        let on_prem =
            Simulator::start(fleet.tree, Settings { bucket: "on-prem", ..Settings::default() });
        let stage = Self { place, storage, on_prem, cluster: cluster(&[]).0 };
        let config = String::from_utf8(stage.place.read("chkscan.toml")).unwrap();
        stage
            .place
            .write("chkscan.toml", &stage.localized(&config).replace("flink.idx", "all.idx"));
        stage.run("chmod +x flink; chkscan plan s3://bucket/flink --index flink.idx -o plan.json");
        stage
    }

    fn localized(&self, example: &str) -> String {
        let places = [
            ("JOB_ID", JOB),
            ("why FILE", &format!("why {FILE}")),
            ("hdfs:///", "data/"),
            ("/data/", "data/"),
            ("/opt/flink/", ""),
            ("/etc/", ""),
            ("/var/lib/chkscan/", ""),
            ("/var/lib/node_exporter/", ""),
            ("/srv/www/", ""),
            ("s3://archive", Simulator::URI),
            ("s3://flink-state", Simulator::URI),
            ("s3://flink-reports", Simulator::URI),
            ("https://minio.example.com", self.on_prem.endpoint()),
            ("http://flink-prod:8081", self.cluster.endpoint()),
            ("https://flink-prod.example.com", self.cluster.endpoint()),
        ];
        let text =
            places.iter().fold(example.to_owned(), |text, (from, to)| text.replace(from, to));
        let is_known =
            |rest: &str| ["bucket", "on-prem", "127.0.0.1:"].iter().any(|it| rest.starts_with(it));
        assert!(text.split("://").skip(1).all(is_known), "an unknown place in {text}");
        assert!(!text.contains(" /") && !text.contains("\"/"), "an unknown path in {text}");
        text
    }

    /// Only an audit has something to find, and a restore may find an empty trash.
    fn run(&self, example: &str) {
        let run = self.place.shell(&self.localized(example));
        let worst = i32::from(example.contains("chkscan audit") || example.contains("--restore"));
        assert!(run.code <= worst, "{example}\n{}{}", run.stdout, run.stderr);
    }
}

fn page(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    let fenced = page.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n'));
    fenced.filter(|(tag, _)| *tag == language).map(|(_, text)| text.to_owned()).collect()
}

fn pages() -> Vec<String> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").read_dir().unwrap();
    let paths = docs.map(|entry| entry.unwrap().path().display().to_string());
    paths.filter(|it| it.ends_with(".md")).chain(["README.md".into()]).map(|it| page(&it)).collect()
}

#[test]
fn each_command_in_the_manual_works_after_those_before_it() {
    let mut count = 0;
    for page in pages() {
        let stage = Stage::new();
        let (typed, scheduled) = (blocks(&page, "sh"), blocks(&page, "crontab"));
        let scheduled =
            scheduled.iter().flat_map(|it| it.lines()).filter_map(|it| it.split_once("  chk"));
        let scheduled = scheduled.map(|(_, command)| format!("chk{command}"));
        let lines = typed.iter().flat_map(|it| it.lines()).map(|it| it.trim().to_owned());
        let is_ours = |line: &String| line.starts_with("chkscan ") || line.contains("$(chkscan ");
        count += lines.chain(scheduled).filter(is_ours).inspect(|line| stage.run(line)).count();
    }
    assert!(count >= 20, "{count}");
}

#[test]
fn each_configuration_in_the_manual_is_taken() {
    let examples = Vec::from_iter(pages().iter().flat_map(|page| blocks(page, "toml")));
    assert!(examples.len() >= 4);
    for example in examples {
        let stage = Stage::new();
        stage.place.write("example.toml", &stage.localized(&example));
        stage.run("rm flink.idx");
        let keys = "[on-prem]\naws_access_key_id = a\naws_secret_access_key = b";
        stage.place.write(".aws/credentials", keys);
        stage.place.write("prod.token", "a-token\n");
        stage.run("chkscan plan s3://bucket/flink --complete --config example.toml");
    }
}

#[test]
fn the_cronjob_has_arguments_that_work() {
    let manifest = page("docs/examples/cronjob.yaml");
    let items = manifest.lines().filter_map(|line| line.trim().strip_prefix("- "));
    let args = Vec::from_iter(items.filter(|it| it.starts_with("s3:") || it.starts_with("--")));
    let stage = Stage::new();
    stage.run(&format!("chkscan report {}", args.join(" ")));
    assert!(stage.storage.with_tree(|tree| tree.objects.contains_key("checkpoints.html")));
}

#[test]
fn each_command_has_examples_in_its_help_and_a_man_page() {
    let top = Stage::new();
    top.run("chkscan man-pages man1");
    let overview = top.place.run(&["--help"]).stdout;
    let section = |help: &str, title| {
        let lines = help.lines().skip_while(|line| *line != title).skip(1);
        Vec::from_iter(lines.take_while(|line| !line.is_empty()).map(str::to_owned))
    };
    section(&overview, "Examples:").iter().for_each(|line| top.run(line));
    for line in section(&overview, "Commands:").iter().filter(|line| !line.starts_with("   ")) {
        let (command, stage) = (line.split_whitespace().next().unwrap(), Stage::new());
        if command != "help" {
            let examples = section(&stage.place.run(&[command, "--help"]).stdout, "Examples:");
            assert!(examples.iter().inspect(|line| stage.run(line)).count() > 0, "{command}");
            let page = top.place.read(&format!("man1/chkscan-{command}.1"));
            assert!(String::from_utf8(page).unwrap().contains(".SH EXAMPLES"));
        }
    }
}
