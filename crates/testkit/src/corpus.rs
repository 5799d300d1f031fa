//! The fixtures that real Flink wrote; see `tests/fixtures/README.md`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::{Object, Tree};

pub struct Scenario {
    pub name: String,
    pub tree: Tree,
    pub expected: Value,
}

pub struct Layout {
    pub folder: PathBuf,
    pub bytes: Vec<u8>,
    pub expected: Value,
}

impl Scenario {
    /// What `--complete` must list once the tree is idle. A file that bears the name of a missing
    /// one is where Flink's wrong path should have pointed.
    pub fn garbage(&self) -> BTreeSet<String> {
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        let missing: Vec<_> =
            strings(&self.expected["missing"]).iter().map(|path| name(path)).collect();
        let mut garbage = strings(&self.expected["unreferenced"]);
        garbage.retain(|path| !missing.contains(&name(path)));
        garbage
    }
}

pub fn strings(array: &Value) -> BTreeSet<String> {
    let items = array.as_array().expect("an array");
    items.iter().map(|item| item.as_str().expect("a string").to_owned()).collect()
}

pub fn scenarios() -> impl Iterator<Item = Scenario> {
    let names = entries("corpus")
        .into_iter()
        .filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(".tar.gz")?.to_owned()));
    names.map(|name| scenario(&name))
}

pub fn scenario(name: &str) -> Scenario {
    let folder = fixtures().join("corpus");
    let archive = File::open(folder.join(format!("{name}.tar.gz"))).expect("a scenario's archive");
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    let mut tree = Tree::default();
    for entry in archive.entries().unwrap() {
        let mut entry = entry.unwrap();
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let path = entry.path().unwrap().strip_prefix(name).unwrap().to_str().unwrap().to_owned();
        let modified = SystemTime::UNIX_EPOCH + exact_time(&mut entry);
        let mut content = Vec::new();
        entry.read_to_end(&mut content).unwrap();
        let size = content.len() as u64;
        tree.objects.insert(path, Object { size, modified, content: Some(content.into()) });
    }
    Scenario {
        name: name.into(),
        tree,
        expected: json(&folder.join(format!("{name}.expected.json"))),
    }
}

pub fn fixture(path: &str) -> Vec<u8> {
    fs::read(fixtures().join(path)).unwrap()
}

pub fn layouts() -> impl Iterator<Item = Layout> {
    entries("layouts").into_iter().filter(|path| path.is_dir()).map(|folder| Layout {
        bytes: fs::read(folder.join("_metadata")).unwrap(),
        expected: json(&folder.join("expected.json")),
        folder,
    })
}

/// A whole scenario spans seconds, so the order of its files lies in the fractions.
fn exact_time(entry: &mut tar::Entry<'_, impl Read>) -> Duration {
    let whole = Duration::from_secs(entry.header().mtime().unwrap());
    let mut extensions = entry.pax_extensions().unwrap().into_iter().flatten().flatten();
    let exact = extensions.find(|extension| extension.key() == Ok("mtime"));
    exact.map_or(whole, |time| Duration::from_secs_f64(time.value().unwrap().parse().unwrap()))
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures").canonicalize().unwrap()
}

fn entries(folder: &str) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(fixtures().join(folder)).unwrap();
    let entries: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!entries.is_empty(), "no fixtures in {folder}");
    entries
}

fn json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}
