//! How to reach storage. Nothing here has `Debug`, since it holds secrets.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use crate::error::Error;

#[derive(Clone)]
pub struct Options {
    /// The most requests to a bucket at once, and the number of threads that list local folders.
    /// `None` means 256 requests, and a thread for each core.
    pub concurrency: Option<usize>,
    /// The most calls to a NameNode at once.
    pub namenode_concurrency: usize,
    /// How long to retry a throttled request. Other failures get a quarter of that.
    pub retry_for: Duration,
    pub environment: Environment,
    pub access: AccessOf,
}

/// Gives the settings for a bucket, which is named by its outermost folder.
pub type AccessOf = Arc<dyn Fn(&[u8]) -> Result<Access, Error> + Send + Sync>;

/// Everything comes from the variables of this process.
impl Default for Options {
    fn default() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self {
            concurrency: None,
            namenode_concurrency: 16,
            retry_for: Duration::from_secs(120),
            environment: variables.collect(),
            access: Arc::new(|_| Ok(Access::default())),
        }
    }
}

/// Settings for one bucket. What is unset comes from the environment.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Access {
    pub endpoint: Option<String>,
    pub anonymous: bool,
    pub azure_key: Option<String>,
    // The rest is for S3 alone.
    pub keys: Option<Keys>,
    pub region: Option<String>,
    pub profile: Option<String>,
    /// Whether an endpoint of one's own takes the bucket in the path, as it does if unset.
    pub path_style: Option<bool>,
    pub requester_pays: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Keys {
    pub id: String,
    pub secret: String,
    pub session_token: Option<String>,
}

impl Access {
    /// These settings, with `other` filling the gaps.
    pub fn or(self, other: &Self) -> Self {
        // Keys, a profile and anonymity are three answers to one question.
        let has_identity = self.keys.is_some() || self.profile.is_some() || self.anonymous;
        let Self { keys, profile, anonymous, .. } =
            if has_identity { &self } else { other }.clone();
        Self {
            keys,
            profile,
            anonymous,
            azure_key: self.azure_key.or_else(|| other.azure_key.clone()),
            path_style: self.path_style.or(other.path_style.filter(|_| self.endpoint.is_none())),
            endpoint: self.endpoint.or_else(|| other.endpoint.clone()),
            region: self.region.or_else(|| other.region.clone()),
            requester_pays: self.requester_pays || other.requester_pays,
        }
    }
}

/// What a process is told from outside.
#[derive(Clone, Default)]
pub struct Environment {
    /// Less those that hold only white space.
    variables: HashMap<String, String>,
    /// Properties that replace those of Hadoop's files.
    pub hadoop: BTreeMap<String, String>,
}

impl Environment {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// Sets a variable unless it has a value.
    pub fn set_default(&mut self, name: &str, value: &str) {
        self.variables.entry(name.into()).or_insert_with(|| value.into());
    }

    /// The first of `names` that is set.
    pub(crate) fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    /// In the words that object_store takes for "yes".
    pub(crate) fn is_on(&self, name: &str) -> bool {
        self.get(name)
            .is_some_and(|value| ["1", "true", "on", "yes", "y"].contains(&&*value.to_lowercase()))
    }

    /// The variables whose names start with `prefix`, by their names in lower case.
    pub(crate) fn starting_with(&self, prefix: &str) -> impl Iterator<Item = (String, &str)> {
        let matching = self.variables.iter().filter(move |(name, _)| name.starts_with(prefix));
        matching.map(|(name, value)| (name.to_lowercase(), value.as_str()))
    }
}

impl<N: Into<String>, V: AsRef<str>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let trimmed = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.as_ref().trim().to_owned()));
        Self {
            variables: trimmed.filter(|(_, value)| !value.is_empty()).collect(),
            hadoop: BTreeMap::new(),
        }
    }
}
