//! `[[cluster]]`: a cluster to ask, and where its credentials are.

use std::path::Path;

use chkscan_engine::{Login, Secret};
use toml::{Table, Value};

use super::values::{check_keys, normalized, text};

const KEYS: [&str; 8] = ["url", "token", "user", "password", "headers", "certificate", "key", "ca"];

pub(super) struct ClusterTable {
    pub(super) address: String,
    pub(super) login: Login,
}

impl ClusterTable {
    /// Relative paths start at the folder of `file`.
    pub(super) fn read(value: Value, file: &Path) -> Result<Self, String> {
        let Value::Table(table) = value else {
            return Err("`cluster` must be a table: [[cluster]]".into());
        };
        let table = normalized(table)?;
        check_keys(&table, &KEYS, " in a [[cluster]] table")?;
        let url = text("url", table.get("url").ok_or("a [[cluster]] table has no `url`")?)?;
        let address = chkscan_flink_rest::address(&url)
            .map_err(|problem| problem.replace("--flink-rest", "`url`"))?;
        let optional = |key| table.get(key).map(|value| secret(key, value, file)).transpose();
        let together =
            |one, other| format!("`{one}` and `{other}` must be set together for {address}");
        let basic = match (table.get("user"), optional("password")?) {
            (Some(user), Some(password)) => Some((text("user", user)?, password)),
            (None, None) => None,
            _ => return Err(together("user", "password")),
        };
        let identity = match (optional("certificate")?, optional("key")?) {
            (Some(certificate), Some(key)) => Some([certificate, key]),
            (None, None) => None,
            _ => return Err(together("certificate", "key")),
        };
        let headers = match table.get("headers") {
            None => &Table::new(),
            Some(Value::Table(headers)) => headers,
            Some(_) => {
                return Err(
                    "`headers` must be a table, such as { X-Api-Key = { env = \"API_KEY\" } }"
                        .into(),
                );
            }
        };
        let headers =
            headers.iter().map(|(name, value)| Ok((name.clone(), secret("headers", value, file)?)));
        let headers: Vec<_> = headers.collect::<Result<_, String>>()?;
        let login = Login {
            token: optional("token")?,
            basic,
            headers,
            identity,
            authority: optional("ca")?,
        };
        let has_own =
            login.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        if usize::from(login.token.is_some())
            + usize::from(login.basic.is_some())
            + usize::from(has_own)
            > 1
        {
            return Err(format!(
                "{address} can have only one of `token`, `password` and an Authorization header"
            ));
        }
        Ok(Self { address, login })
    }
}

/// The message leaves the value out, since it may be the secret itself.
fn secret(key: &str, value: &Value, file: &Path) -> Result<Secret, String> {
    let place = value.as_table().filter(|it| it.len() == 1).and_then(|it| it.iter().next());
    match place.and_then(|(kind, name)| Some((kind.to_lowercase(), name.as_str()?.trim()))) {
        Some((kind, name)) if kind == "env" => Ok(Secret::Variable(name.into())),
        Some((kind, name)) if kind == "file" => {
            Ok(Secret::File(file.with_file_name("").join(name)))
        }
        _ => Err(format!(
            "`{key}` must say where its value is, as {{ env = \"NAME\" }} or {{ file = \"PATH\" }}"
        )),
    }
}
