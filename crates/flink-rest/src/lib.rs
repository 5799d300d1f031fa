//! Asks Flink's REST API for a cluster's jobs, and for the checkpoints that they rely on.
//!
//! [`jobs`] asks many clusters at once. A [`Login`] says where the credentials for one are kept, and
//! `connection.rs` sends them to that cluster alone.

mod cluster;
mod connection;
mod login;
mod replies;

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use url::Url;

use connection::{Clients, Connection};

pub use login::{Login, Secret};
pub use replies::{Counts, Job, Latest, Snapshot, Statistics};

const CLUSTERS_AT_ONCE: usize = 128;

/// No cluster could be asked. It never quotes a secret.
#[derive(Debug, thiserror::Error)]
#[error("cannot ask the cluster {cluster}: {cause}")]
pub struct Error {
    cluster: String,
    cause: String,
}

/// A cluster's jobs, or why it gave no answer.
pub type Answer = Result<Vec<Job>, Silence>;

/// Why a cluster's jobs are not known.
#[derive(Debug)]
pub struct Silence {
    /// In words.
    pub cause: String,
    /// False if the cluster showed that it exists, by refusing the request or by answering a part.
    pub may_be_gone: bool,
}

/// The one spelling of a cluster's address. One copied from the web UI will do.
pub fn address(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let url =
        Url::parse(&if text.contains("://") { text.into() } else { format!("http://{text}") }).ok();
    let mut url = url
        .filter(|url| {
            matches!(url.scheme(), "http" | "https") && !text.contains('@') && url.query().is_none()
        })
        .ok_or("--flink-rest must look like http://host:8081, with no user, password or query")?;
    url.set_fragment(None);
    Ok(url.as_str().trim_end_matches('/').into())
}

/// One answer for each of `clusters`. `logins` are by address, and `is_alive` says by its state whether
/// a job's checkpoints matter.
pub fn jobs(
    clusters: &[String],
    logins: &BTreeMap<String, Login>,
    is_alive: fn(&str) -> bool,
) -> Result<Vec<Answer>, Error> {
    let Some(first) = clusters.first() else { return Ok(Vec::new()) };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime =
        runtime.map_err(|error| Error { cluster: first.clone(), cause: error.to_string() })?;
    let anonymous = Clients::default();
    let connections = clusters.iter().map(|address| {
        Connection::new(address, logins.get(address), &anonymous)
            .map_err(|cause| Error { cluster: address.clone(), cause })
    });
    let connections = connections.collect::<Result<Vec<_>, _>>()?;
    Ok(runtime.block_on(
        stream::iter(&connections).map(|it| it.jobs(is_alive)).buffered(CLUSTERS_AT_ONCE).collect(),
    ))
}
