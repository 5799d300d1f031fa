//! What went wrong with a request: in words for the user, and whether to try again.

use http::StatusCode;
use object_store::client::{HttpError, HttpErrorKind};

use super::config::{Config, HOW_TO_GIVE_KEYS};
use super::reply::ErrorReply;
use crate::error::{Error, ErrorKind};
use crate::throttle::{Failure, Retry};

fn failure(retry: Retry, message: String) -> Failure {
    Failure { error: Error::other(message), retry }
}

/// Only the store's error code is repeated. Its message can quote a key or a token.
pub(super) fn refusal(status: StatusCode, reply: &ErrorReply, config: &Config) -> Failure {
    let endpoint = config.endpoint();
    let answer = match reply.code.as_str() {
        "" => format!("HTTP {}", status.as_u16()),
        code => format!("HTTP {} {code}", status.as_u16()),
    };
    let other_region = reply.region.as_ref().filter(|region| **region != config.region);
    let (retry, cause) = match (status.as_u16(), reply.code.as_str(), other_region) {
        (404, "NoSuchKey", _) => {
            let error = Error::new(ErrorKind::NotFound, "it does not exist");
            return Failure { error, retry: Retry::Never };
        }
        (429 | 503, ..) | (_, "SlowDown", _) => (
            Retry::Throttled,
            "the store kept throttling requests; lower --concurrency or raise --retry-for".into(),
        ),
        (408 | 500 | 502 | 504, ..) | (_, "InternalError" | "RequestTimeout", _) => {
            (Retry::Patiently, format!("{endpoint} kept failing; try again later"))
        }
        (301 | 307 | 400, _, Some(region)) => (
            Retry::Never,
            format!(
                "the bucket is in region {region}, not {}; set AWS_REGION={region}",
                config.region
            ),
        ),
        (301, ..)
        | (_, "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException", _) => (
            Retry::Never,
            format!("the bucket is not in region {}; set AWS_REGION to its region", config.region),
        ),
        (_, "NoSuchBucket", _) => (
            Retry::Never,
            format!("the bucket does not exist at {endpoint}; check its name and AWS_ENDPOINT_URL"),
        ),
        (
            _,
            "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken" | "InvalidTokenId",
            _,
        ) => (
            Retry::Never,
            format!(
                "access denied, since {endpoint} rejects the credentials; check AWS_ACCESS_KEY_ID, \
                 AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
            ),
        ),
        (_, "ExpiredToken", _) => (Retry::Never, "the credentials have expired; renew them".into()),
        (_, "RequestTimeTooSkewed", _) => {
            (Retry::Never, "this machine's clock differs from the store's; set it right".into())
        }
        (_, "InvalidObjectState", _) => {
            (Retry::Never, "it is in an archive storage class; restore it first".into())
        }
        (401 | 403, ..) | (_, "AccessDenied", _) => (
            Retry::Never,
            "access denied; the credentials need s3:ListBucket and s3:GetObject".into(),
        ),
        _ => (
            Retry::Briefly,
            format!(
                "{endpoint} refused the request; check that AWS_ENDPOINT_URL is an S3 endpoint"
            ),
        ),
    };
    failure(retry, format!("{cause} ({answer})"))
}

pub(super) fn malformed(flaw: &str, config: &Config) -> Failure {
    let endpoint = config.endpoint();
    let message = format!(
        "the reply from {endpoint} is not a whole listing: {flaw}; check that AWS_ENDPOINT_URL \
         is an S3 endpoint"
    );
    failure(Retry::Briefly, message)
}

pub(super) fn transport(error: &HttpError, config: &Config) -> Failure {
    let (endpoint, cause) = (config.endpoint(), root_cause(error));
    match error.kind() {
        HttpErrorKind::InvalidRequest => unsendable(),
        HttpErrorKind::Interrupted | HttpErrorKind::Decode => failure(
            Retry::Patiently,
            format!("the connection to {endpoint} kept breaking: {cause}"),
        ),
        _ => failure(
            Retry::IfEverReached,
            format!(
                "cannot reach the endpoint {endpoint}: {cause}; check AWS_ENDPOINT_URL, \
                 AWS_REGION and the network"
            ),
        ),
    }
}

pub(super) fn no_credentials(error: &object_store::Error) -> Failure {
    // The outer errors quote the request, and so a web identity token.
    let message =
        format!("cannot get credentials for a role: {}; {HOW_TO_GIVE_KEYS}", root_cause(error));
    failure(Retry::IfEverReached, message)
}

pub(super) fn unsendable() -> Failure {
    let message = "no valid request can be made; check the AWS_* variables for stray characters";
    failure(Retry::Never, message.into())
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
