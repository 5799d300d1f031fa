//! Signed requests, with keys byte for byte.

use std::fmt::Write;

use http::header::{CONTENT_LENGTH, RANGE};
use http::{Request, StatusCode};
use http_body_util::BodyExt;
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpRequestBody, HttpResponse};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::config::Config;
use super::{failure, reply};
use crate::error::Error;
use crate::location::S3_SCHEME;
use crate::ranges::{Page, Pager, Query};
use crate::router::Options;
use crate::store::Part;
use crate::throttle::{Failure, Retry, Throttle};

const DEFAULT_CONCURRENCY: usize = 256;
/// A page of 1,000 of the longest keys, all escaped, takes 4 MiB.
const MAX_PAGE_BYTES: u64 = 32 << 20;
const MAX_ERROR_BYTES: u64 = 1 << 20;

/// All that a signature wants escaped.
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

pub(super) struct Client {
    config: Config,
    http: HttpClient,
    credentials: AwsCredentialProvider,
    throttle: Throttle,
}

impl Client {
    pub(super) fn new(options: &Options) -> Result<Self, Error> {
        let config = Config::new(&options.environment)?;
        let cap = options.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
        Ok(Self {
            credentials: config.credentials()?,
            http: config.http_client()?,
            throttle: Throttle::new(cap, options.retry_for),
            config,
        })
    }

    pub(super) async fn get(
        &self,
        bucket: &[u8],
        key: &[u8],
        part: Part,
    ) -> Result<Vec<u8>, Error> {
        // URL handling would resolve these segments, and fetch another object.
        if key.split(|&byte| byte == b'/').any(|segment| segment == b"." || segment == b"..") {
            return Err(Error::other("a key with a `.` or `..` segment cannot be fetched"));
        }
        let url = format!("{}/{}", self.bucket_url(bucket), percent_encode(key, IN_PATH));
        self.throttle
            .run(|| async {
                let response = self.send(&url, part).await?;
                match (response.status(), part) {
                    (StatusCode::OK, Part::Whole { at_most }) => {
                        self.whole_body(response, at_most).await
                    }
                    (StatusCode::OK | StatusCode::PARTIAL_CONTENT, Part::Head(len)) => {
                        self.body_up_to(response, len).await
                    }
                    (StatusCode::RANGE_NOT_SATISFIABLE, Part::Head(_)) => Ok(Vec::new()),
                    _ => Err(self.refusal(response).await),
                }
            })
            .await
    }

    fn bucket_url(&self, bucket: &[u8]) -> String {
        let name = String::from_utf8_lossy(&bucket[S3_SCHEME.len()..]);
        self.config.bucket_url(name.trim_end_matches('/'))
    }

    fn list_url(&self, query: &Query<'_>) -> String {
        let mut url = self.bucket_url(query.bucket);
        url.push_str("?list-type=2&encoding-type=url");
        let mut add = |name: &str, value: &[u8]| {
            if !value.is_empty() {
                let _ = write!(url, "&{name}={}", percent_encode(value, IN_QUERY));
            }
        };
        add("prefix", query.prefix);
        add("delimiter", if query.by_folder { b"/" } else { b"" });
        match query.token {
            Some(token) => add("continuation-token", token.as_bytes()),
            None => add("start-after", query.after),
        }
        url
    }

    async fn send(&self, url: &str, part: Part) -> Result<HttpResponse, Failure> {
        let mut request = Request::get(url);
        if let Part::Head(len) = part {
            request = request.header(RANGE, format!("bytes=0-{}", len.saturating_sub(1)));
        }
        let mut request =
            request.body(HttpRequestBody::empty()).map_err(|_| failure::unsendable())?;
        let credential = self.credentials.get_credential().await;
        let credential = credential.map_err(|error| failure::no_credentials(&error))?;
        AwsAuthorizer::new(&credential, "s3", &self.config.region)
            .try_authorize(&mut request, None)
            .map_err(|_| failure::unsendable())?;
        self.http.execute(request).await.map_err(|error| failure::transport(&error, &self.config))
    }

    async fn whole_body(&self, response: HttpResponse, at_most: u64) -> Result<Vec<u8>, Failure> {
        let too_large = || Failure { error: Error::too_large(at_most), retry: Retry::Never };
        if announced_len(&response) > at_most {
            return Err(too_large());
        }
        let bytes = self.body_up_to(response, at_most.saturating_add(1)).await?;
        if bytes.len() as u64 > at_most { Err(too_large()) } else { Ok(bytes) }
    }

    /// A body that ends before its announced length is a failure.
    async fn body_up_to(&self, response: HttpResponse, len: u64) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::with_capacity(announced_len(&response).min(len) as usize);
        let mut body = response.into_body();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| failure::transport(&error, &self.config))?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            if bytes.len() as u64 > len {
                bytes.truncate(len as usize);
                break;
            }
        }
        Ok(bytes)
    }

    async fn refusal(&self, response: HttpResponse) -> Failure {
        let status = response.status();
        let region = response.headers().get("x-amz-bucket-region").cloned();
        let body = self.body_up_to(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let mut reply = reply::error(&body);
        reply.region = region.and_then(|name| name.to_str().ok().map(Into::into)).or(reply.region);
        failure::refusal(status, &reply, &self.config)
    }
}

impl Pager for Client {
    async fn page(&self, query: &Query<'_>) -> Result<Page, Error> {
        let url = self.list_url(query);
        self.throttle
            .run(|| async {
                let response = self.send(&url, Part::Whole { at_most: MAX_PAGE_BYTES }).await?;
                if response.status() != StatusCode::OK {
                    return Err(self.refusal(response).await);
                }
                let body = self.whole_body(response, MAX_PAGE_BYTES).await?;
                let page = reply::page(&body).and_then(|page| page.check(query).map(|()| page));
                page.map_err(|flaw| match reply::error(&body) {
                    error if error.code.is_empty() => failure::malformed(flaw, &self.config),
                    error => failure::refusal(StatusCode::OK, &error, &self.config),
                })
            })
            .await
    }

    fn concurrency(&self) -> usize {
        self.throttle.limit()
    }
}

fn announced_len(response: &HttpResponse) -> u64 {
    let header = response.headers().get(CONTENT_LENGTH);
    header.and_then(|value| value.to_str().ok()?.parse().ok()).unwrap_or(0)
}
