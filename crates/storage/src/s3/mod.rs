//! S3 and compatible stores.
//!
//! object_store signs the requests, finds credentials and carries HTTP. Its own listing is not
//! used: that changes some keys, fails on others, and takes an error page for an empty listing.

mod client;
mod config;
mod failure;
mod reply;

use std::sync::{Arc, LazyLock};

use tokio::runtime::Runtime;

use crate::error::Error;
use crate::location::S3_SCHEME;
use crate::ranges::{self, Target};
use crate::router::Options;
use crate::store::{Listing, OnRead, Part, Sink, Store};

use client::Client;

/// Never dropped, since the last user of a store can be one of its own tasks.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().enable_all().build());

pub(crate) struct S3 {
    runtime: &'static Runtime,
    client: Arc<Client>,
}

impl S3 {
    pub(crate) fn new(options: &Options) -> Result<Self, Error> {
        let runtime = RUNTIME
            .as_ref()
            .map_err(|error| Error::other(format!("cannot start threads: {error}")))?;
        Ok(Self { runtime, client: Arc::new(Client::new(options)?) })
    }
}

impl Store for S3 {
    fn list(&self, listing: &Listing, sink: Arc<dyn Sink>) -> Result<(), Error> {
        let targets = listing.prefixes.iter().map(|path| {
            let (bucket, prefix) = split_bucket(path);
            Target { bucket: bucket.to_vec(), prefix: prefix.to_vec() }
        });
        self.runtime.block_on(ranges::list(self.client.clone(), targets.collect(), listing, sink))
    }

    fn read(&self, path: &[u8], part: Part, done: OnRead) {
        let (client, path) = (self.client.clone(), path.to_vec());
        self.runtime.spawn(async move {
            let (bucket, key) = split_bucket(&path);
            let bytes = client.get(bucket, key, part).await;
            rayon::spawn(|| done(bytes));
        });
    }
}

/// `s3://bucket/`, and the key.
fn split_bucket(path: &[u8]) -> (&[u8], &[u8]) {
    let slash = memchr::memchr_iter(b'/', path).find(|&slash| slash >= S3_SCHEME.len());
    path.split_at(slash.map_or(path.len(), |slash| slash + 1))
}
