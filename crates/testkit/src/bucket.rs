//! A real MinIO, as `scripts/test-services s3` starts it.

use futures_util::{StreamExt, stream};
use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::{HttpClient, HttpConnector, HttpRequestBody, ReqwestConnector};
use percent_encoding::utf8_percent_encode;

use crate::Tree;
use crate::simulator::{ESCAPED_IN_KEY, KEY_ID, SECRET_KEY, environment};

pub struct Bucket {
    name: String,
    endpoint: String,
    http: HttpClient,
    runtime: tokio::runtime::Runtime,
}

impl Bucket {
    /// Creates a bucket with a new name, and fills it.
    pub fn create(tree: &Tree) -> Self {
        let endpoint = std::env::var("CHKSCAN_TEST_S3_ENDPOINT")
            .expect("this test needs a MinIO: run it through `scripts/test-services s3`");
        let options = ClientOptions::new().with_allow_http(true).with_no_system_certificates(true);
        let bucket = Self {
            name: format!("test-{:x}", fastrand::u64(..)),
            endpoint,
            http: ReqwestConnector::default().connect(&options).unwrap(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        };
        bucket.runtime.block_on(async {
            bucket.put("", None, HttpRequestBody::empty()).await;
            let uploads = stream::iter(&tree.objects).for_each_concurrent(8, |(key, object)| {
                bucket.put(key, Some(object.timestamp()), object.bytes().into())
            });
            uploads.await;
        });
        bucket
    }

    /// `s3://name`
    pub fn uri(&self) -> String {
        format!("s3://{}", self.name)
    }

    pub fn environment(&self) -> Vec<(&'static str, String)> {
        environment(&self.endpoint)
    }

    async fn put(&self, key: &str, modified: Option<jiff::Timestamp>, body: HttpRequestBody) {
        let url =
            format!("{}/{}/{}", self.endpoint, self.name, utf8_percent_encode(key, ESCAPED_IN_KEY));
        let mut request = http::Request::put(url).header("content-length", body.content_length());
        if let Some(time) = modified {
            request = request.header("x-minio-source-mtime", time.to_string());
        }
        let mut request = request.body(body).unwrap();
        let credential =
            AwsCredential { key_id: KEY_ID.into(), secret_key: SECRET_KEY.into(), token: None };
        AwsAuthorizer::new(&credential, "s3", "us-east-1")
            .try_authorize(&mut request, None)
            .unwrap();
        let response = self.http.execute(request).await.unwrap();
        let status = response.status();
        assert!(status.is_success(), "PUT {key:?}: {:?}", response.into_body().bytes().await);
    }
}
