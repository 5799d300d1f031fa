//! S3 and compatible stores.

mod copy;
mod credentials;
mod reply;
mod settings;
mod versions;

use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use chkscan_core::{Asked, Bucket, Coverage, Time, Upload};
use chkscan_location::path;
use http::HeaderValue;
use object_store::Certificate;
use object_store::aws::AwsAuthorizer;
use object_store::client::HttpRequest;
use url::{Host, Url};

use super::{Advice, Client, Flaw, Service, endpoint_url, parameters, url_below};
use crate::error::Error;
use crate::options::{Access, Environment, Options};
use crate::remote::throttle::Failure;
use crate::remote::{Page, Query};
use crate::store::{Doomed, Fate, Removed};

pub(super) use copy::element;
use credentials::{Credentials, Identity};

pub(crate) struct S3 {
    bucket: String,
    /// The bucket's URL, unless it is on AWS itself.
    own_url: Option<String>,
    /// It starts as a guess, which the store's first refusal corrects.
    region: RwLock<String>,
    /// `None` for anonymous access.
    credentials: Option<Credentials>,
    requester_pays: bool,
}

pub(crate) async fn connect(
    bucket: &str,
    access: Access,
    options: &Options,
) -> Result<Client<S3>, Error> {
    let Identity { credentials, endpoint, region } =
        Identity::find(&access, &options.environment).await?;
    let endpoint = endpoint.map(|text| endpoint_url(&text, &S3::ADVICE)).transpose()?;
    let implied = zone(bucket).filter(|_| endpoint.is_none()).and_then(region_of_zone);
    let region = implied.unwrap_or(region);
    if !is_region_name(&region) {
        return Err(Error::usage(
            "the S3 region is not a name such as eu-west-1; check AWS_REGION",
        ));
    }
    // aws-config tells what is wrong with a profile only the first time that it is asked.
    if let Some(credentials) = &credentials {
        credentials.current().await.map_err(|error| S3::ADVICE.no_credentials(&error).error)?;
    }
    let service = S3 {
        bucket: bucket.into(),
        own_url: endpoint.map(|url| own_url(&url, bucket, access.path_style.unwrap_or(true))),
        region: RwLock::new(region),
        credentials,
        requester_pays: access.requester_pays,
    };
    Client::new(service, ca_bundle(&options.environment)?, options)
}

impl S3 {
    fn region(&self) -> String {
        self.region.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Service for S3 {
    const ADVICE: Advice = Advice {
        service: "S3",
        endpoint: "the endpoint (AWS_ENDPOINT_URL, --endpoint or a configuration file)",
        credentials: "the keys in Flink's configuration, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and \
            AWS_SESSION_TOKEN, or that the profile in ~/.aws has credentials (`aws sso login` renews \
            them); or use --anonymous",
        permissions: "s3:ListBucket and s3:GetObject (s3:PutObject to write, s3:DeleteObject to delete), and for some buckets --requester-pays",
    };

    const DELETES_IN_BULK: bool = true;

    fn bucket_url(&self) -> String {
        self.own_url.clone().unwrap_or_else(|| aws_url(&self.bucket, &self.region()))
    }

    fn list_parameters(query: &Query<'_>) -> String {
        parameters("list-type=2&encoding-type=url", ["continuation-token", "start-after"], query)
    }

    fn read_page(body: &[u8], _: &Query<'_>) -> Result<Page, Flaw> {
        reply::page(body)
    }

    async fn authorize(&self, request: &mut HttpRequest) -> Result<(), Failure> {
        if self.requester_pays {
            request
                .headers_mut()
                .insert("x-amz-request-payer", HeaderValue::from_static("requester"));
        }
        let Some(credentials) = &self.credentials else { return Ok(()) };
        let credential =
            credentials.current().await.map_err(|error| Self::ADVICE.no_credentials(&error))?;
        // Directory buckets take ordinary signatures too, which saves keeping a session.
        let service = if zone(&self.bucket).is_some() { "s3express" } else { "s3" };
        let signed =
            AwsAuthorizer::new(&credential, service, &self.region()).try_authorize(request, None);
        signed.map_err(|_| Self::ADVICE.unsendable())
    }

    async fn lists_ranges(client: &Client<Self>) -> Result<bool, Error> {
        Ok(zone(&client.service.bucket).is_none())
    }

    async fn describe(client: &Client<Self>, top: &[u8], coverage: &Coverage) -> Option<Bucket> {
        Some(settings::Questions { client, top, coverage }.describe().await)
    }

    async fn uploads(
        client: &Client<Self>,
        top: &[u8],
        coverage: &Coverage,
    ) -> Asked<(Vec<Upload>, bool)> {
        settings::Questions { client, top, coverage }.uploads().await
    }

    async fn copy(client: &Client<Self>, source: &str, size: u64, key: &[u8]) -> Result<(), Error> {
        copy::copy(client, source, size, key).await
    }

    async fn keeps_versions(client: &Client<Self>, folder: &[u8]) -> Asked<Option<Duration>> {
        let (top, coverage) = (path::top(folder), &Coverage::new(vec![folder.into()], Vec::new()));
        settings::Questions { client, top, coverage }.keeps_versions_for().await
    }

    async fn settle_version(
        client: &Client<Self>,
        file: &Doomed,
        deleted: Time,
        fate: Fate,
    ) -> Result<Removed, Error> {
        versions::settle(client, file, deleted, fate).await
    }

    fn move_to_region(&self, region: &str) -> bool {
        if is_region_name(region) {
            *self.region.write().unwrap_or_else(PoisonError::into_inner) = region.into();
        }
        is_region_name(region)
    }
}

/// It becomes part of a host name.
fn is_region_name(name: &str) -> bool {
    !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// The availability zone of a directory bucket: `use1-az4` in `name--use1-az4--x-s3`.
fn zone(bucket: &str) -> Option<&str> {
    Some(bucket.strip_suffix("--x-s3")?.rsplit_once("--")?.1)
}

/// A zone's host exists only in its own region, so no refusal could tell which that is.
fn region_of_zone(zone: &str) -> Option<String> {
    let (area, rest) = zone.split('-').next()?.split_at_checked(2)?;
    let (letters, number) = rest.split_at(rest.find(|c: char| c.is_ascii_digit())?);
    let word = |letter| {
        ["north", "south", "east", "west", "central"].into_iter().find(|it| it.starts_with(letter))
    };
    let direction: String = letters.chars().map(word).collect::<Option<_>>()?;
    Some(format!("{area}-{direction}-{number}"))
}

/// Other names are no host name, or none that a wildcard certificate covers.
fn fits_in_host(bucket: &str) -> bool {
    bucket.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn aws_url(bucket: &str, region: &str) -> String {
    let domain =
        format!("{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" });
    match zone(bucket) {
        Some(zone) => format!("https://{bucket}.s3express-{zone}.{domain}"),
        None if fits_in_host(bucket) => format!("https://{bucket}.s3.{domain}"),
        None => format!("https://s3.{domain}/{bucket}"),
    }
}

fn own_url(endpoint: &Url, bucket: &str, path_style: bool) -> String {
    match endpoint.host() {
        Some(Host::Domain(host)) if !path_style && host.contains('.') && fits_in_host(bucket) => {
            endpoint.as_str().trim_end_matches('/').replacen("://", &format!("://{bucket}."), 1)
        }
        _ => url_below(endpoint, bucket),
    }
}

fn ca_bundle(environment: &Environment) -> Result<Vec<Certificate>, Error> {
    let Some(path) = environment.get("AWS_CA_BUNDLE") else { return Ok(Vec::new()) };
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::other(format!("cannot use AWS_CA_BUNDLE ({path}): {cause}"))
    };
    let pem = std::fs::read(path).map_err(|error| unusable(&error))?;
    Certificate::from_pem_bundle(&pem).map_err(|error| unusable(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aws_urls_follow_the_region_and_the_bucket_name() {
        assert_eq!(aws_url("a-b", "eu-west-1"), "https://a-b.s3.eu-west-1.amazonaws.com");
        assert_eq!(aws_url("a.b", "cn-north-1"), "https://s3.cn-north-1.amazonaws.com.cn/a.b");
    }

    #[test]
    fn a_directory_bucket_is_found_from_its_name() {
        let bucket = "a--apne1-az4--x-s3";
        let region = zone(bucket).and_then(region_of_zone).unwrap();
        assert_eq!(
            aws_url(bucket, &region),
            format!("https://{bucket}.s3express-apne1-az4.ap-northeast-1.amazonaws.com")
        );
        assert_eq!(region_of_zone("usw2-lax1-az1").unwrap(), "us-west-2");
        assert_eq!(region_of_zone("usgw1-az2"), None);
    }

    #[test]
    fn the_bucket_goes_into_the_host_only_where_that_can_work() {
        let url = |endpoint, path_style| own_url(&Url::parse(endpoint).unwrap(), "b", path_style);
        assert_eq!(url("https://store.example:9000/", false), "https://b.store.example:9000");
        assert_eq!(url("https://store.example", true), "https://store.example/b");
        assert_eq!(url("http://127.0.0.1:9000", false), "http://127.0.0.1:9000/b");
        assert_eq!(url("http://minio:9000", false), "http://minio:9000/b");
    }
}
