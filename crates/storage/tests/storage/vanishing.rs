//! File systems on which a folder goes while they are listed.

use std::sync::{Arc, Mutex};

use chkscan_storage::{Entry, Options, Sink, Storage, Store};
use chkscan_testkit::{Cluster, DAY, HdfsFolder, Tree};

use crate::{options, under};

/// Removes `chk-1` as soon as the folder above it has been read.
struct Subsumer<F> {
    remove: F,
    vanished: Mutex<Vec<Vec<u8>>>,
}

impl<F: Fn() + Send + Sync> Sink for Subsumer<F> {
    fn files(&self, _: &[u8], _: &[Entry<'_>]) {
        // The caller may be a task, which must not wait for another.
        std::thread::scope(|scope| drop(scope.spawn(&self.remove)));
    }

    fn denied(&self, _: &[u8]) {
        panic!("nothing is denied");
    }

    fn vanished(&self, path: &[u8]) {
        self.vanished.lock().unwrap().push(path.to_vec());
    }
}

fn tree() -> Tree {
    let mut tree = Tree::default();
    tree.add("chk-1/_metadata", 0, DAY);
    tree
}

fn is_reported(options: Options, root: &str, remove: impl Fn() + Send + Sync + 'static) {
    let sink = Arc::new(Subsumer { remove, vanished: Mutex::default() });
    Storage::new(options).list(&under(&format!("{root}/")), sink.clone()).unwrap();
    assert_eq!(*sink.vanished.lock().unwrap(), [format!("{root}/chk-1/").as_bytes()]);
}

#[test]
fn local_disk() {
    let scratch = tempfile::tempdir().unwrap();
    tree().write_to(scratch.path()).unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let one_thread = Options { concurrency: Some(1), ..options(Vec::new()) };
    is_reported(one_thread, &root.display().to_string(), move || {
        std::fs::remove_dir_all(root.join("chk-1")).unwrap()
    });
}

#[test]
#[ignore = "needs `scripts/test-services hdfs`"]
fn real_hdfs() {
    let folder = HdfsFolder::create(Cluster::Plain, &tree());
    is_reported(options(folder.environment.clone()), &folder.uri.clone(), move || {
        folder.remove("chk-1")
    });
}
