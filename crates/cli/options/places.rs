//! Where storage is and how to reach it, from its `[[root]]` table, the options and
//! Flink's own files. They count in this order, and what they leave open comes from the environment.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chkscan_core::{Move, Policy, Scheme, path};
use chkscan_engine::text::shown;
use chkscan_flink_conf::{FlinkConf, S3Settings};
use chkscan_render::list::Route;
use chkscan_storage::{
    Access, Error, ErrorKind, Keys, Location, Options, Storage, azure_account, hadoop_properties,
    locate,
};

use crate::args::StorageArgs;
use crate::config::RootTable;
use crate::exit::{Failure, say};

const HADOOP_CONF_DIR: &str = "HADOOP_CONF_DIR";

pub(crate) struct Places {
    pub(crate) flink: Arc<[FlinkConf]>,
    pub(crate) mounts: Vec<Move>,
    options: Options,
}

impl Places {
    pub(crate) fn new(args: &StorageArgs, tables: &[RootTable]) -> Result<Self, Failure> {
        let mut flink = Vec::new();
        for path in &args.flink_conf {
            let found = FlinkConf::load(path)?;
            if path.is_dir() && found.iter().any(|it| it.origin() != found[0].origin()) {
                say(format_args!(
                    "warning: {} has both flink-conf.yaml and config.yaml, so both are read",
                    path.display()
                ));
            }
            flink.extend(found);
        }
        let mut options = Options {
            concurrency: args.concurrency.map(usize::from),
            namenode_concurrency: args.namenode_concurrency.into(),
            retry_for: args.retry_for,
            ..Options::default()
        };
        if let Some(folder) = hadoop_conf_dir(&flink)? {
            options.environment.set_default(HADOOP_CONF_DIR, folder);
        }
        for conf in &mut flink {
            // Flink's own folder is on the class path before Hadoop's.
            let hadoops = options.environment.get(HADOOP_CONF_DIR).map(Path::new);
            for folder in
                [conf.folder().map(Path::to_owned), hadoops.map(Path::to_owned)].iter().flatten()
            {
                conf.add_hadoop_defaults(hadoop_properties(folder, &options.environment)?);
            }
        }
        options.environment.hadoop = common_hadoop_properties(&flink)?;
        let mut places = Self { flink: flink.into(), mounts: Vec::new(), options };
        places.mounts = args.mounts.iter().map(|it| places.mount(it)).collect::<Result<_, _>>()?;

        let (mut by_table, mut by_flink) = (Claims::default(), Claims::default());
        for table in tables {
            for folder in places.folders([&table.path])? {
                by_table.add(&folder, table.access.clone())?;
            }
        }
        for conf in places.flink.iter() {
            for folder in places.folders(conf.state_folders()?.all)? {
                by_flink.add(&folder, flink_access(conf, &folder)?)?;
            }
        }
        let (args, flink) = (args.clone(), places.flink.clone());
        places.options.access = Arc::new(move |top| {
            let table = by_table.0.get(top).cloned().unwrap_or_default();
            let flink = match by_flink.0.get(top) {
                Some(claimed) => claimed.clone(),
                None if table.endpoint.is_none() => common_flink_access(&flink, top)?,
                None => Access::default(),
            };
            Ok(table.or(&flag_access(&args, top)).or(&flink))
        });
        Ok(places)
    }

    /// Either side can hold a `=` too, so the split is where both are full paths.
    fn mount(&self, given: &str) -> Result<Move, Failure> {
        let usage = || {
            Failure::Usage("--mount must look like RECORDED=HERE, such as /flink=/mnt/flink, with a full path or URI on the left".into())
        };
        let is_full = |text: &str| text.starts_with('/') || text.contains(":/");
        let splits =
            given.match_indices('=').map(|(at, _)| (given[..at].trim(), given[at + 1..].trim()));
        let (recorded, here) =
            splits.clone().find(|it| is_full(it.1)).or(splits.clone().next()).ok_or_else(usage)?;
        let recorded = match Location::parse(recorded.as_bytes()) {
            _ if !is_full(recorded) || here.is_empty() => return Err(usage()),
            // Links on this machine say nothing of Flink's.
            Ok(Location::Local(path)) => path.into_os_string().into_encoded_bytes(),
            Ok(Location::Remote(uri)) => uri,
            Err(_) => recorded.into(),
        };
        let listed = self.folders([here])?.pop().ok_or_else(usage)?;
        Ok(Move { recorded: path::into_folder(recorded), listed })
    }

    /// The same as [`Self::folders`], for places as Flink sees them.
    pub(crate) fn folders_of_flink(
        &self,
        places: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<Vec<Vec<u8>>, Failure> {
        let policy = Policy { mounts: self.mounts.clone(), ..Policy::default() };
        Ok(self.folders(places)?.iter().map(|folder| policy.mounted(folder)).collect())
    }

    /// The grace that Flink's configuration calls for, and the file that calls for it. With concurrent
    /// checkpoints a needed file can go unnamed for two timeouts, and a little more.
    pub(crate) fn least_grace(&self) -> Result<(Duration, Option<&str>), Failure> {
        let mut least = Default::default();
        for conf in self.flink.iter() {
            let needed = conf.checkpoint_timeout()?.unwrap_or_default().saturating_mul(3);
            least = (needed, Some(conf.origin())).max(least);
        }
        Ok(least)
    }

    pub(crate) fn find(&self, given: impl AsRef<OsStr>) -> Result<Vec<Location>, Failure> {
        Ok(locate(given.as_ref().as_bytes(), &self.options.environment)?)
    }

    /// One file to write, for this option: as it was found, and in its one spelling.
    pub(crate) fn file(&self, given: &OsStr, option: &str) -> Result<(Location, Vec<u8>), Failure> {
        let is_folder = |it: &Location| matches!(it, Location::Local(path) if path.is_dir());
        if let [location] = &self.find(given)?[..]
            && !is_folder(location)
            && !given.as_bytes().ends_with(b"/")
            && let path = location.path()?
            && path::top(&path) != path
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

    pub(crate) fn storage(&self) -> Arc<Storage> {
        Arc::new(Storage::new(self.options.clone()))
    }

    /// What another tool must be told to reach this bucket.
    pub(crate) fn route(&self, top: &[u8]) -> Result<Route, Failure> {
        let Access { endpoint, profile, .. } = (self.options.access)(top)?;
        let names = match Scheme::of(top) {
            Some(Scheme::S3) => &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"][..],
            _ => &["GOOGLE_BASE_URL"],
        };
        let variable = || names.iter().find_map(|name| self.options.environment.get(name));
        let endpoint = endpoint.or_else(|| variable().map(Into::into));
        Ok(Route { endpoint: endpoint.filter(|url| !url.contains('@')), profile })
    }
}

/// A cluster uses its settings for every bucket, so they count if all clusters agree.
fn common_flink_access(flink: &[FlinkConf], top: &[u8]) -> Result<Access, Error> {
    let mut all: Vec<_> =
        flink.iter().map(|conf| flink_access(conf, top)).collect::<Result<_, _>>()?;
    all.dedup();
    Ok(all.pop().filter(|_| all.is_empty()).unwrap_or_default())
}

fn flag_access(args: &StorageArgs, top: &[u8]) -> Access {
    let StorageArgs { endpoint, region, profile, anonymous, requester_pays, .. } = args.clone();
    match Scheme::of(top) {
        Some(Scheme::S3) => {
            Access { endpoint, region, profile, requester_pays, anonymous, ..Access::default() }
        }
        _ => Access { anonymous, ..Access::default() },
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

/// One client reaches HDFS for all clusters, so they must agree on where it is and how to log in. Each cluster's default
/// file system only completes that cluster's own folders, unless all have the same.
fn common_hadoop_properties(flink: &[FlinkConf]) -> Result<BTreeMap<String, String>, Failure> {
    let says_where = |name: &str| {
        ["dfs.namenode.rpc-address", "dfs.ha.namenodes", "fs.viewfs.", "hadoop.security."]
            .iter()
            .any(|it| name.starts_with(it))
    };
    let mut all = BTreeMap::new();
    for conf in flink {
        for (name, value) in
            conf.hadoop_properties().iter().filter(|(name, _)| !name.starts_with("fs.s3a."))
        {
            if name == "fs.defaultFS"
                && flink.iter().any(|it| it.hadoop_properties().get(name) != Some(value))
            {
                continue;
            }
            if all.insert(name.clone(), value.clone()).is_some_and(|other| other != *value)
                && says_where(name)
            {
                return Err(Failure::Usage(format!(
                    "flink.hadoop.{name} has another value in {} than in an earlier file; put the settings of all clusters into one Hadoop configuration",
                    conf.origin()
                )));
            }
        }
    }
    Ok(all)
}

fn flink_access(conf: &FlinkConf, path: &[u8]) -> Result<Access, Error> {
    Ok(match (Scheme::of(path), path::authority(path)) {
        (Some(Scheme::S3), bucket) => {
            let S3Settings { endpoint, region, path_style, keys, session_token } =
                conf.s3(&bucket).map_err(|it| Error::new(ErrorKind::Usage, it.to_string()))?;
            let (path_style, keys) = (
                endpoint.as_ref().map(|_| path_style),
                keys.map(|(id, secret)| Keys { id, secret, session_token }),
            );
            Access { endpoint, region, path_style, keys, ..Access::default() }
        }
        (Some(Scheme::Azure), authority) => {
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
        let earlier = self.0.entry(path::top(path).to_vec()).or_insert_with(|| access.clone());
        let endpoint = |access: &Access| {
            access.endpoint.as_ref().map(|url| url.trim_end_matches('/').to_lowercase())
        };
        if endpoint(earlier) != endpoint(&access) {
            return Err(Failure::Usage(format!(
                "{} is given two endpoints, and a list could not tell their files apart; give it one, or scan them one at a time",
                shown(path::top(path))
            )));
        }
        *earlier = earlier.clone().or(&access);
        Ok(())
    }
}
