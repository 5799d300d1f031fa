//! Requests with keys byte for byte, and replies that are checked.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use chkscan_core::{Asked, Bucket, Coverage, Time, Upload};
use chkscan_location::path;
use http::header::{CONTENT_LENGTH, DATE, RANGE};
use http::request::Builder;
use http::{HeaderMap, HeaderValue, Request, StatusCode};
use http_body_util::BodyExt;
use jiff::fmt::rfc2822::DateTimeParser;
use object_store::client::{HttpClient, HttpConnector, HttpResponse, ReqwestConnector};
use object_store::{Certificate, ClientOptions};
use percent_encoding::percent_encode;
use tokio::sync::OnceCell;

use super::delete::unless_absent;
use super::failure::{Context, ErrorReply};
use super::xml::Flaw;
use super::{IN_PATH, Service};
use crate::error::Error;
use crate::options::Options;
use crate::remote::throttle::{Failure, Retry, Throttle};
use crate::remote::{Backend, Page, Query};
use crate::store::{Doomed, Fate, Part, Removed, Results, now};

const DEFAULT_CONCURRENCY: usize = 256;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For silence, not for the whole reply.
const SHORTEST_READ_TIMEOUT: Duration = Duration::from_secs(3);
const USER_AGENT: &str = concat!("chkscan/", env!("CARGO_PKG_VERSION"));
/// A page of the longest keys, all escaped, takes 4 MiB on S3 and 20 MiB on Azure.
const MAX_PAGE_BYTES: u64 = 32 << 20;
const MAX_ERROR_BYTES: u64 = 1 << 20;

pub(crate) struct Client<S> {
    pub(super) service: S,
    http: HttpClient,
    pub(super) throttle: Throttle,
    lists_ranges: OnceCell<bool>,
    pub(super) lists: AtomicU64,
    reads: AtomicU64,
    /// In milliseconds; the least value until a reply has had a date.
    clock_lead: AtomicI64,
}

impl<S: Service> Client<S> {
    /// `certificates` are trusted along with the system's.
    pub(super) fn new(
        service: S,
        certificates: Vec<Certificate>,
        options: &Options,
    ) -> Result<Self, Error> {
        // Loading the system's certificates takes longer than a small scan.
        let plain = service.bucket_url().starts_with("http:");
        let settings = ClientOptions::new()
            .with_allow_http(plain)
            .with_no_system_certificates(plain)
            .with_user_agent(HeaderValue::from_static(USER_AGENT))
            .with_timeout_disabled()
            .with_connect_timeout(CONNECT_TIMEOUT)
            // Masses of delete markers can make a page take two minutes.
            .with_read_timeout(
                options.retry_for.saturating_add(options.retry_for / 4).max(SHORTEST_READ_TIMEOUT),
            );
        let settings =
            certificates.into_iter().fold(settings, ClientOptions::with_root_certificate);
        let http = ReqwestConnector::default().connect(&settings);
        let http = http.map_err(|error| Error::other(format!("cannot set up HTTP: {error}")))?;
        let cap = options.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
        let throttle = Throttle::new(cap, options.retry_for);
        Ok(Self {
            service,
            http,
            throttle,
            lists_ranges: OnceCell::new(),
            lists: 0.into(),
            reads: 0.into(),
            clock_lead: i64::MIN.into(),
        })
    }

    /// Asks for a listing, and retries one that `read` finds a flaw in.
    pub(super) async fn list<T>(
        &self,
        key: &[u8],
        parameters: &str,
        read: impl Fn(&[u8]) -> Result<T, Flaw>,
    ) -> Result<T, Error> {
        let attempt = || async {
            self.lists.fetch_add(1, Relaxed);
            let url = if key.is_empty() { self.service.bucket_url() } else { self.url_of(key)? };
            let url = format!("{url}?{parameters}");
            let response = self.send(Request::get(url), Bytes::new()).await?;
            if response.status() != StatusCode::OK {
                return Err(self.refusal(response).await);
            }
            let body = self.whole_body(response, MAX_PAGE_BYTES).await?;
            read(&body).map_err(|flaw| self.flawed(&body, flaw))
        };
        self.throttle.run(attempt).await
    }

    /// For a 200 that is not the document that was asked for.
    pub(super) fn flawed(&self, body: &[u8], flaw: Flaw) -> Failure {
        match ErrorReply::read(body) {
            error if error.code.is_empty() => self.context().malformed(flaw),
            error => self.context().refusal(StatusCode::OK, &error),
        }
    }

    pub(super) fn context(&self) -> Context {
        Context { url: self.service.bucket_url(), advice: S::ADVICE }
    }

    pub(super) fn url_of(&self, key: &[u8]) -> Result<String, Failure> {
        // URL handling would resolve these segments, and reach another object.
        if key.split(|&byte| byte == b'/').any(|segment| segment == b"." || segment == b"..") {
            let cause = "a key with a `.` or `..` segment cannot be fetched or deleted";
            return Err(Failure::lasting(Error::other(cause)));
        }
        Ok(format!("{}/{}", self.service.bucket_url(), percent_encode(key, IN_PATH)))
    }

    pub(super) async fn send(
        &self,
        request: Builder,
        body: Bytes,
    ) -> Result<HttpResponse, Failure> {
        let mut request = request.body(body.into()).map_err(|_| S::ADVICE.unsendable())?;
        self.service.authorize(&mut request).await?;
        let response = self.http.execute(request).await;
        let response = response.map_err(|error| self.context().transport(&error))?;
        // The date is cut to seconds and takes time to arrive, so the greatest lead is the truest.
        let date = response.headers().get(DATE);
        if let Some(date) = date.and_then(|it| DateTimeParser::new().parse_timestamp(it).ok()) {
            self.clock_lead.fetch_max(date.as_millisecond() - now(), Relaxed);
        }
        Ok(response)
    }

    /// Sends what `request` makes until that succeeds or fails for good. Returns the reply's
    /// headers and body. S3 reports the failure of a slow request in the body of a 200.
    pub(super) async fn call(
        &self,
        request: impl Fn() -> Result<Builder, Failure>,
        body: Bytes,
    ) -> Result<(HeaderMap, Vec<u8>), Error> {
        let attempt = || async {
            let response = self.send(request()?, body.clone()).await?;
            if !response.status().is_success() {
                return Err(self.refusal(response).await);
            }
            let headers = response.headers().clone();
            let reply = self.body_up_to(response, MAX_PAGE_BYTES).await?;
            match ErrorReply::read(&reply) {
                error if error.code.is_empty() => Ok((headers, reply)),
                error => Err(self.context().refusal(StatusCode::OK, &error)),
            }
        };
        self.throttle.run(attempt).await
    }

    /// A PUT with no body.
    pub(super) fn bare_put(&self, key: &[u8], query: &str) -> Result<Builder, Failure> {
        Ok(Request::put(self.url_of(key)? + query).header(CONTENT_LENGTH, 0))
    }

    pub(super) async fn whole_body(
        &self,
        response: HttpResponse,
        at_most: u64,
    ) -> Result<Vec<u8>, Failure> {
        let too_large = || Failure::lasting(Error::too_large(at_most));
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
            let frame = frame.map_err(|error| self.context().transport(&error))?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            if bytes.len() as u64 > len {
                bytes.truncate(len as usize);
                break;
            }
        }
        Ok(bytes)
    }

    pub(super) async fn refusal(&self, response: HttpResponse) -> Failure {
        let status = response.status();
        let region = response.headers().get("x-amz-bucket-region").cloned();
        // The reply to a HEAD has no body, so Azure repeats the code in a header.
        let code = response.headers().get("x-ms-error-code").cloned();
        let body = self.body_up_to(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let mut reply = ErrorReply::read(&body);
        if let Some(code) = code.as_ref().and_then(|it| it.to_str().ok()) {
            reply.code = code.into();
        }
        let mut failure = self.context().refusal(status, &reply);

        let region =
            region.as_ref().and_then(|name| name.to_str().ok()).or(reply.region.as_deref());
        if matches!(status.as_u16(), 301 | 400)
            && region.is_some_and(|it| self.service.move_to_region(it))
        {
            failure.retry = Retry::Briefly;
        }
        failure
    }
}

impl<S: Service> Backend for Client<S> {
    async fn lists_ranges(&self) -> Result<bool, Error> {
        self.lists_ranges.get_or_try_init(|| S::lists_ranges(self)).await.copied()
    }

    async fn page(&self, query: &Query<'_>) -> Result<Page, Error> {
        let read = |body: &[u8]| {
            S::read_page(body, query).and_then(|page| page.check(query).map(|()| page))
        };
        self.list(b"", &S::list_parameters(query), read).await
    }

    async fn get(&self, key: &[u8], part: Part) -> Result<Vec<u8>, Error> {
        let attempt = || async {
            self.reads.fetch_add(1, Relaxed);
            let mut request = Request::get(self.url_of(key)?);
            if let Part::Slice { start, len } = part {
                let last = start.saturating_add(len.saturating_sub(1));
                request = request.header(RANGE, format!("bytes={start}-{last}"));
            }
            let response = self.send(request, Bytes::new()).await?;
            match (response.status().as_u16(), part) {
                (200, Part::Whole { at_most }) => self.whole_body(response, at_most).await,
                (206, Part::Slice { len, .. }) | (200, Part::Slice { start: 0, len }) => {
                    self.body_up_to(response, len).await
                }
                // The object ends before the slice.
                (416, Part::Slice { .. }) => Ok(Vec::new()),
                _ => Err(self.refusal(response).await),
            }
        };
        self.throttle.run(attempt).await
    }

    async fn put(&self, key: &[u8], bytes: Bytes) -> Result<(), Error> {
        // Otherwise a browser would only offer to save it.
        let is_page = key.to_ascii_lowercase().ends_with(b".html");
        let request = || {
            let request = Request::put(self.url_of(key)?).header(CONTENT_LENGTH, bytes.len());
            let headers = S::PUT_HEADERS
                .iter()
                .chain(is_page.then_some(&("content-type", "text/html; charset=utf-8")));
            Ok(headers.fold(request, |it, (name, value)| it.header(*name, *value)))
        };
        self.call(request, bytes.clone()).await.map(drop)
    }

    async fn describe(&self, top: &[u8], coverage: &Coverage) -> Option<Bucket> {
        S::describe(self, top, coverage).await
    }

    async fn uploads(&self, top: &[u8], coverage: &Coverage) -> Asked<(Vec<Upload>, bool)> {
        S::uploads(self, top, coverage).await
    }

    async fn abort_upload(&self, key: &[u8], id: &str) -> Result<Removed, Error> {
        let query = format!("?uploadId={}", percent_encode(id.as_bytes(), super::IN_QUERY));
        let request = || Ok(Request::delete(self.url_of(key)? + &query));
        super::delete::unless_absent(self.call(request, Bytes::new()).await.map(drop))
    }

    async fn remove(&self, keys: &[&[u8]]) -> Results {
        self.delete(keys).await
    }

    async fn transfer(&self, file: &Doomed, to: &[u8]) -> Result<Removed, Error> {
        let key = &file.path[path::top(&file.path).len()..];
        self.url_of(key).map_err(|failure| failure.error)?;
        let (bucket, key) = (path::authority(&file.path), percent_encode(key, IN_PATH));
        let source = format!("{}/{key}", bucket.split('@').next().unwrap_or_default());
        unless_absent(S::copy(self, &source, file.size, to).await)
    }

    async fn keeps_versions(&self, folder: &[u8]) -> Asked<Option<Duration>> {
        S::keeps_versions(self, folder).await
    }

    async fn settle_version(
        &self,
        file: &Doomed,
        deleted: Time,
        fate: Fate,
    ) -> Result<Removed, Error> {
        S::settle_version(self, file, deleted, fate).await
    }

    fn clock_lead(&self) -> Option<i64> {
        Some(self.clock_lead.load(Relaxed))
            .filter(|&lead| lead != i64::MIN)
            .map(crate::real_clock_lead)
    }

    fn requests(&self) -> Option<(u64, u64)> {
        Some((self.lists.load(Relaxed), self.reads.load(Relaxed)))
    }

    fn concurrency(&self) -> usize {
        self.throttle.limit()
    }
}

fn announced_len(response: &HttpResponse) -> u64 {
    let header = response.headers().get(CONTENT_LENGTH);
    header.and_then(|value| value.to_str().ok()?.parse().ok()).unwrap_or(0)
}
