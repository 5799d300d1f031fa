//! Where storage is and how to reach it, from its `[[root]]` table, the options and
//! Flink's own files. They count in this order, and what they leave open comes from the environment.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use chkscan_flink_conf::{FlinkConf, S3Settings};
use chkscan_report::list::Route;
use chkscan_report::text::shown;
use chkscan_storage::{
    Access, Environment, Keys, Location, Scheme, Storage, azure_account, top_of,
};

use crate::args::StorageArgs;
use crate::config::RootTable;
use crate::exit::{Failure, say};

const HADOOP_CONF_DIR: &str = "HADOOP_CONF_DIR";

pub(crate) struct Reach<'a> {
    args: &'a StorageArgs,
    tables: &'a [RootTable],
    pub(crate) flink: Vec<FlinkConf>,
    environment: Environment,
}

impl<'a> Reach<'a> {
    pub(crate) fn new(args: &'a StorageArgs, tables: &'a [RootTable]) -> Result<Self, Failure> {
        let mut flink = Vec::new();
        for path in &args.flink_conf {
            let found = FlinkConf::load(path)?;
            if found.len() > 1 {
                say(format_args!(
                    "warning: {} has both flink-conf.yaml and config.yaml, so both are read",
                    path.display()
                ));
            }
            flink.extend(found);
        }
        let of_flink =
            hadoop_conf_dir(&flink)?.map(|folder| (HADOOP_CONF_DIR.to_owned(), folder.to_owned()));
        let own = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let environment = of_flink.into_iter().chain(own).collect();
        Ok(Self { args, tables, flink, environment })
    }

    pub(crate) fn find(&self, given: impl AsRef<OsStr>) -> Result<Vec<Location>, Failure> {
        Ok(Location::find(given.as_ref().as_bytes(), &self.environment)?)
    }

    /// One file to write, for this option: as it was found, and in its one spelling.
    pub(crate) fn file(&self, given: &OsStr, option: &str) -> Result<(Location, Vec<u8>), Failure> {
        let is_folder = |it: &Location| matches!(it, Location::Local(path) if path.is_dir());
        if let [location] = &self.find(given)?[..]
            && !is_folder(location)
            && !given.as_bytes().ends_with(b"/")
            && let path = location.path()?
            && top_of(&path) != path
        {
            return Ok((location.clone(), path));
        }
        Err(Failure::Usage(format!("{} is a folder; give {option} a file", given.display())))
    }

    /// The folders that `places` stand for, whether or not they exist.
    pub(crate) fn folders(
        &self,
        places: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let mut folders = Vec::new();
        for place in places {
            for location in self.find(place)? {
                folders.push(location.folder()?);
            }
        }
        Ok(folders)
    }

    /// Storage that is set up for `paths`.
    pub(crate) fn storage(&self, paths: &[Vec<u8>]) -> Result<Arc<Storage>, Failure> {
        Ok(Arc::new(Storage::new(chkscan_storage::Options {
            concurrency: self.args.concurrency.map(usize::from),
            namenode_concurrency: self.args.namenode_concurrency.into(),
            retry_for: self.args.retry_for,
            environment: self.environment.clone(),
            access: self.access(paths)?,
        })))
    }

    /// What another tool must be told to reach this bucket.
    pub(crate) fn route(&self, top: &[u8]) -> Result<Route, Failure> {
        let Access { endpoint, profile, .. } =
            self.access(&[top.into()])?.into_values().next().unwrap_or_default();
        let names = if top.starts_with(b"s3:") {
            &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"][..]
        } else {
            &["GOOGLE_BASE_URL"]
        };
        let endpoint = endpoint
            .or_else(|| names.iter().find_map(|name| self.environment.get(name)).map(Into::into));
        Ok(Route { endpoint: endpoint.filter(|url| !url.contains('@')), profile })
    }

    fn access(&self, paths: &[Vec<u8>]) -> Result<HashMap<Vec<u8>, Access>, Failure> {
        let mut by_table = Claims::default();
        for table in self.tables {
            for folder in self.folders([&table.path])? {
                by_table.add(&folder, table.access.clone())?;
            }
        }
        let mut by_flink = Claims::default();
        for conf in &self.flink {
            for folder in self.folders(conf.state_folders()?.all)? {
                by_flink.add(&folder, flink_access(conf, &folder)?)?;
            }
        }

        let mut access = HashMap::new();
        for top in paths.iter().map(|path| top_of(path)) {
            let table = by_table.0.get(top).cloned().unwrap_or_default();
            let flink = match by_flink.0.get(top) {
                Some(claimed) => claimed.clone(),
                None if table.endpoint.is_none() => self.common_flink_access(top)?,
                None => Access::default(),
            };
            access.insert(top.to_vec(), table.or(&self.flag_access(top)).or(&flink));
        }
        Ok(access)
    }

    /// A cluster uses its settings for every bucket, so they count if all clusters agree.
    fn common_flink_access(&self, top: &[u8]) -> Result<Access, Failure> {
        let mut all: Vec<_> =
            self.flink.iter().map(|conf| flink_access(conf, top)).collect::<Result<_, _>>()?;
        all.dedup();
        Ok(all.pop().filter(|_| all.is_empty()).unwrap_or_default())
    }

    fn flag_access(&self, top: &[u8]) -> Access {
        let StorageArgs { endpoint, region, profile, anonymous, requester_pays, .. } = self.args;
        let for_all = Access { anonymous: *anonymous, ..Access::default() };
        if Scheme::and_authority(top).0 != Scheme::S3 {
            return for_all;
        }
        let (endpoint, region, profile) = (endpoint.clone(), region.clone(), profile.clone());
        Access { endpoint, region, profile, requester_pays: *requester_pays, ..for_all }
    }
}

/// The Hadoop configuration that Flink's names. With two, `hdfs:///` could mean the wrong cluster.
fn hadoop_conf_dir(flink: &[FlinkConf]) -> Result<Option<&str>, Failure> {
    let mut named = flink.iter().filter_map(FlinkConf::hadoop_conf_dir);
    let Some(first) = named.next() else { return Ok(None) };
    // The variable may stand in for a folder that exists only on the cluster's machines.
    let variable = std::env::var(HADOOP_CONF_DIR)
        .ok()
        .filter(|it| !it.is_empty() && Path::new(first).exists());
    let real = |folder: &str| Path::new(folder).canonicalize().unwrap_or(folder.into());
    match named.map(String::from).chain(variable).find(|other| real(other) != real(first)) {
        Some(other) => Err(Failure::Usage(format!(
            "Flink's files and {HADOOP_CONF_DIR} name two Hadoop configurations, {first} and {other}; \
             use one that knows all the clusters, and give their folders as roots"
        ))),
        None => Ok(Some(first)),
    }
}

fn flink_access(conf: &FlinkConf, path: &[u8]) -> Result<Access, Failure> {
    Ok(match Scheme::and_authority(path) {
        (Scheme::S3, bucket) => {
            let S3Settings { endpoint, region, path_style, keys } = conf.s3(&bucket)?;
            let (path_style, keys) = (
                endpoint.as_ref().map(|_| path_style),
                keys.map(|(id, secret)| Keys { id, secret }),
            );
            Access { endpoint, region, path_style, keys, ..Access::default() }
        }
        (Scheme::Azure, authority) => {
            let azure_key = conf.azure_key(azure_account(&authority)).map(Into::into);
            Access { azure_key, ..Access::default() }
        }
        _ => Access::default(),
    })
}

/// Settings by the top of their bucket.
#[derive(Default)]
struct Claims(HashMap<Vec<u8>, Access>);

impl Claims {
    fn add(&mut self, path: &[u8], access: Access) -> Result<(), Failure> {
        let earlier = self.0.entry(top_of(path).to_vec()).or_insert_with(|| access.clone());
        let endpoint = |access: &Access| {
            access.endpoint.as_ref().map(|url| url.trim_end_matches('/').to_lowercase())
        };
        if endpoint(earlier) != endpoint(&access) {
            return Err(Failure::Usage(format!(
                "{} is given two endpoints, and a list could not tell their files apart; give it one, or scan them one at a time",
                shown(top_of(path))
            )));
        }
        *earlier = earlier.clone().or(&access);
        Ok(())
    }
}
