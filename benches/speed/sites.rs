//! A generated tree on one of the stores.

use std::process::Command;
use std::time::Duration;

use chkscan_engine::text::count;
use chkscan_testkit::{Cluster, Generated, HdfsFolder, ReportedJob, Settings, Simulator};
use chkscan_testkit::{generate, generate_up_to};
use tempfile::TempDir;

use crate::Bench;
use crate::timing::{Usage, measure, time};

pub(crate) struct Site {
    /// What the tree's paths are relative to.
    pub(crate) root: String,
    pub(crate) objects: usize,
    pub(crate) orphans: Vec<String>,
    pub(crate) live: usize,
    /// The path of one `_metadata`.
    pub(crate) metadata: String,
    /// Reports every job of the tree as running.
    pub(crate) cluster: Simulator,
    /// The flag that names the cluster.
    pub(crate) rest: String,
    /// Where commands run.
    pub(crate) scratch: TempDir,
    environment: Vec<(&'static str, String)>,
    simulator: Option<Simulator>,
    hdfs: Option<HdfsFolder>,
}

impl Site {
    pub(crate) fn s3(bench: &Bench<'_>, objects: usize) -> Self {
        let generated = generate(bench.shape, objects, Simulator::URI, bench.args.seed);
        let (mut site, tree) = Self::new(Simulator::URI.into(), generated, scratch());
        let simulator = Simulator::start(tree, Settings::like_s3());
        site.environment = simulator.environment();
        site.simulator = Some(simulator);
        site
    }

    pub(crate) fn disk(bench: &Bench<'_>, objects: usize) -> Self {
        Self::on_disk(|root| generate(bench.shape, objects, root, bench.args.seed))
    }

    /// `generate` is given the root as Flink records it.
    pub(crate) fn on_disk(generate: impl FnOnce(&str) -> Generated) -> Self {
        let scratch = scratch();
        let root = scratch.path().canonicalize().unwrap().join("tree").display().to_string();
        let generated = generate(&format!("file:{root}"));
        generated.tree.write_to(root.as_ref()).unwrap();
        rustix::fs::sync();
        Self::new(root, generated, scratch).0
    }

    /// Its state files are empty.
    pub(crate) fn hdfs(bench: &Bench<'_>, objects: usize) -> Self {
        let folder = HdfsFolder::create(Cluster::Plain, &Default::default());
        let generated = generate_up_to(0, bench.shape, objects, &folder.uri, bench.args.seed);
        folder.add(&generated.tree);
        let mut site = Self::new(folder.uri.clone(), generated, scratch()).0;
        site.environment = folder.environment.clone();
        site.hdfs = Some(folder);
        site
    }

    fn new(root: String, generated: Generated, scratch: TempDir) -> (Self, chkscan_testkit::Tree) {
        let Generated { tree, orphans, live } = generated;
        let metadata = tree.objects.keys().find(|path| path.ends_with("/_metadata")).unwrap();
        let (cluster, rest) = ReportedJob::serve(&ReportedJob::running_in(&tree, &root));
        let site = Self {
            cluster,
            rest,
            metadata: format!("{root}/{metadata}"),
            root,
            objects: tree.objects.len(),
            orphans,
            live,
            scratch,
            environment: Vec::new(),
            simulator: None,
            hdfs: None,
        };
        (site, tree)
    }

    pub(crate) fn simulator(&self) -> &Simulator {
        self.simulator.as_ref().unwrap()
    }

    pub(crate) fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).envs(self.environment.clone()).current_dir(&self.scratch);
        command
    }

    pub(crate) fn chkscan(&self, args: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_chkscan"), args)
    }

    /// Times `orphans` with no proof, and checks how many files it calls unproven.
    pub(crate) fn scan(&self, flags: &[&str]) -> Duration {
        self.unproven(time(self.chkscan(&["orphans", &self.root]).args(flags)))
    }

    pub(crate) fn measure_scan(&self) -> Usage {
        self.unproven(measure(&self.chkscan(&["orphans", &self.root])))
    }

    fn unproven<T>(&self, (result, list, summary): (T, String, String)) -> T {
        let files = format!(" in {}", count(self.orphans.len(), "file"));
        let is_right = |line: &str| line.starts_with("Unproven") && line.contains(&files);
        assert!(
            list.is_empty() && (self.orphans.is_empty() || summary.lines().any(is_right)),
            "{summary}"
        );
        result
    }

    /// Times `orphans` with a proof among the flags, and checks its list.
    pub(crate) fn list(&self, flags: &[&str]) -> Duration {
        let (elapsed, list, _) = time(self.chkscan(&["orphans", &self.root]).args(flags));
        self.check_list(list.lines());
        elapsed
    }

    pub(crate) fn check_list<'a>(&self, list: impl Iterator<Item = &'a str>) {
        let expected = self.orphans.iter().map(|path| format!("{}/{path}", self.root));
        assert!(list.eq(expected), "chkscan's list is not the known answer");
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.hdfs.iter().for_each(|folder| folder.remove(""));
    }
}

fn scratch() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}
