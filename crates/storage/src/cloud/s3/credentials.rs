//! Who asks S3, and where: from chkscan's own settings, the `AWS_*` variables, and then whatever
//! aws-config finds (profiles, SSO, roles).

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_types::service_config::ServiceConfigKey;
use object_store::aws::AwsCredential;
use tokio::sync::Mutex;

use crate::error::Error;
use crate::options::{Access, Environment, Keys};

const FIRST_GUESS_AT_REGION: &str = "us-east-1";
const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(300);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Identity {
    /// `None` for anonymous access.
    pub(super) credentials: Option<Credentials>,
    pub(super) endpoint: Option<String>,
    pub(super) region: String,
}

impl Identity {
    pub(super) async fn find(access: &Access, environment: &Environment) -> Result<Self, Error> {
        let setting = |own: &Option<String>, names: &[&str]| {
            own.clone().or(environment.first(names).map(Into::into))
        };
        let endpoint =
            setting(&access.endpoint, &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        let region = setting(&access.region, &["AWS_REGION", "AWS_DEFAULT_REGION"]);
        let keys = if access.anonymous { None } else { given_keys(access, environment)? };
        let needs_provider = keys.is_none() && !access.anonymous;
        let keys = keys.map(|keys| Credentials::Fixed(Arc::new(keys)));
        if !needs_provider && endpoint.is_some() {
            let region = region.unwrap_or_else(|| FIRST_GUESS_AT_REGION.into());
            return Ok(Self { credentials: keys, endpoint, region });
        }

        let profile = setting(&access.profile, &["AWS_PROFILE"]);
        let (region, config) = load(profile.as_deref(), region).await;
        let provider = config.credentials_provider().filter(|_| needs_provider);
        let renewed = provider.map(|provider| Credentials::Renewed(provider, Mutex::new(None)));
        Ok(Self {
            credentials: keys.or(renewed),
            endpoint: endpoint.or_else(|| s3_endpoint(&config)),
            region,
        })
    }
}

/// As in the AWS CLI, keys in the environment come before `AWS_PROFILE` and after `--profile`.
fn given_keys(access: &Access, environment: &Environment) -> Result<Option<AwsCredential>, Error> {
    if access.keys.is_some() || access.profile.is_some() {
        let credential = |Keys { id, secret, session_token }| AwsCredential {
            key_id: id,
            secret_key: secret,
            token: session_token,
        };
        return Ok(access.keys.clone().map(credential));
    }
    match (environment.get("AWS_ACCESS_KEY_ID"), environment.get("AWS_SECRET_ACCESS_KEY")) {
        (Some(id), Some(secret)) => {
            let token = environment.get("AWS_SESSION_TOKEN").map(Into::into);
            Ok(Some(AwsCredential { key_id: id.into(), secret_key: secret.into(), token }))
        }
        (Some(_), None) => {
            Err(Error::other("AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not"))
        }
        (None, Some(_)) => {
            Err(Error::other("AWS_SECRET_ACCESS_KEY is set, but AWS_ACCESS_KEY_ID is not"))
        }
        (None, None) => Ok(None),
    }
}

/// Reads the profile files. It makes no request: aws-config's own search for a region would ask
/// the instance metadata service.
async fn load(profile: Option<&str>, region: Option<String>) -> (String, SdkConfig) {
    let in_profile =
        ProfileFileRegionProvider::builder().profile_name(profile.unwrap_or("default"));
    let region =
        RegionProviderChain::first_try(region.map(Region::new)).or_else(in_profile.build());
    let region = region.region().await.unwrap_or(Region::from_static(FIRST_GUESS_AT_REGION));

    let timeouts = TimeoutConfig::builder().operation_timeout(TIMEOUT).build();
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .region(region.clone())
        .timeout_config(timeouts.clone());
    if let Some(profile) = profile {
        // The usual chain could go on to the machine's role, which is another identity.
        let base = ProviderConfig::without_region()
            .with_region(Some(region.clone()))
            .with_timeout_config(timeouts);
        let only = ProfileFileCredentialsProvider::builder().configure(&base).profile_name(profile);
        loader = loader.profile_name(profile).credentials_provider(only.build());
    }
    (region.to_string(), loader.load().await)
}

fn s3_endpoint(config: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder()
        .service_id("S3")
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url");
    let for_s3 =
        config.service_config().zip(key.build().ok()).and_then(|(all, key)| all.load_config(key));
    for_s3.or_else(|| config.endpoint_url().map(Into::into))
}

pub(super) enum Credentials {
    Fixed(Arc<AwsCredential>),
    Renewed(SharedCredentialsProvider, Mutex<Option<Lease>>),
}

/// The provider's last answer.
pub(super) struct Lease {
    answer: Answer,
    ask_again_at: Option<SystemTime>,
    expiry: Option<SystemTime>,
}

type Answer = Result<Arc<AwsCredential>, Arc<CredentialsError>>;

impl Credentials {
    pub(super) async fn current(&self) -> Answer {
        let (provider, mut last) = match self {
            Self::Fixed(credential) => return Ok(credential.clone()),
            Self::Renewed(provider, last) => (provider, last.lock().await),
        };
        let is_ahead = |time: Option<SystemTime>| time.is_none_or(|time| SystemTime::now() < time);
        if let Some(lease) = last.as_ref().filter(|lease| is_ahead(lease.ask_again_at)) {
            return lease.answer.clone();
        }
        let lease = match provider.provide_credentials().await {
            Ok(fresh) => Lease::of(&fresh),
            // All who waited share this outcome, and the old keys serve while they last.
            Err(error) => {
                let ask_again_at = Some(SystemTime::now() + PAUSE_AFTER_FAILURE);
                match last.take().filter(|old| old.answer.is_ok() && is_ahead(old.expiry)) {
                    Some(old) => Lease { ask_again_at, ..old },
                    None => Lease { answer: Err(Arc::new(error)), ask_again_at, expiry: None },
                }
            }
        };
        last.insert(lease).answer.clone()
    }
}

impl Lease {
    fn of(fresh: &aws_credential_types::Credentials) -> Self {
        let credential = AwsCredential {
            key_id: fresh.access_key_id().into(),
            secret_key: fresh.secret_access_key().into(),
            token: fresh.session_token().map(Into::into),
        };
        let left =
            |expiry: SystemTime| expiry.duration_since(SystemTime::now()).unwrap_or_default();
        let ask_again_at =
            fresh.expiry().map(|expiry| expiry - RENEW_BEFORE_EXPIRY.min(left(expiry) / 2));
        Self { answer: Ok(Arc::new(credential)), ask_again_at, expiry: fresh.expiry() }
    }
}
