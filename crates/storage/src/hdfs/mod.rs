//! HDFS, through hdfs-native.

pub(crate) mod config;
mod names;
mod remove;

use std::time::{Duration, Instant};

use bytes::Bytes;
use chkscan_location::path;
use futures_util::future::join_all;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use crate::error::{Error, ErrorKind};
use crate::options::Options;
use crate::remote::throttle::{Failure, Retry, Throttle};
use crate::remote::{Backend, Object, Page, Query};
use crate::store::{DRAFT_PREFIX, Doomed, Part, Removed, Results, class_of_mode};

use config::HadoopConfig;
pub(crate) use names::resolve;

const FIRST_CONTACT_TIMEOUT: Duration = Duration::from_secs(8);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
/// As many as Hadoop advises for one nameservice.
const MOST_NAMENODES: u32 = 5;
/// Reads are spread over the DataNodes, so more of them can be under way than NameNode calls.
const READS_PER_CALL: usize = 4;
const ACTIVE_ONLY: &str =
    "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider";

pub(crate) struct Hdfs {
    client: Client,
    /// For messages.
    name: String,
    namenode: Throttle,
    datanodes: Throttle,
}

/// `authority` is a nameservice or `host:port`.
pub(crate) async fn connect(authority: &str, options: &Options) -> Result<Hdfs, Error> {
    let config = HadoopConfig::load(&options.environment)?;
    let namenodes = config.namenodes(authority);
    let name = match &namenodes[..] {
        [] => authority.to_owned(),
        addresses => format!("{authority} ({})", addresses.join(", ")),
    };
    // One address can stand for several NameNodes, if DNS is to tell which.
    let by_dns = config.get(&format!("dfs.client.failover.resolve-needed.{authority}")).is_some();
    let other_namenodes =
        if by_dns { MOST_NAMENODES - 1 } else { namenodes.len().saturating_sub(1) as u32 };
    let own_settings = [
        // An observer can lag, and would hide the newest checkpoint.
        (format!("dfs.client.failover.proxy.provider.{authority}"), ACTIVE_ONLY.to_owned()),
        // One pass over the NameNodes. The waiting is the throttle's job.
        ("dfs.client.failover.max.attempts".into(), other_namenodes.to_string()),
        ("ipc.client.connect.timeout".into(), CONNECT_TIMEOUT.as_millis().to_string()),
        ("ipc.client.rpc-timeout.ms".into(), CALL_TIMEOUT.as_millis().to_string()),
    ];
    let client = ClientBuilder::new()
        .with_url(format!("hdfs://{authority}"))
        // A folder with no files: hdfs-native's own reading knows no includes or variables.
        .with_config_dir("/dev/null")
        .with_config(config.into_properties().chain(own_settings))
        .with_io_runtime(tokio::runtime::Handle::current())
        .build()
        .map_err(|error| Error::other(format!("cannot use the Hadoop configuration: {error}")))?;

    let hdfs = Hdfs {
        client,
        name,
        namenode: Throttle::new(options.namenode_concurrency, options.retry_for),
        datanodes: Throttle::new(READS_PER_CALL * options.namenode_concurrency, options.retry_for),
    };
    // A frozen NameNode takes a whole call's time before the next is asked.
    let patience = FIRST_CONTACT_TIMEOUT + CALL_TIMEOUT * other_namenodes;
    let contact = tokio::time::timeout(patience, hdfs.first_contact()).await;
    contact.unwrap_or_else(|_| Err(hdfs.unreachable("it does not answer")))?;
    Ok(hdfs)
}

impl Backend for Hdfs {
    const HAS_FOLDERS: bool = true;

    /// The NameNode can start a listing at any name, but hdfs-native has no call for that.
    async fn lists_ranges(&self) -> Result<bool, Error> {
        Ok(false)
    }

    /// A whole folder as one page, since hdfs-native cannot resume one after a failure.
    async fn page(&self, query: &Query<'_>) -> Result<Page, Error> {
        let folder = absolute(query.prefix.strip_suffix(b"/").unwrap_or(query.prefix))?;
        let attempt = || async {
            let (mut page, entries) =
                (Page::default(), self.client.list_status_iter(&folder, false));
            while let Some(entry) = entries.next().await {
                let entry = entry.map_err(|error| self.failure(error))?;
                let key = &entry.path.as_bytes()[1..];
                if entry.path == folder {
                    // The listing of a file is that file.
                    return Err(Failure::lasting(Error::not_found()));
                } else if entry.isdir {
                    let access = format!("{} {} {}", entry.permission, entry.owner, entry.group);
                    let stamp =
                        (entry.modification_time as i64, crc32fast::hash(access.as_bytes()));
                    page.stamps.insert([key, b"/"].concat(), stamp);
                    page.folders.push([key, b"/"].concat());
                } else {
                    // Erasure-coded files state no replication, or 1.
                    let replicas =
                        entry.replication.and_then(|it| it.try_into().ok()).unwrap_or(1).max(1);
                    let object = Object::new(entry.length as u64, entry.modification_time as i64);
                    let class = page.class_number(class_of_mode(entry.permission.into()));
                    page.push(key, Object { replicas, class, ..object });
                }
            }
            Ok(page)
        };
        self.namenode.run(attempt).await
    }

    /// A file that is still open reads as far as its last finished block.
    async fn get(&self, key: &[u8], part: Part) -> Result<Vec<u8>, Error> {
        let path = absolute(key)?;
        let attempt = || async {
            let open =
                || async { self.client.read(&path).await.map_err(|error| self.failure(error)) };
            let reader = self.namenode.run(open).await.map_err(Failure::lasting)?;
            let range = part.within(reader.file_length() as u64).map_err(Failure::lasting)?;
            let mut bytes = vec![0; (range.end - range.start) as usize];
            if !bytes.is_empty() {
                // If the file went just now, its blocks have too, and the next attempt says so.
                reader.read_range_buf(&mut bytes, range.start as usize).await.map_err(|error| {
                    Failure {
                        error: Error::other(format!(
                            "no DataNode gave its blocks: {}",
                            first_line(&error)
                        )),
                        retry: Retry::Briefly,
                    }
                })?;
            }
            Ok(bytes)
        };
        self.datanodes.run(attempt).await
    }

    async fn put(&self, key: &[u8], bytes: Bytes) -> Result<(), Error> {
        let (path, folder) = (absolute(key)?, absolute(path::split(key).0)?);
        let attempt = || async {
            let draft = format!("{folder}{DRAFT_PREFIX}{:x}", fastrand::u64(..));
            let write = async {
                let mut writer = self.client.create(&draft, WriteOptions::default()).await?;
                writer.write_bytes(bytes.clone()).await?;
                writer.close().await?;
                self.client.rename(&draft, &path, true).await
            };
            let Err(error) = write.await else { return Ok(()) };
            let _ = self.client.delete(&draft, false).await;
            Err(self.failure(error))
        };
        self.datanodes.run(attempt).await
    }

    async fn remove(&self, keys: &[&[u8]]) -> Results {
        join_all(keys.iter().map(|key| self.remove_one(key))).await
    }

    async fn transfer(&self, file: &Doomed, to: &[u8]) -> Result<Removed, Error> {
        self.rename(file, to).await
    }

    async fn make_folder(&self, key: &[u8], model: &[u8]) -> Result<(), Error> {
        self.create_like(key, model).await
    }

    async fn folder_time(&self, key: &[u8]) -> Option<i64> {
        let path = absolute(key.strip_suffix(b"/")?).ok()?;
        let attempt = || async {
            self.client.get_file_info(&path).await.map_err(|error| self.failure(error))
        };
        self.namenode.run(attempt).await.ok().map(|found| found.modification_time as i64)
    }

    fn concurrency(&self) -> usize {
        self.namenode.limit()
    }
}

impl Hdfs {
    /// A wrong address fails at once. After this, a NameNode that does not answer is failing
    /// over and worth waiting for.
    async fn first_contact(&self) -> Result<(), Error> {
        let began = Instant::now();
        loop {
            match self.client.get_file_info("/").await {
                Ok(_) => return Ok(()),
                Err(HdfsError::RPCError(class, _))
                    if class.ends_with("StandbyException")
                        && began.elapsed() < FIRST_CONTACT_TIMEOUT / 2 =>
                {
                    tokio::time::sleep(Duration::from_millis(250)).await;
                }
                Err(error) => return Err(self.failure(error).error),
            }
        }
    }

    fn unreachable(&self, cause: &str) -> Error {
        Error::other(format!(
            "cannot reach an active NameNode at {}: {cause}; check its RPC address, and HADOOP_CONF_DIR if that is a nameservice",
            self.name
        ))
    }

    fn failure(&self, error: HdfsError) -> Failure {
        let cause = first_line(&error);
        let exception = match &error {
            HdfsError::RPCError(class, _) | HdfsError::FatalRPCError(class, _) => {
                class.rsplit('.').next()
            }
            _ => None,
        };
        let (retry, error) = match (&error, exception) {
            (HdfsError::FileNotFound(_), _) => (Retry::Never, Error::not_found()),
            (HdfsError::PermissionDenied(why), _) if why.contains("is not a directory") => {
                (Retry::Never, Error::not_found())
            }
            (HdfsError::PermissionDenied(_), _) => {
                let advice = "run as a user who may do that (HADOOP_USER_NAME, or kinit)";
                (Retry::Never, Error::new(ErrorKind::Denied, format!("{cause}; {advice}")))
            }
            (
                HdfsError::SASLError(_) | HdfsError::GSSAPIError(..) | HdfsError::NoSASLMechanism,
                _,
            )
            | (_, Some("AccessControlException" | "SaslException" | "GSSException")) => {
                let advice =
                    "check that HADOOP_CONF_DIR is this cluster's, and for Kerberos run kinit";
                (
                    Retry::Never,
                    Error::other(format!("cannot log in to {}: {cause}; {advice}", self.name)),
                )
            }
            (_, Some("RetriableException" | "SafeModeException")) => {
                let advice = "lower --namenode-concurrency or raise --retry-for";
                (
                    Retry::Throttled,
                    Error::other(format!("the NameNode stayed busy: {cause}; {advice}")),
                )
            }
            (HdfsError::IOError(_) | HdfsError::InvalidRPCResponse(_), _)
            | (_, Some("StandbyException" | "ObserverRetryOnActiveException")) => {
                (Retry::Throttled, self.unreachable(&cause))
            }
            _ => (Retry::Briefly, Error::other(cause)),
        };
        Failure { error, retry }
    }
}

fn absolute(key: &[u8]) -> Result<String, Error> {
    let key = str::from_utf8(key).map_err(|_| Error::usage("an HDFS path must be UTF-8"))?;
    Ok(format!("/{key}"))
}

/// The rest is a Java stack trace.
fn first_line(error: &HdfsError) -> String {
    let text = match error {
        HdfsError::PermissionDenied(why) => why.replacen("Permission", "permission", 1),
        HdfsError::IOError(cause) => cause.to_string(),
        HdfsError::GSSAPIError(_, _, words) => words.clone(),
        other => other.to_string(),
    };
    text.lines().next().unwrap_or_default().trim_end_matches('.').to_owned()
}
