//! Requests to one cluster. Its credentials go to its own address and nowhere else.

use std::cell::OnceCell;
use std::time::Duration;

use reqwest::header::{HeaderMap, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Identity, Response, StatusCode};
use url::Url;

use crate::login::Login;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 10;
/// The overview of ten thousand jobs takes a tenth of this.
const MAX_REPLY_BYTES: usize = 64 << 20;

/// Why a request failed.
pub(crate) enum Fault {
    /// Another attempt may succeed.
    Passing(String),
    Lasting(String),
}

/// Each is made when it is first needed, since loading the system's certificates takes longer than
/// asking, and fails if there are none.
#[derive(Default)]
pub(crate) struct Clients {
    identity: Option<Identity>,
    authority: Option<Vec<Certificate>>,
    plain: OnceCell<Result<Client, String>>,
    secure: OnceCell<Result<Client, String>>,
}

impl Clients {
    fn for_url(&self, url: &Url) -> Result<&Client, Fault> {
        let is_secure = url.scheme() == "https";
        let build = || {
            let mut client = Client::builder()
                .connect_timeout(CONNECT_TIMEOUT)
                .timeout(TIMEOUT)
                .redirect(Policy::none());
            if self.authority.is_some() || !is_secure {
                client = client.tls_certs_only(self.authority.iter().flatten().cloned());
            }
            self.identity
                .iter()
                .cloned()
                .fold(client, |client, it| client.identity(it))
                .build()
                .map_err(root_cause)
        };
        let client = if is_secure { &self.secure } else { &self.plain }.get_or_init(build);
        client.as_ref().map_err(|cause| Fault::Lasting(cause.clone()))
    }
}

pub(crate) struct Connection<'a> {
    address: &'a str,
    headers: HeaderMap,
    /// With the cluster's own certificates: first with its client certificate, and then without.
    own: Option<[Clients; 2]>,
    anonymous: &'a Clients,
}

impl<'a> Connection<'a> {
    pub(crate) fn new(
        address: &'a str,
        login: Option<&Login>,
        anonymous: &'a Clients,
    ) -> Result<Self, String> {
        let Some(login) = login else {
            return Ok(Self { address, headers: HeaderMap::new(), own: None, anonymous });
        };
        let (identity, authority) = (login.read_identity()?, login.read_authority()?);
        let clients =
            |identity| Clients { identity, authority: authority.clone(), ..Clients::default() };
        let own =
            (identity.is_some() || authority.is_some()).then(|| [clients(identity), clients(None)]);
        Ok(Self { address, headers: login.read_headers()?, own, anonymous })
    }

    /// `None` if there is no such thing.
    pub(crate) async fn fetch(&self, path: &str) -> Result<Option<Vec<u8>>, Fault> {
        let url = Url::parse(&format!("{}/{path}", self.address))
            .map_err(|error| Fault::Lasting(error.to_string()))?;
        let (mut url, mut is_own) = (url, true);
        for _ in 0..=MOST_REDIRECTS {
            let clients =
                self.own.as_ref().map_or(self.anonymous, |own| &own[usize::from(!is_own)]);
            let headers = if is_own { self.headers.clone() } else { HeaderMap::new() };
            let request = clients.for_url(&url)?.get(url.clone()).headers(headers);
            let response =
                request.send().await.map_err(|error| Fault::Passing(root_cause(error)))?;
            let location =
                response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            match location.and_then(|it| url.join(it.to_str().ok()?).ok()) {
                Some(next) => {
                    is_own &= is_same_server(&url, &next);
                    url = next;
                }
                None => return self.read(response, path, is_own).await,
            }
        }
        Err(Fault::Lasting(format!("its /{path} redirects without end")))
    }

    async fn read(
        &self,
        mut response: Response,
        path: &str,
        is_own: bool,
    ) -> Result<Option<Vec<u8>>, Fault> {
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND => return Ok(None),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                let advice = match (is_own, self.headers.is_empty()) {
                    (false, _) => {
                        "it redirects to another server, which gets no credentials, so give that server's address"
                    }
                    (true, true) => {
                        "give a token in FLINK_REST_TOKEN, or other credentials in a [[cluster]] table"
                    }
                    (true, false) => "check its credentials",
                };
                return Err(Fault::Lasting(format!(
                    "it refused the request (HTTP {}); {advice}",
                    status.as_u16()
                )));
            }
            status => return Err(Fault::Passing(format!("HTTP {status} for /{path}"))),
        }
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|error| Fault::Passing(root_cause(error)))?
        {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(Fault::Lasting(format!(
                    "its /{path} is larger than the limit of 64 MiB"
                )));
            }
        }
        Ok(Some(body))
    }
}

/// A step from HTTP up to HTTPS changes the port, and still stays with the host that was named.
fn is_same_server(from: &Url, to: &Url) -> bool {
    from.origin() == to.origin()
        || from.host() == to.host() && (from.scheme(), to.scheme()) == ("http", "https")
}

/// It leaves out the URL, which a redirect may have given a token.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
