use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use rayon::prelude::*;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone, Debug)]
pub struct Object {
    pub size: u64,
    pub modified: SystemTime,
    /// `None` for zeros, which take no memory and no disk.
    pub content: Option<Bytes>,
}

impl Object {
    pub fn bytes(&self) -> Bytes {
        self.content.clone().unwrap_or_else(|| vec![0; self.size as usize].into())
    }

    pub fn timestamp(&self) -> jiff::Timestamp {
        self.modified.try_into().expect("a time within jiff's range")
    }
}

/// Files by their relative path. A path that ends in `/` is an empty folder on disk, and a folder
/// marker in a bucket.
#[derive(Clone, Debug)]
pub struct Tree {
    pub objects: BTreeMap<String, Object>,
    /// Ages count back from here. It is a whole second, so that no store rounds it.
    now: SystemTime,
}

impl Default for Tree {
    fn default() -> Self {
        let seconds = jiff::Timestamp::now().as_second().unsigned_abs();
        Self {
            objects: BTreeMap::new(),
            now: SystemTime::UNIX_EPOCH + Duration::from_secs(seconds),
        }
    }
}

impl Tree {
    /// Adds a file of zeros, and returns its path.
    pub fn add(&mut self, path: impl Into<String>, size: u64, age: Duration) -> String {
        let path = path.into();
        self.objects.insert(path.clone(), Object { size, modified: self.now - age, content: None });
        path
    }

    pub fn add_bytes(&mut self, path: impl Into<String>, content: impl Into<Bytes>, age: Duration) {
        let content = content.into();
        let (size, modified) = (content.len() as u64, self.now - age);
        self.objects.insert(path.into(), Object { size, modified, content: Some(content) });
    }

    /// Gives the files of zeros this size, for stores that would have to hold them.
    pub fn shrink_to(&mut self, size: u64) {
        self.objects.values_mut().filter(|it| it.content.is_none()).for_each(|it| it.size = size);
    }

    pub fn remove_under(&mut self, prefix: &str) {
        self.objects.retain(|path, _| !path.starts_with(prefix));
    }

    /// Moves all times together, so that the newest file is `age` old.
    pub fn set_newest_age(&mut self, age: Duration) {
        let Some(newest) = self.objects.values().map(|object| object.modified).max() else {
            return;
        };
        for object in self.objects.values_mut() {
            object.modified =
                self.now - age - newest.duration_since(object.modified).unwrap_or_default();
        }
    }

    pub fn write_to(&self, root: &Path) -> io::Result<()> {
        let folders =
            self.objects.keys().map(|path| path.rsplit_once('/').map_or("", |split| split.0));
        for folder in folders.collect::<BTreeSet<_>>() {
            fs::create_dir_all(root.join(folder))?;
        }
        let files = self.objects.par_iter().filter(|(path, _)| !path.ends_with('/'));
        files.try_for_each(|(path, object)| {
            let mut file = File::create(root.join(path))?;
            match &object.content {
                Some(content) => file.write_all(content)?,
                None => file.set_len(object.size)?,
            }
            file.set_modified(object.modified)
        })
    }
}
