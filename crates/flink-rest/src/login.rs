//! Where the credentials for one cluster are kept.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, Identity};

/// The place of a value that is read only when a cluster is asked.
#[derive(Clone, Debug)]
pub enum Secret {
    /// An environment variable.
    Variable(String),
    /// A file, less the white space around its text.
    File(PathBuf),
}

/// It holds no secret itself.
#[derive(Clone, Debug, Default)]
pub struct Login {
    /// A bearer token.
    pub token: Option<Secret>,
    /// A user and a password for basic authentication.
    pub basic: Option<(String, Secret)>,
    /// Further headers, by name.
    pub headers: Vec<(String, Secret)>,
    /// A client certificate and its key, in PEM.
    pub identity: Option<[Secret; 2]>,
    /// The certificates to trust in place of the system's, in PEM.
    pub authority: Option<Secret>,
}

impl Secret {
    fn read(&self) -> Result<String, String> {
        let text = match self {
            Self::Variable(name) => {
                // A name that is not set may be the secret itself, written in the wrong place.
                std::env::var(name).map_err(|_| "a variable that its `env` names is not set")?
            }
            Self::File(path) => std::fs::read_to_string(path)
                .map_err(|error| format!("{self} cannot be read: {error}"))?,
        };
        let text = text.trim_start_matches('\u{FEFF}').trim();
        if text.is_empty() { Err(format!("{self} is empty")) } else { Ok(text.into()) }
    }

    fn header_value(&self, spell: impl Fn(String) -> String) -> Result<HeaderValue, String> {
        let value = HeaderValue::from_str(&spell(self.read()?));
        let mut value = value.map_err(|_| format!("{self} must hold one line of plain text"))?;
        value.set_sensitive(true);
        Ok(value)
    }
}

impl std::fmt::Display for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Variable(name) => write!(out, "the variable {name}"),
            Self::File(path) => write!(out, "the file {}", path.display()),
        }
    }
}

impl Login {
    pub(crate) fn read_headers(&self) -> Result<HeaderMap, String> {
        let mut all = HeaderMap::new();
        for (name, secret) in &self.headers {
            let name = HeaderName::try_from(name)
                .map_err(|_| "a key in `headers` is not the name of a header")?;
            all.insert(name, secret.header_value(|text| text)?);
        }
        if let Some(token) = &self.token {
            all.insert(
                AUTHORIZATION,
                token.header_value(|text| {
                    format!("Bearer {}", text.trim_start_matches("Bearer "))
                })?,
            );
        }
        if let Some((user, password)) = &self.basic {
            let spell =
                |text| format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{text}")));
            all.insert(AUTHORIZATION, password.header_value(spell)?);
        }
        Ok(all)
    }

    pub(crate) fn read_identity(&self) -> Result<Option<Identity>, String> {
        let Some([certificate, key]) = &self.identity else { return Ok(None) };
        let identity =
            Identity::from_pem(format!("{}\n{}\n", certificate.read()?, key.read()?).as_bytes());
        identity.map(Some).map_err(|_| {
            format!(
                "{certificate} and {key} must hold a certificate and its unencrypted key, in PEM"
            )
        })
    }

    pub(crate) fn read_authority(&self) -> Result<Option<Vec<Certificate>>, String> {
        let Some(authority) = &self.authority else { return Ok(None) };
        let all = Certificate::from_pem_bundle(authority.read()?.as_bytes())
            .ok()
            .filter(|it| !it.is_empty());
        all.map(Some).ok_or_else(|| format!("{authority} must hold certificates in PEM"))
    }
}
