//! The settings that chkscan needs. In each list of keys, the first that is set wins.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::formats::{self, FILE_NAMES, Pairs};
use crate::wrappers::{self, Found};
use crate::{Error, duration};

/// Checkpoints, savepoints, changelogs and HA records.
const FOLDER_KEYS: [&[&str]; 4] = [
    &["execution.checkpointing.dir", "state.checkpoints.dir", "state.backend.fs.checkpointdir"],
    &[
        "execution.checkpointing.savepoint-dir",
        "state.savepoints.dir",
        "savepoints.state.backend.fs.dir",
    ],
    &["state.changelog.dstl.dfs.base-path", "dstl.dfs.base-path"],
    &[
        "high-availability.storagedir",
        "high-availability.zookeeper.storagedir",
        "recovery.zookeeper.storagedir",
    ],
];
const RESTORE_KEYS: [&str; 2] = ["execution.state-recovery.path", "execution.savepoint.path"];
pub(crate) const TIMEOUT_KEY: &str = "execution.checkpointing.timeout";
const FORST_KEY: &str = "state.backend.forst.primary-dir";
/// Flink hands the rest of such a key to Hadoop.
const HADOOP_PREFIX: &str = "flink.hadoop.";

/// Flink has older names for the keys of its folders.
pub(crate) fn is_same_setting(one: &str, other: &str) -> bool {
    let is_among = |key: &str, names: &[&str]| names.iter().any(|it| it.eq_ignore_ascii_case(key));
    let mut settings = FOLDER_KEYS.into_iter().chain([&RESTORE_KEYS[..]]);
    one.eq_ignore_ascii_case(other) || settings.any(|it| is_among(one, it) && is_among(other, it))
}
/// Those of the Hadoop and the Presto plugin, and then Hadoop's own.
const S3_PREFIXES: [&str; 5] = ["s3.", "s3a.", "fs.s3a.", "presto.s3.", "flink.hadoop.fs.s3a."];
/// In place of a file: standard input, and the variable of Flink's container image.
const STANDARD_INPUT: &str = "-";
const VARIABLE: &str = "FLINK_PROPERTIES";

/// The settings of one cluster or job. It has no `Debug`, since they hold secrets.
pub struct FlinkConf {
    origin: String,
    /// The folder of the file, if the settings are all of that file.
    folder: Option<PathBuf>,
    /// By their keys in lower case. Empty values are left out.
    values: HashMap<String, String>,
    hadoop: BTreeMap<String, String>,
    restore_paths: Pairs,
}

/// The folders in which Flink keeps state.
#[derive(Debug, Default)]
pub struct StateFolders {
    /// Absolute paths or URIs.
    pub all: Vec<String>,
    /// Whether the first is the folder for checkpoints.
    pub has_checkpoints: bool,
    /// Further places that may hold a checkpoint in use: the one to restore from, and folders
    /// under an older key that a newer one hides.
    pub possible: Vec<String>,
    /// Why the place that the job restores from cannot be told.
    pub unclear: Option<Error>,
    /// What the user may not expect.
    pub remarks: Vec<String>,
}

#[derive(Default)]
pub struct S3Settings {
    /// With a scheme.
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub path_style: bool,
    /// The access key and the secret key.
    pub keys: Option<(String, String)>,
    pub session_token: Option<String>,
}

impl FlinkConf {
    /// Reads a file, or those in a configuration folder. Where that has both kinds, which one counts
    /// depends on the Flink release, so both are returned. `-` is standard input, and
    /// `FLINK_PROPERTIES` is that variable.
    pub fn load(path: &Path) -> Result<Vec<Self>, Error> {
        let failed =
            |problem: &str| Error { origin: path.display().to_string(), problem: problem.into() };
        if path == Path::new(STANDARD_INPUT) {
            return Self::in_text(
                "standard input".into(),
                Path::new(""),
                formats::text_of(std::io::stdin()),
            );
        }
        if path == Path::new(VARIABLE) && !path.exists() {
            let text = std::env::var(VARIABLE)
                .map_err(|_| failed("that variable is not set, or is not text"))?;
            return Self::in_text(VARIABLE.into(), path, Ok(text));
        }
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            files = FILE_NAMES
                .iter()
                .map(|name| path.join(name))
                .filter(|file| file.exists())
                .collect();
        }
        if files.is_empty() {
            return Err(failed("it holds neither config.yaml nor flink-conf.yaml"));
        }
        let mut all = Vec::new();
        for file in files {
            all.extend(Self::in_text(
                file.display().to_string(),
                &file,
                formats::read_text(&file),
            )?);
        }
        Ok(all)
    }

    fn in_text(
        origin: String,
        file: &Path,
        text: Result<String, String>,
    ) -> Result<Vec<Self>, Error> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let all = text.and_then(|text| wrappers::find(&name, &text));
        let conf = |Found { part, pairs, restore_paths }| {
            let hadoop = pairs.iter().filter_map(|(key, value)| {
                Some((key.strip_prefix(HADOOP_PREFIX)?.into(), value.clone()))
            });
            let hadoop = hadoop.collect();
            let mut values: HashMap<_, _> =
                pairs.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
            values.retain(|_, value| !value.is_empty());
            let folder =
                file.parent().filter(|_| part.is_none() && file.is_file()).map(|it| it.join("."));
            let origin = part.map_or(origin.clone(), |part| format!("{origin} ({part})"));
            Self { origin, folder, values, hadoop, restore_paths }
        };
        Ok(all
            .map_err(|problem| Error { origin: origin.clone(), problem })?
            .into_iter()
            .map(conf)
            .collect())
    }

    /// The file, and the part of it that these settings are.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Where a `core-site.xml` would lie beside the file.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// What the keys under `flink.hadoop.` add to Hadoop's configuration.
    pub fn hadoop_properties(&self) -> &BTreeMap<String, String> {
        &self.hadoop
    }

    /// Takes the `fs.s3a.` properties of Hadoop's own files, where these settings have none.
    pub fn add_hadoop_defaults(&mut self, properties: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in properties
            .into_iter()
            .filter(|(name, value)| name.starts_with("fs.s3a.") && !value.is_empty())
        {
            self.values.entry(format!("{HADOOP_PREFIX}{}", name.to_lowercase())).or_insert(value);
        }
    }

    pub fn state_folders(&self) -> Result<StateFolders, Error> {
        let mut folders = StateFolders::default();
        for (kind, keys) in FOLDER_KEYS.iter().enumerate() {
            let mut set = keys.iter().filter_map(|&key| Some((key, self.get(key)?)));
            let Some((key, value)) = set.next() else { continue };
            // Flink before 1.20 does not know the newer key.
            for (older, other) in set.filter(|&(_, other)| other != value) {
                folders.possible.push(self.above_entropy(&self.absolute(older, other)?));
            }
            let uri = self.absolute(key, value)?;
            let folder = self.above_entropy(&uri);
            if folder != uri {
                folders.remarks.push(format!("{key} has an entropy key, so all that lies above it is scanned, other clusters' jobs included"));
            }
            folders.has_checkpoints |= kind == 0;
            folders.all.push(folder);
        }
        let is_folder = |it: &&str| {
            !["checkpoint-dir", "local-dir"].iter().any(|word| it.eq_ignore_ascii_case(word))
        };
        if let Some(folder) = self.get(FORST_KEY).filter(is_folder) {
            folders.all.push(self.above_entropy(&self.absolute(FORST_KEY, folder)?));
        }
        let in_keys = RESTORE_KEYS.iter().filter_map(|&key| Some((key, self.get(key)?)));
        for (key, value) in
            in_keys.chain(self.restore_paths.iter().map(|(field, path)| (&**field, &**path)))
        {
            match self.absolute(key, value) {
                Ok(path) => folders.possible.push(path.trim_end_matches("_metadata").into()),
                Err(error) => folders.unclear = Some(error),
            }
        }
        Ok(folders)
    }

    fn absolute(&self, key: &str, value: &str) -> Result<String, Error> {
        if value.contains("${") || value.contains("{{") {
            Err(self.error(format!("{key} holds a placeholder; give the file as Flink gets it")))
        } else if value.starts_with('/') {
            Ok(format!(
                "{}{value}",
                self.get("fs.default-scheme").unwrap_or_default().trim_end_matches('/')
            ))
        } else if let Some((path, default)) =
            value.strip_prefix("hdfs:///").zip(self.get("flink.hadoop.fs.defaultfs"))
        {
            Ok(format!("{}/{path}", default.trim_end_matches('/')))
        } else if value.contains(":/") {
            Ok(value.into())
        } else {
            Err(self.error(format!("{key} is neither a URI nor an absolute path")))
        }
    }

    /// Flink puts something random in place of the key for each file, and nothing for `_metadata`.
    fn above_entropy(&self, folder: &str) -> String {
        let key = self.get("s3.entropy.key").filter(|_| folder.to_lowercase().starts_with("s3"));
        let path_start = folder.match_indices('/').nth(2).map_or(folder.len(), |(slash, _)| slash);
        let before =
            key.and_then(|key| folder[path_start..].find(key)).map(|at| &folder[..path_start + at]);
        before.and_then(|before| before.rsplit_once('/')).map_or(folder, |(above, _)| above).into()
    }

    /// `None` if it is not set.
    pub fn checkpoint_timeout(&self) -> Result<Option<Duration>, Error> {
        let invalid = || self.error(format!("{TIMEOUT_KEY} is not a duration such as 10 min"));
        self.get(TIMEOUT_KEY).map(|text| duration::parse(text).ok_or_else(invalid)).transpose()
    }

    pub fn s3(&self, bucket: &str) -> Result<S3Settings, Error> {
        let of_bucket =
            S3_PREFIXES.map(|prefix| format!("{prefix}bucket.{}.", bucket.to_lowercase()));
        let get = |names: &[&str]| {
            let prefixes = of_bucket.iter().map(String::as_str).chain(S3_PREFIXES);
            let mut keys =
                prefixes.flat_map(|prefix| names.iter().map(move |name| format!("{prefix}{name}")));
            keys.find_map(|key| self.get(&key))
        };
        let is =
            |value: Option<&str>, word| value.is_some_and(|value| value.eq_ignore_ascii_case(word));
        let scheme = if is(get(&["connection.ssl.enabled", "ssl.enabled"]), "false") {
            "http"
        } else {
            "https"
        };
        let with_scheme = |text: &str| {
            if text.contains("://") { text.into() } else { format!("{scheme}://{text}") }
        };
        let keys = match (get(&["access-key", "access.key"]), get(&["secret-key", "secret.key"])) {
            (Some(id), Some(secret)) => Some((id, secret)),
            (None, None) => None,
            _ => {
                return Err(
                    self.error("s3.access-key and s3.secret-key must be set together".into())
                );
            }
        };
        // A copy from the web UI hides the secret, and a template leaves it to the environment.
        let is_real = |(_, secret): &(&str, &str)| *secret != "******" && !secret.starts_with("${");
        Ok(S3Settings {
            endpoint: get(&["endpoint"]).map(with_scheme),
            region: get(&["region", "endpoint.region"]).map(Into::into),
            path_style: is(get(&["path.style.access", "path-style-access"]), "true"),
            session_token: get(&["session.token", "session-token"]).map(Into::into),
            keys: keys.filter(is_real).map(|(id, secret)| (id.into(), secret.into())),
        })
    }

    pub fn azure_key(&self, account: &str) -> Option<&str> {
        let prefix = format!("fs.azure.account.key.{account}.");
        let matching = self.values.iter().filter(|(key, _)| key.starts_with(&prefix));
        matching.min().map(|(_, secret)| secret.as_str())
    }

    pub fn hadoop_conf_dir(&self) -> Option<&str> {
        self.get("env.hadoop.conf.dir").or(self.get("fs.hdfs.hadoopconf"))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub(crate) fn error(&self, problem: String) -> Error {
        Error { origin: self.origin.clone(), problem }
    }
}
