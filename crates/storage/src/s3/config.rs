//! Endpoint, region, credentials and certificates, from the standard `AWS_*` variables.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AwsCredential, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use object_store::{Certificate, ClientOptions, RetryConfig, StaticCredentialProvider};
use url::Url;

use crate::error::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For silence, not for the whole reply. Masses of delete markers make a page this slow.
const READ_TIMEOUT: Duration = Duration::from_secs(150);

/// The variables through which a platform hands out a role.
const ROLE_VARIABLES: [&str; 7] = [
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
    "AWS_ENDPOINT_URL_STS",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
];
pub(super) const HOW_TO_GIVE_KEYS: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY \
     (from a profile: eval \"$(aws configure export-credentials --format env)\")";

pub(super) struct Config {
    /// With no final `/`. `None` for AWS itself.
    endpoint: Option<String>,
    pub(super) region: String,
    environment: Environment,
}

struct Environment(HashMap<String, String>);

impl Environment {
    /// The first of `names` that is set to more than white space.
    fn first(&self, names: &[&str]) -> Option<String> {
        let values = names.iter().filter_map(|name| self.0.get(*name));
        values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
    }

    fn get(&self, name: &str) -> Option<String> {
        self.first(&[name])
    }
}

impl Config {
    pub(super) fn new(environment: &HashMap<String, String>) -> Result<Self, Error> {
        let environment = Environment(environment.clone());
        let region = environment.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]);
        let region = region.unwrap_or_else(|| "us-east-1".into());
        if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
            return Err(Error::usage("AWS_REGION is not a region name such as eu-west-1"));
        }
        let endpoint =
            environment.first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        Ok(Self {
            endpoint: endpoint.as_deref().map(check_endpoint).transpose()?,
            region,
            environment,
        })
    }

    /// Where requests go, for messages.
    pub(super) fn endpoint(&self) -> String {
        self.endpoint.clone().unwrap_or_else(|| format!("https://{}", self.aws_host()))
    }

    /// The URL to which `/` and a key are added.
    pub(super) fn bucket_url(&self, bucket: &str) -> String {
        // Other names are no host name, or none that AWS's certificate covers.
        let fits_host = bucket.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        match &self.endpoint {
            Some(endpoint) => format!("{endpoint}/{bucket}"),
            None if fits_host => format!("https://{bucket}.{}", self.aws_host()),
            None => format!("https://{}/{bucket}", self.aws_host()),
        }
    }

    fn aws_host(&self) -> String {
        let country = if self.region.starts_with("cn-") { ".cn" } else { "" };
        format!("s3.{}.amazonaws.com{country}", self.region)
    }

    pub(super) fn http_client(&self) -> Result<HttpClient, Error> {
        let plain = self.endpoint.as_ref().is_some_and(|url| url.starts_with("http:"));
        let options = if plain {
            // Loading the system's certificates takes longer than a small scan.
            ClientOptions::new().with_allow_http(true).with_no_system_certificates(true)
        } else {
            self.trusting_ca_bundle()?
        };
        let options = options
            .with_user_agent(http::HeaderValue::from_static(concat!(
                "chkscan/",
                env!("CARGO_PKG_VERSION")
            )))
            .with_timeout_disabled()
            .with_connect_timeout(CONNECT_TIMEOUT)
            .with_read_timeout(READ_TIMEOUT);
        let client = ReqwestConnector::default().connect(&options);
        client.map_err(|error| Error::other(format!("cannot set up HTTP: {error}")))
    }

    fn trusting_ca_bundle(&self) -> Result<ClientOptions, Error> {
        let Some(path) = self.environment.get("AWS_CA_BUNDLE") else {
            return Ok(ClientOptions::new());
        };
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::other(format!("cannot use AWS_CA_BUNDLE ({path}): {cause}"))
        };
        let pem = std::fs::read(&path).map_err(|error| unusable(&error))?;
        let certificates = Certificate::from_pem_bundle(&pem).map_err(|error| unusable(&error))?;
        Ok(certificates
            .into_iter()
            .fold(ClientOptions::new(), ClientOptions::with_root_certificate))
    }

    pub(super) fn credentials(&self) -> Result<AwsCredentialProvider, Error> {
        let environment = &self.environment;
        match (environment.get("AWS_ACCESS_KEY_ID"), environment.get("AWS_SECRET_ACCESS_KEY")) {
            (Some(key_id), Some(secret_key)) => {
                let token = environment.get("AWS_SESSION_TOKEN");
                let credential = AwsCredential { key_id, secret_key, token };
                Ok(Arc::new(StaticCredentialProvider::new(credential)))
            }
            (Some(_), None) => {
                Err(Error::other("AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not"))
            }
            (None, Some(_)) => {
                Err(Error::other("AWS_SECRET_ACCESS_KEY is set, but AWS_ACCESS_KEY_ID is not"))
            }
            (None, None) => self.role_credentials(),
        }
    }

    fn role_credentials(&self) -> Result<AwsCredentialProvider, Error> {
        let environment = &self.environment;
        let [token_file, role, _, _, relative_uri, full_uri, authorization] =
            ROLE_VARIABLES.map(|name| environment.get(name).is_some());
        let has_role = token_file && role || relative_uri || full_uri && authorization;
        // With no role, object_store asks the instance metadata service, whatever this says.
        let disabled = environment.get("AWS_EC2_METADATA_DISABLED");
        if !has_role && disabled.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Err(Error::other(format!(
                "there are no S3 credentials, and AWS_EC2_METADATA_DISABLED is set; {HOW_TO_GIVE_KEYS}"
            )));
        }
        // The machine's role would be another identity than the one that was asked for.
        if !has_role && environment.get("AWS_PROFILE").is_some() {
            return Err(Error::other(format!("AWS_PROFILE is not supported; {HOW_TO_GIVE_KEYS}")));
        }
        if !has_role && (token_file || full_uri) {
            return Err(Error::other(
                "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN, and \
                 AWS_CONTAINER_CREDENTIALS_FULL_URI needs AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
            ));
        }

        let mut builder = AmazonS3Builder::new()
            .with_bucket_name("unused")
            .with_region(&self.region)
            .with_client_options(self.trusting_ca_bundle()?)
            .with_retry(RetryConfig { max_retries: 2, ..RetryConfig::default() });
        for name in ROLE_VARIABLES {
            if let (Ok(key), Some(value)) = (name.to_lowercase().parse(), environment.get(name)) {
                builder = builder.with_config(key, value);
            }
        }
        if let Some(endpoint) = environment.get("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
            builder = builder.with_metadata_endpoint(endpoint.trim_end_matches('/'));
        }
        let store = builder.build();
        let store = store.map_err(|error| Error::other(format!("cannot set up S3: {error}")))?;
        Ok(store.credentials().clone())
    }
}

/// The message leaves the value out, since it may hold a password.
fn check_endpoint(text: &str) -> Result<String, Error> {
    let url = Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && !text.contains('@')
            && url.query().or(url.fragment()).is_none()
    });
    url.map(|url| url.as_str().trim_end_matches('/').to_owned()).ok_or_else(|| {
        Error::usage("AWS_ENDPOINT_URL must look like https://host:port, with no user or password")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(variables: &[(&str, &str)]) -> Config {
        Config::new(&variables.iter().map(|&(name, value)| (name.into(), value.into())).collect())
            .unwrap()
    }

    #[test]
    fn aws_urls_follow_the_region_and_the_bucket_name() {
        let config = config(&[("AWS_DEFAULT_REGION", "eu-west-1")]);
        assert_eq!(config.bucket_url("a-b"), "https://a-b.s3.eu-west-1.amazonaws.com");
        assert_eq!(config.bucket_url("a.b"), "https://s3.eu-west-1.amazonaws.com/a.b");
    }

    #[test]
    fn the_s3_endpoint_wins_and_empty_variables_are_unset() {
        let config = config(&[
            ("AWS_ENDPOINT_URL_S3", "HTTP://127.0.0.1:9000/\r"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:1"),
            ("AWS_REGION", ""),
        ]);
        assert_eq!(config.bucket_url("b"), "http://127.0.0.1:9000/b");
        assert_eq!(config.region, "us-east-1");
    }

    #[test]
    fn object_store_knows_each_role_variable() {
        for name in ROLE_VARIABLES {
            let key = name.to_lowercase().parse::<object_store::aws::AmazonS3ConfigKey>();
            assert!(key.is_ok(), "{name}");
        }
    }
}
