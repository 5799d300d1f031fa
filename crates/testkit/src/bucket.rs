//! A bucket on a real MinIO or a container on Azurite, as `scripts/test-services` starts them.

use futures_util::{StreamExt, stream};
use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::azure::{AzureAccessKey, AzureAuthorizer, AzureCredential};
use object_store::client::{HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector};
use percent_encoding::utf8_percent_encode;

use crate::simulator::{AZURE_ACCOUNT, AZURE_KEY, ESCAPED_IN_KEY, KEY_ID, SECRET_KEY, environment};
use crate::{Object, Tree, block_on, service};

/// It has a new name each time.
pub struct Bucket {
    /// With no final `/`.
    pub uri: String,
    pub environment: Vec<(&'static str, String)>,
}

impl Bucket {
    pub fn on_minio(tree: &Tree) -> Self {
        let (endpoint, name) = (service("CHKSCAN_TEST_S3_ENDPOINT"), new_name());
        let credential =
            AwsCredential { key_id: KEY_ID.into(), secret_key: SECRET_KEY.into(), token: None };
        fill(&format!("{endpoint}/{name}"), "", tree, |request, object| {
            if let Some(object) = object {
                let time = object.timestamp().to_string().parse().unwrap();
                request.headers_mut().insert("x-minio-source-mtime", time);
            }
            AwsAuthorizer::new(&credential, "s3", "us-east-1")
                .try_authorize(request, None)
                .unwrap();
        });
        Self { uri: format!("s3://{name}"), environment: environment(&endpoint) }
    }

    /// Every blob is dated now: Azure has no way to set that.
    pub fn on_azurite(tree: &Tree) -> Self {
        let (endpoint, name) = (service("CHKSCAN_TEST_AZURE_ENDPOINT"), new_name());
        let credential = AzureCredential::AccessKey(AzureAccessKey::try_new(AZURE_KEY).unwrap());
        fill(&format!("{endpoint}/{name}"), "?restype=container", tree, |request, object| {
            if object.is_some() {
                request.headers_mut().insert("x-ms-blob-type", "BlockBlob".parse().unwrap());
            }
            AzureAuthorizer::new(&credential, AZURE_ACCOUNT).try_authorize(request).unwrap();
        });
        Self {
            uri: format!("abfss://{name}@{AZURE_ACCOUNT}.dfs.core.windows.net"),
            environment: environment(&endpoint),
        }
    }
}

pub(crate) fn new_name() -> String {
    format!("test-{:x}", fastrand::u64(..))
}

/// Creates the bucket with a PUT to `url` and `query`, then each object below it.
fn fill(url: &str, query: &str, tree: &Tree, sign: impl Fn(&mut HttpRequest, Option<&Object>)) {
    let options = ClientOptions::new().with_allow_http(true).with_no_system_certificates(true);
    let http = ReqwestConnector::default().connect(&options).unwrap();
    let put = async |url: String, object: Option<&Object>| {
        let body = object.map_or(HttpRequestBody::empty(), |object| object.bytes().into());
        let request = http::Request::put(&url).header("content-length", body.content_length());
        let mut request = request.body(body).unwrap();
        sign(&mut request, object);
        let response = http.execute(request).await.unwrap();
        assert!(response.status().is_success(), "{url}: {:?}", response.into_body().bytes().await);
    };
    block_on(async {
        put(format!("{url}{query}"), None).await;
        let upload = |(key, object): (&String, _)| {
            put(format!("{url}/{}", utf8_percent_encode(key, ESCAPED_IN_KEY)), Some(object))
        };
        stream::iter(&tree.objects).for_each_concurrent(8, upload).await;
    });
}
