//! `flink-conf.yaml` (up to Flink 1.20) and `config.yaml` (from 1.19).

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde_json::Value;

/// The names that Flink looks for in its configuration folder.
pub(crate) const FILE_NAMES: [&str; 2] = ["flink-conf.yaml", "config.yaml"];
/// Real ones have a few KiB.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// Values by their dotted key, in lower case. Empty values are left out.
pub(crate) type Values = HashMap<String, String>;

/// The text of a small file, less a byte order mark.
pub fn read_text(file: &Path) -> Result<String, String> {
    let mut text = String::new();
    let opened = std::fs::File::open(file).map_err(|error| error.to_string())?;
    let len = opened
        .take(MAX_FILE_BYTES + 1)
        .read_to_string(&mut text)
        .map_err(|error| error.to_string())?;
    if len as u64 > MAX_FILE_BYTES {
        return Err("it is larger than the limit of 4 MiB".into());
    }
    Ok(text.trim_start_matches('\u{FEFF}').into())
}

pub(crate) fn read(file: &Path) -> Result<Values, String> {
    let text = &read_text(file)?;
    // `flink-conf.prod.yaml` is in the older format, and `flink-config.yaml` need not be.
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_legacy = name
        .split_once("flink-conf")
        .is_some_and(|(_, rest)| !rest.starts_with(char::is_alphabetic));
    let mut values = if is_legacy { legacy(text) } else { yaml(text)? };
    values.retain(|_, value| !value.is_empty());
    if values.contains_key("apiversion") && values.contains_key("kind") {
        return Err("it is a Kubernetes manifest; give the Flink configuration inside it".into());
    }
    Ok(values)
}

/// Despite its name this is not YAML: `#` always starts a comment, indentation means nothing,
/// and the last of two equal keys wins.
fn legacy(text: &str) -> Values {
    let entries = text.split(['\n', '\r']).filter_map(|line| {
        let (key, value) = line.split('#').next()?.trim().split_once(": ")?;
        let value = value.trim();
        let unquoted =
            ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
        Some((key.trim().to_lowercase(), unquoted.unwrap_or(value).to_owned()))
    });
    entries.collect()
}

fn yaml(text: &str) -> Result<Values, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    };
    let document: Value = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let place =
            error.location().map(|at| format!(" at line {}", at.line())).unwrap_or_default();
        format!(
            "it is not valid YAML{place}; a file in the older format must be called flink-conf.yaml"
        )
    })?;
    let mut values = Values::new();
    flatten("", document, &mut values);
    Ok(values)
}

fn flatten(key: &str, value: Value, values: &mut Values) {
    let text = match value {
        Value::Object(entries) => {
            let dot = if key.is_empty() { "" } else { "." };
            return entries
                .into_iter()
                .for_each(|(name, inner)| flatten(&format!("{key}{dot}{name}"), inner, values));
        }
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    values.insert(key.to_lowercase(), text);
}
