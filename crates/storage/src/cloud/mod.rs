//! Object stores: S3, Google Cloud Storage and Azure.
//!
//! One [`client`] sends the requests, retries them and checks the replies. A [`Service`] adds
//! what differs: URLs, credentials and the listing's format.
//!
//! object_store signs requests, finds credentials and carries HTTP. Its own listing is not used:
//! that changes some keys, fails on others, and takes an error page for an empty listing.

pub(crate) mod azure;
mod client;
mod delete;
mod failure;
pub(crate) mod gcs;
pub(crate) mod s3;
mod xml;

use std::fmt::Write;
use std::time::Duration;

use chkscan_core::{Asked, Bucket, Coverage, Time, Upload};
use object_store::RetryConfig;
use object_store::client::HttpRequest;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use url::Url;

use crate::error::Error;
use crate::remote::throttle::Failure;
use crate::remote::{Page, Query};
use crate::store::{Doomed, Fate, Removed};

pub(crate) use client::Client;
use failure::Advice;
use xml::Flaw;

/// All that a signature wants escaped.
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

/// One bucket of one kind of store.
pub(crate) trait Service: Send + Sync + Sized + 'static {
    const ADVICE: Advice;
    /// Whether it takes S3's `DeleteObjects`.
    const DELETES_IN_BULK: bool = false;
    /// What an upload needs beyond its length.
    const PUT_HEADERS: &[(&str, &str)] = &[];

    /// The URL to which `/` and a key are added. It holds no secret.
    fn bucket_url(&self) -> String;

    /// What follows the `?` in a listing's URL.
    fn list_parameters(query: &Query<'_>) -> String;

    fn read_page(body: &[u8], query: &Query<'_>) -> Result<Page, Flaw>;

    fn authorize(
        &self,
        request: &mut HttpRequest,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// See [`crate::remote::Backend::lists_ranges`].
    fn lists_ranges(client: &Client<Self>) -> impl Future<Output = Result<bool, Error>> + Send;

    /// See [`crate::Store::describe_bucket`].
    fn describe(
        _: &Client<Self>,
        _top: &[u8],
        _: &Coverage,
    ) -> impl Future<Output = Option<Bucket>> {
        async { None }
    }

    /// See [`crate::Store::uploads`].
    fn uploads(
        _: &Client<Self>,
        _top: &[u8],
        _: &Coverage,
    ) -> impl Future<Output = Asked<(Vec<Upload>, bool)>> {
        async { Ok(Default::default()) }
    }

    /// Copies `source`, a bucket's name and a key as they stand in a URL, to `key` in this bucket.
    /// It returns only once the copy is whole.
    fn copy(
        client: &Client<Self>,
        source: &str,
        size: u64,
        key: &[u8],
    ) -> impl Future<Output = Result<(), Error>>;

    /// See [`crate::Store::keeps_versions`].
    fn keeps_versions(
        _: &Client<Self>,
        _folder: &[u8],
    ) -> impl Future<Output = Asked<Option<Duration>>> {
        async { Ok(None) }
    }

    /// See [`crate::Store::settle_versions`].
    fn settle_version(
        _: &Client<Self>,
        _: &Doomed,
        _deleted: Time,
        _: Fate,
    ) -> impl Future<Output = Result<Removed, Error>> {
        async { Err(Error::other("this store keeps no versions")) }
    }

    /// Removes the directory or the marker that `key`, which ends in `/`, stands for.
    fn remove_folder(
        client: &Client<Self>,
        key: &[u8],
    ) -> impl Future<Output = Result<Removed, Error>> {
        client.delete_one(key)
    }

    /// The store has said where the bucket is. Returns whether later requests go there.
    fn move_to_region(&self, _region: &str) -> bool {
        false
    }
}

/// `fixed`, then what `query` asks for. Services differ in their names for a token and for a key
/// to start at.
fn parameters(fixed: &str, [token, after]: [&str; 2], query: &Query<'_>) -> String {
    let start = query.token.map_or((after, query.after), |value| (token, value.as_bytes()));
    let delimiter: &[u8] = if query.by_folder { b"/" } else { b"" };
    let more = [("prefix", query.prefix), ("delimiter", delimiter), start];
    let mut text = fixed.to_owned();
    for (name, value) in more.into_iter().filter(|(_, value)| !value.is_empty()) {
        let _ = write!(text, "&{name}={}", percent_encode(value, IN_QUERY));
    }
    text
}

/// The message leaves the value out, since it may hold a password.
fn endpoint_url(text: &str, advice: &Advice) -> Result<Url, Error> {
    let url = Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && !text.contains('@')
            && url.query().or(url.fragment()).is_none()
    });
    url.ok_or_else(|| {
        let setting = advice.endpoint;
        Error::usage(format!(
            "{setting} must look like https://host:port, with no user or password"
        ))
    })
}

fn url_below(endpoint: &Url, name: &str) -> String {
    format!("{}/{name}", endpoint.as_str().trim_end_matches('/'))
}

/// For object_store's requests for a token. The client's own retries come on top.
fn few_retries() -> RetryConfig {
    RetryConfig { max_retries: 1, ..RetryConfig::default() }
}

/// For fuzzing: whether the bytes are a reply that chkscan reads.
#[doc(hidden)]
pub fn is_a_reply(body: &[u8]) -> bool {
    let query = Query { prefix: b"", after: b"", token: None, by_folder: true };
    let is_sound = |page: Page| {
        (0..page.len()).all(|nth| page.class(page.object(nth).class).len() <= body.len())
            && page.check(&query).is_ok()
    };
    failure::ErrorReply::read(body);
    [s3::S3::read_page, azure::Azure::read_page]
        .iter()
        .any(|read| read(body, &query).is_ok_and(is_sound))
        || delete::errors_by_key(body).is_ok()
}
