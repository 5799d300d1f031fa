//! What every store must do.

use std::time::{Duration, SystemTime};

use chkscan_storage::{ErrorKind, Listing, Part, Skip, Storage, Store};
use chkscan_testkit::{Bucket, Cluster, DAY, HdfsFolder, Ids, MINUTE, Settings, Simulator, Tree};

use crate::{list, options, under};

const ODD_NAMES: [&str; 9] = [
    " a b ",
    "a+b",
    "100%",
    "%2F%20",
    "a&b<c>\"'",
    "#?",
    "zürich 计数 🦀",
    "line\nbreak\u{1}",
    "a\\b~*",
];

#[test]
fn local_disk() {
    let scratch = tempfile::tempdir().unwrap();
    let tree = tree();
    tree.write_to(scratch.path()).unwrap();
    let base = format!("{}/", scratch.path().canonicalize().unwrap().display());
    conforms(&Storage::new(options(Vec::new())), &base, &tree);
}

fn simulated(uri: &str, settings: Settings) {
    for (page_size, short_pages) in [(1000, false), (30, true)] {
        let tree = tree();
        let simulator =
            Simulator::start(tree.clone(), Settings { page_size, short_pages, ..settings.clone() });
        conforms(&Storage::new(options(simulator.environment())), &format!("{uri}/"), &tree);
    }
}

#[test]
fn simulated_s3() {
    simulated(Simulator::URI, Settings::default());
}

#[test]
fn simulated_s3_directory_bucket() {
    let admits = Some((|headers| headers.contains("/s3express/")) as fn(&str) -> bool);
    let bucket = "b--use1-az4--x-s3";
    simulated(
        &format!("s3://{bucket}"),
        Settings { bucket, unordered: true, admits, ..Settings::default() },
    );
}

#[test]
fn simulated_gcs() {
    let admits =
        Some((|headers| headers.contains("Bearer chkscan-test-secret")) as fn(&str) -> bool);
    simulated(Simulator::GCS_URI, Settings { admits, ..Settings::default() });
}

#[test]
fn simulated_azure() {
    simulated(Simulator::AZURE_URI, Settings::default());
}

#[test]
fn simulated_azure_with_a_hierarchical_namespace() {
    simulated(Simulator::AZURE_URI, Settings { unordered: true, ..Settings::default() });
}

#[test]
#[ignore = "needs `scripts/test-services s3`"]
fn real_s3() {
    let tree = tree();
    let Bucket { uri, environment } = Bucket::on_minio(&tree);
    conforms(&Storage::new(options(environment)), &format!("{uri}/"), &tree);
}

#[test]
#[ignore = "needs `scripts/test-services hdfs`"]
fn real_hdfs() {
    let mut tree = tree();
    tree.shrink_to(0);
    let folder = HdfsFolder::create(Cluster::Plain, &tree);
    // This process is another user than the one who made it.
    folder.set_permission("job-2", 0o777);
    conforms(&Storage::new(options(folder.environment)), &format!("{}/", folder.uri), &tree);
}

#[test]
#[ignore = "needs `scripts/test-services azure`"]
fn real_azure() {
    let mut tree = tree();
    // Azurite fails to list a name that XML cannot hold, and makes a slash of a backslash.
    tree.objects.retain(|path, _| !path.contains(['\u{1}', '\\']));
    let began = SystemTime::now() - MINUTE;
    let Bucket { uri, environment } = Bucket::on_azurite(&tree);
    let (storage, base) = (Storage::new(options(environment)), format!("{uri}/"));

    // Only Azure sets a blob's time.
    for ((_, modified, _), object) in
        list(&storage, &under(&base)).unwrap().files.values().zip(tree.objects.values_mut())
    {
        object.modified = SystemTime::UNIX_EPOCH + Duration::from_millis(modified.unsigned_abs());
        assert!((began..SystemTime::now()).contains(&object.modified));
    }
    conforms(&storage, &base, &tree);
}

fn tree() -> Tree {
    let mut tree = Tree::default();
    let mut ids = Ids::new(1);
    for nth in 0..9000 {
        tree.add(format!("flat/{}", ids.uuid()), nth % 7, MINUTE * nth as u32);
    }
    for name in ODD_NAMES {
        tree.add_bytes(format!("odd/{name}/{name}"), name, DAY);
    }
    // `-` sorts before `/`, and `0` just after it.
    for path in [
        "job/chk-1/_metadata",
        "job/chk-1/x",
        "job/chk-10/_metadata",
        "job/shared/x",
        "job-2/x",
        "job0",
        "flat0",
    ] {
        tree.add_bytes(path, path, DAY);
    }
    tree.add("empty", 0, DAY);
    tree
}

fn odd_names(tree: &Tree) -> impl Iterator<Item = &str> {
    tree.objects.keys().filter_map(|path| path.strip_prefix("odd/")?.split('/').next())
}

fn conforms(storage: &Storage, base: &str, tree: &Tree) {
    lists_every_file_with_its_size_and_time(storage, base, tree);
    lists_by_prefix(storage, base, tree);
    skips_and_filters(storage, base, tree);
    reads(storage, base, tree);
    writes(storage, base);
}

fn lists_every_file_with_its_size_and_time(storage: &Storage, base: &str, tree: &Tree) {
    let listed = list(storage, &under(base)).unwrap();
    assert!(listed.paths(base).iter().eq(tree.objects.keys()));
    for ((size, modified, _), object) in listed.files.values().zip(tree.objects.values()) {
        assert_eq!((*size, *modified), (object.size, object.timestamp().as_millisecond()));
    }
}

fn lists_by_prefix(storage: &Storage, base: &str, tree: &Tree) {
    let paths = |prefixes: &[&str]| {
        let prefixes = prefixes.iter().map(|prefix| format!("{base}{prefix}").into()).collect();
        list(storage, &Listing { prefixes, ..Listing::default() }).unwrap().paths(base)
    };
    assert_eq!(paths(&["job/chk-1/"]), ["job/chk-1/_metadata", "job/chk-1/x"]);
    assert_eq!(
        paths(&["job/chk-"]),
        ["job/chk-1/_metadata", "job/chk-1/x", "job/chk-10/_metadata"]
    );
    assert_eq!(paths(&["job-2/", "job/shared/"]), ["job-2/x", "job/shared/x"]);
    assert_eq!(paths(&["absent/", "job/absent"]), [""; 0]);
    for name in odd_names(tree) {
        assert_eq!(paths(&[&format!("odd/{name}/")]), [format!("odd/{name}/{name}")]);
    }
}

fn skips_and_filters(storage: &Storage, base: &str, tree: &Tree) {
    let skipped = ["flat/", "job/chk-1/"];
    let skip = Skip::new(skipped.map(|folder| format!("{base}{folder}").into()).into());
    let listed = list(storage, &Listing { skip, ..under(base) }).unwrap();
    let others = tree.objects.keys().filter(|path| !skipped.iter().any(|it| path.starts_with(it)));
    assert!(listed.paths(base).iter().eq(others));

    let only = Some((|name| name == b"_metadata") as fn(&[u8]) -> bool);
    let listed = list(storage, &Listing { only, ..under(&format!("{base}job/")) }).unwrap();
    assert_eq!(listed.paths(base), ["job/chk-1/_metadata", "job/chk-10/_metadata"]);
    assert!(listed.folders.contains(format!("{base}job/shared/").as_bytes()));
}

fn reads(storage: &Storage, base: &str, tree: &Tree) {
    let read = |path: &str, part| storage.read_now(format!("{base}{path}").as_bytes(), part);
    let whole = Part::Whole { at_most: 100 };
    for name in odd_names(tree) {
        assert_eq!(read(&format!("odd/{name}/{name}"), whole).unwrap(), name.as_bytes());
    }
    assert_eq!(read("job0", Part::head(3)).unwrap(), b"job");
    assert_eq!(read("job0", Part::head(9)).unwrap(), b"job0");
    assert_eq!(read("job0", Part::Slice { start: 3, len: 1 }).unwrap(), b"0");
    assert_eq!(read("job0", Part::Slice { start: 4, len: 1 }).unwrap(), b"");
    assert_eq!(read("job0", Part::Whole { at_most: 4 }).unwrap(), b"job0");
    assert!(read("job0", Part::Whole { at_most: 3 }).unwrap_err().to_string().contains("limit"));
    for part in [whole, Part::head(1)] {
        assert_eq!(read("empty", part).unwrap(), b"");
        assert_eq!(read("job/chk-2/_metadata", part).unwrap_err().kind, ErrorKind::NotFound);
    }
}

fn writes(storage: &Storage, base: &str) {
    let path = format!("{base}job-2/a b+%");
    for content in ["first and longer", "second"] {
        storage.write(path.as_bytes(), content.into()).unwrap();
        let read = storage.read_now(path.as_bytes(), Part::Whole { at_most: 100 });
        assert_eq!(read.unwrap(), content.as_bytes());
    }
    let listed = list(storage, &under(&format!("{base}job-2/"))).unwrap();
    assert_eq!(listed.paths(base), ["job-2/a b+%", "job-2/x"]);
}
