//! The two formats: `flink-conf.yaml` (up to Flink 1.20) and `config.yaml` (from 1.19).

use std::io::Read;
use std::path::Path;

use serde_json::Value;

/// The names that Flink looks for in its configuration folder.
pub(crate) const FILE_NAMES: [&str; 2] = ["flink-conf.yaml", "config.yaml"];
/// The resources of a thousand deployments have some 10 MiB.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Dotted keys with their values. Of two equal keys, the later one counts.
pub(crate) type Pairs = Vec<(String, String)>;

/// The text of a small file, less a byte order mark.
pub fn read_text(file: &Path) -> Result<String, String> {
    text_of(std::fs::File::open(file).map_err(|error| error.to_string())?)
}

pub(crate) fn text_of(input: impl Read) -> Result<String, String> {
    let mut text = String::new();
    let len = input
        .take(MAX_FILE_BYTES + 1)
        .read_to_string(&mut text)
        .map_err(|error| error.to_string())?;
    if len as u64 > MAX_FILE_BYTES {
        return Err("it is larger than the limit of 64 MiB".into());
    }
    Ok(text.trim_start_matches('\u{FEFF}').into())
}

/// `flink-conf.prod.yaml` is in the older format, and `flink-config.yaml` need not be.
pub(crate) fn is_legacy_name(name: &str) -> bool {
    name.to_lowercase()
        .split_once("flink-conf")
        .is_some_and(|(_, rest)| !rest.starts_with(char::is_alphabetic))
}

/// Despite its name this is not YAML: `#` always starts a comment, indentation means nothing,
/// and the last of two equal keys wins.
pub(crate) fn legacy(text: &str) -> Pairs {
    let entries = text.split(['\n', '\r']).filter_map(|line| {
        let (key, value) = line.split('#').next()?.trim().split_once(": ")?;
        let value = value.trim();
        let unquoted =
            ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
        Some((key.trim().to_owned(), unquoted.unwrap_or(value).to_owned()))
    });
    entries.collect()
}

/// Each of the documents in `text`.
pub(crate) fn yaml(text: &str) -> Result<Vec<Value>, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { max_documents: 100_000, max_nodes: 10_000_000, max_events: 40_000_000 },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let place =
            error.location().map(|at| format!(" at line {}", at.line())).unwrap_or_default();
        format!(
            "it is not valid YAML{place}; a file in the older format must be called flink-conf.yaml"
        )
    })
}

/// Nested maps become dotted keys, as in Flink.
pub(crate) fn flatten(value: &Value) -> Pairs {
    fn add(key: &str, value: &Value, pairs: &mut Pairs) {
        let text = match value {
            Value::Object(entries) => {
                let dot = if key.is_empty() { "" } else { "." };
                return entries
                    .iter()
                    .for_each(|(name, inner)| add(&format!("{key}{dot}{name}"), inner, pairs));
            }
            Value::Null => String::new(),
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        pairs.push((key.into(), text));
    }
    let mut pairs = Pairs::new();
    add("", value, &mut pairs);
    pairs
}
