//! TOML values, with errors that name the key.

use toml::{Table, Value};

/// With keys spelled as the options are.
pub(super) fn normalized(table: Table) -> Result<Table, String> {
    let mut spelled = Table::new();
    for (key, value) in table {
        let key = key.trim().to_lowercase().replace('_', "-");
        if spelled.insert(key.clone(), value).is_some() {
            return Err(format!("`{key}` is set twice"));
        }
    }
    Ok(spelled)
}

pub(super) fn check_keys(table: &Table, known: &[&str], place: &str) -> Result<(), String> {
    let Some(key) = table.keys().find(|key| !known.contains(&key.as_str())) else { return Ok(()) };
    if ["secret", "password", "token", "access-key"].iter().any(|word| key.contains(word)) {
        return Err(format!("`{key}` does not belong in this file; put credentials in a profile"));
    }
    let likeness = |other: &&&str| (strsim::jaro_winkler(key, other) * 100.0) as u32;
    Err(match known.iter().max_by_key(likeness).filter(|best| likeness(best) >= 75) {
        Some(best) => format!("unknown key `{key}`{place}; did you mean `{best}`?"),
        None if place.is_empty() => {
            format!("unknown key `{key}`; the keys are `roots` and the long options of --help")
        }
        None => format!("unknown key `{key}`{place}; general options go above the first table"),
    })
}

/// One value may stand for a list of one.
pub(super) fn items(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { vec![value] }
}

pub(super) fn text(key: &str, value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.trim().into()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        _ => Err(format!("`{key}` must be text in quotes, and not a {}", value.type_str())),
    }
}

pub(super) fn boolean(key: &str, value: &Value) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| format!("`{key}` must be true or false, without quotes"))
}
