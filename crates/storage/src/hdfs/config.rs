//! Hadoop's `core-site.xml` and `hdfs-site.xml`, with their includes and variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node, ParsingOptions};

use crate::error::Error;
use crate::options::Environment;

const FILES: [&str; 2] = ["core-site.xml", "hdfs-site.xml"];
/// Of files read, and of variables replaced in one value. It ends any loop.
const MAX_STEPS: usize = 64;
const MAX_VALUE_LEN: usize = 1 << 20;

#[derive(Default)]
pub(super) struct HadoopConfig(BTreeMap<String, String>);

/// The properties of the `core-site.xml` and `hdfs-site.xml` in `folder`.
pub fn hadoop_properties(
    folder: &Path,
    environment: &Environment,
) -> Result<Vec<(String, String)>, Error> {
    Ok(HadoopConfig::load_from(Some(folder), environment)?.into_properties().collect())
}

impl HadoopConfig {
    /// Empty if no folder is set.
    pub(super) fn load(environment: &Environment) -> Result<Self, Error> {
        let set_folder = environment.get("HADOOP_CONF_DIR").map(PathBuf::from);
        if let Some(folder) = set_folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::other(format!(
                "HADOOP_CONF_DIR ({}) is not a folder",
                folder.display()
            )));
        }
        let in_home =
            || environment.get("HADOOP_HOME").map(|home| Path::new(home).join("etc/hadoop"));
        Self::load_from(set_folder.or_else(in_home).as_deref(), environment)
    }

    fn load_from(folder: Option<&Path>, environment: &Environment) -> Result<Self, Error> {
        let mut raw = Self::default();
        for file in folder
            .into_iter()
            .flat_map(|it| FILES.map(|name| it.join(name)))
            .filter(|file| file.exists())
        {
            raw.read(&file, &mut 0)?;
        }
        raw.0.extend(environment.hadoop.clone());
        let expanded =
            raw.0.iter().map(|(name, value)| (name.clone(), raw.expand(value, environment)));
        Ok(Self(expanded.collect()))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Each property under `prefix`, by the rest of its name.
    pub(super) fn under<'a>(&'a self, prefix: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0
            .iter()
            .filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
    }

    /// The addresses of an HA nameservice; none for any other name.
    pub(super) fn namenodes(&self, nameservice: &str) -> Vec<&str> {
        let ids =
            self.get(&format!("dfs.ha.namenodes.{nameservice}")).unwrap_or_default().split(',');
        ids.filter_map(|id| self.get(&format!("dfs.namenode.rpc-address.{nameservice}.{id}")))
            .collect()
    }

    pub(super) fn into_properties(self) -> impl Iterator<Item = (String, String)> {
        self.0.into_iter()
    }

    fn read(&mut self, file: &Path, files_read: &mut usize) -> Result<(), Error> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::other(format!("cannot read {}: {cause}", file.display()))
        };
        *files_read += 1;
        if *files_read > MAX_STEPS {
            return Err(unreadable(&"it is included without end"));
        }
        let text = std::fs::read_to_string(file).map_err(|error| unreadable(&error))?;
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document =
            Document::parse_with_options(&text, options).map_err(|error| unreadable(&error))?;
        self.read_children(document.root_element(), file, files_read)
    }

    fn read_children(
        &mut self,
        parent: Node<'_, '_>,
        file: &Path,
        files_read: &mut usize,
    ) -> Result<(), Error> {
        for node in parent.children() {
            let child = |name: &str| node.children().find(|child| child.tag_name().name() == name);
            let field =
                |name| child(name).and_then(|it| it.text()).or(node.attribute(name)).map(str::trim);
            match (
                node.tag_name().name(),
                field("name").zip(field("value")),
                node.attribute("href"),
            ) {
                // Hadoop trims the items of a list.
                ("property", Some((name, value)), _) if name.starts_with("dfs.ha.namenodes.") => {
                    self.0.insert(name.into(), value.split_whitespace().collect());
                }
                ("property", Some((name, value)), _) => {
                    drop(self.0.insert(name.into(), value.into()))
                }
                ("include", _, Some(href)) => {
                    let included =
                        file.with_file_name("").join(href.strip_prefix("file:").unwrap_or(href));
                    match child("fallback") {
                        Some(fallback) if !included.exists() => {
                            self.read_children(fallback, file, files_read)?
                        }
                        _ => self.read(&included, files_read)?,
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Replaces `${property}`, `${env.NAME}` and `${env.NAME:-default}`, up to the first unknown.
    fn expand(&self, value: &str, environment: &Environment) -> String {
        let replace_one = |value: &String| {
            let (before, rest) = value.split_once("${").filter(|_| value.len() < MAX_VALUE_LEN)?;
            let (name, after) = rest.split_once('}')?;
            let found = match name.strip_prefix("env.").map(|it| it.split_once(":-").ok_or(it)) {
                Some(Ok((variable, default))) => environment.get(variable).unwrap_or(default),
                Some(Err(variable)) => environment.get(variable)?,
                None => self.get(name)?,
            };
            Some([before, found, after].concat())
        };
        std::iter::successors(Some(value.to_owned()), replace_one)
            .take(MAX_STEPS)
            .last()
            .unwrap_or_default()
    }
}
