//! Credentials for clusters: each kind is sent, to that cluster alone, and is never stored or shown.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use rcgen::{CertifiedKey, KeyPair, generate_simple_self_signed};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

use crate::fleet::Fleet;
use crate::place::{Place, Run};

const NO_JOBS: &str = "200 OK\r\ncontent-length: 11\r\n\r\n{\"jobs\":[]}";
const REFUSED: &str = "401 Unauthorized\r\ncontent-length: 0\r\n\r\n";

/// A server on loopback, and the heads of the requests that it has had.
struct Server {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start(tls: Option<ServerConfig>, reply: impl Fn(&str) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!(
            "{}://{}",
            if tls.is_some() { "https" } else { "http" },
            listener.local_addr().unwrap()
        );
        let (requests, tls) = (Arc::new(Mutex::new(Vec::new())), tls.map(Arc::new));
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                // A client that refuses the certificate breaks off.
                let _ = match &tls {
                    Some(tls) => answer(
                        &mut StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream),
                        &seen,
                        &reply,
                    ),
                    None => answer(&mut stream, &seen, &reply),
                };
            }
        });
        Self { url, requests }
    }

    fn admitting(header: &'static str) -> Self {
        Self::start(None, move |head| if head.contains(header) { NO_JOBS } else { REFUSED }.into())
    }

    fn redirecting(tls: Option<ServerConfig>, to: &Self) -> Self {
        let reply =
            format!("307 Moved\r\nlocation: {}/jobs/overview\r\ncontent-length: 0\r\n\r\n", to.url);
        Self::start(tls, move |_| reply.clone())
    }

    fn has_seen(&self, words: &str) -> bool {
        self.requests.lock().unwrap().iter().any(|head| head.contains(words))
    }
}

fn answer(
    stream: &mut (impl Read + Write),
    seen: &Mutex<Vec<String>>,
    reply: &dyn Fn(&str) -> String,
) -> std::io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(&mut *stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    seen.lock().unwrap().push(head.clone());
    stream.write_all(
        format!("HTTP/1.1 {}", reply(&head).replacen("\r\n", "\r\nconnection: close\r\n", 1))
            .as_bytes(),
    )?;
    stream.flush()
}

fn certificate() -> CertifiedKey<KeyPair> {
    generate_simple_self_signed(["127.0.0.1".into()]).unwrap()
}

/// With `client`, the server admits only that certificate.
fn tls(
    own: &CertifiedKey<KeyPair>,
    client: Option<&CertifiedKey<KeyPair>>,
) -> Option<ServerConfig> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = client.map_or_else(WebPkiClientVerifier::no_client_auth, |client| {
        let mut roots = RootCertStore::empty();
        roots.add(client.cert.der().clone()).unwrap();
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap()
    });
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let key = own.signing_key.serialize_der().try_into().unwrap();
    Some(
        config
            .with_client_cert_verifier(verifier)
            .with_single_cert(vec![own.cert.der().clone()], key)
            .unwrap(),
    )
}

fn place() -> Place {
    let mut fleet = Fleet::new();
    fleet.abandoned();
    let mut place = fleet.on_disk();
    place.environment.push(("SECRET", "hunter2".into()));
    place
}

/// Plans with `--complete`, which needs every cluster to answer.
fn plan(place: &Place, url: &str, settings: &str) -> Run {
    let config = place.write("etc/c.toml", &format!("[[cluster]]\nurl = '{url}'\n{settings}"));
    let run = crate::plan::plan(place, &["--complete", "--index=i", "--config", &config]);
    assert!(!format!("{}{}", run.stdout, run.stderr).contains("hunter2"));
    run
}

#[test]
fn each_kind_of_header_is_sent_from_a_variable_or_a_file() {
    let place = place();
    place.write("etc/secret", "\u{FEFF}hunter2\r\n");
    for (header, settings) in [
        ("Bearer hunter2\r", "token = { env = 'SECRET' }"),
        ("Bearer hunter2\r", "token.file = 'secret'"),
        ("Basic a2ltOmh1bnRlcjI=", "user = 'kim'\npassword.env = 'SECRET'"),
        ("x-api-key: hunter2", "headers = { X-Api-Key = { file = 'secret' } }"),
    ] {
        let server = Server::admitting(header);
        plan(&place, &server.url, "")
            .fails(3, "refused the request (HTTP 401); give a token in FLINK_REST_TOKEN");
        plan(&place, &server.url, settings).prints(0, "in 1 file");
        assert!(!String::from_utf8_lossy(&place.read("plan.json")).contains("hunter2"));
        place.run(&["apply", "plan.json", "--config=etc/c.toml"]).prints(0, "in 1 file");
    }
}

#[test]
fn the_general_token_goes_to_the_clusters_that_have_no_table() {
    let (mut place, [general, own]) =
        (place(), ["Bearer general", "Bearer hunter2"].map(Server::admitting));
    place.environment.push(("FLINK_REST_TOKEN", "general".into()));
    plan(&place, &own.url, "token.env = 'SECRET'").prints(0, "in 1 file");
    place
        .run(&["apply", "plan.json", "--config=etc/c.toml", "--flink-rest", &general.url])
        .prints(0, "in 1 file");
    assert!(!own.has_seen("general") && !general.has_seen("hunter2"));
}

#[test]
fn a_mistake_in_a_table_is_named_and_no_secret_is() {
    let (place, server) = (place(), Server::admitting("x"));
    place.write("etc/lines", "hunter2\nhunter2");
    for (settings, code, words) in [
        ("token = 'hunter2'", 2, "must say where its value is"),
        ("password.env = 'SECRET'", 2, "must be set together"),
        ("token.env = 'SECRET'\nuser = 'kim'\npassword.env = 'SECRET'", 2, "only one of"),
        ("token.env = 'hunter2'", 3, "a variable that its `env` names is not set"),
        ("headers = { 'X-Key: hunter2' = { env = 'SECRET' } }", 3, "not the name of a header"),
        ("token.file = 'lines'", 3, "must hold one line"),
        ("ca.env = 'SECRET'", 3, "must hold certificates in PEM"),
        (
            "certificate.env = 'SECRET'\nkey.env = 'SECRET'",
            3,
            "a certificate and its unencrypted key",
        ),
    ] {
        plan(&place, &server.url, settings).fails(code, words);
    }
    assert!(!server.has_seen("GET"));
}

#[test]
fn credentials_do_not_follow_a_redirect_to_another_server() {
    let (place, other) = (place(), Server::admitting("hunter2"));
    let named = Server::redirecting(None, &other);
    plan(&place, &named.url, "token.env = 'SECRET'\nheaders.X-Key.env = 'SECRET'")
        .fails(3, "redirects to another server");
    assert!(named.has_seen("hunter2") && other.has_seen("GET") && !other.has_seen("hunter2"));
}

#[test]
fn an_http_address_that_redirects_to_https_works_with_its_credentials() {
    let (mut place, own) = (place(), certificate());
    let secure = Server::start(tls(&own, None), |head| {
        if head.contains("hunter2") { NO_JOBS } else { REFUSED }.into()
    });
    let named = Server::redirecting(None, &secure);
    place.environment.push(("SSL_CERT_FILE", place.write("system.pem", &own.cert.pem())));
    plan(&place, &named.url, "token.env = 'SECRET'").prints(0, "in 1 file");
}

#[test]
fn a_client_certificate_and_an_authority_count_for_their_own_cluster() {
    let (place, [own, client]) = (place(), [(); 2].map(|()| certificate()));
    for (name, pem) in [
        ("ca", own.cert.pem()),
        ("other", client.cert.pem()),
        ("key", client.signing_key.serialize_pem()),
    ] {
        place.write(&format!("etc/{name}.pem"), &pem);
    }
    let server = Server::start(tls(&own, Some(&client)), |_| NO_JOBS.into());
    let identity = "certificate.file = 'other.pem'\nkey.file = 'key.pem'";
    plan(&place, &server.url, &format!("ca.file = 'ca.pem'\n{identity}")).prints(0, "in 1 file");
    plan(&place, &server.url, "ca.file = 'ca.pem'").fails(3, "does not answer");
    plan(&place, &server.url, &format!("ca.file = 'other.pem'\n{identity}"))
        .fails(3, "invalid peer certificate");
    let named = Server::redirecting(tls(&own, Some(&client)), &server);
    plan(&place, &named.url, &format!("ca.file = 'ca.pem'\n{identity}"))
        .fails(3, "does not answer");
    assert!(named.has_seen("GET"));
}
