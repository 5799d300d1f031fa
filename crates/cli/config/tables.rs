//! `[[root]]` and `[[group]]`: what no flag can say.

use std::collections::BTreeMap;
use std::ffi::OsString;

use chkscan_core::{Class, Pattern, Tier};
use chkscan_engine::Login;
use chkscan_engine::groups::NamedGroup;
use chkscan_storage::Access;
use clap::{Args, FromArgMatches};
use toml::{Table, Value};

use super::values::{boolean, check_keys, items, normalized, text};
use crate::args::cleanup::TierArgs;
use crate::args::values::{class, dollars};

const ROOT_KEYS: [&str; 8] =
    ["path", "endpoint", "region", "profile", "anonymous", "requester-pays", "path-style", "price"];
const GROUP_KEYS: [&str; 3] = ["name", "pattern", "labels"];

#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) roots: Vec<RootTable>,
    pub(crate) groups: Vec<GroupTable>,
    /// By the address of each `[[cluster]]`.
    pub(crate) logins: BTreeMap<String, Login>,
}

pub(crate) struct RootTable {
    pub(crate) path: OsString,
    pub(crate) access: Access,
    pub(crate) prices: Vec<(Option<Class>, f64)>,
}

pub(crate) struct GroupTable {
    pub(crate) group: NamedGroup,
    /// If it has rules of its own.
    pub(crate) tier: Option<Tier>,
}

fn optional<T>(
    table: &Table,
    key: &str,
    read: fn(&str, &Value) -> Result<T, String>,
) -> Result<Option<T>, String> {
    table.get(key).map(|value| read(key, value)).transpose()
}

impl RootTable {
    /// `locate` makes a relative path start at the file's folder.
    pub(super) fn read(
        root: Value,
        locate: impl FnOnce(String) -> OsString,
    ) -> Result<Self, String> {
        let table = match root {
            Value::Table(table) => normalized(table)?,
            path => Table::from_iter([("path".to_owned(), path)]),
        };
        check_keys(&table, &ROOT_KEYS, " in a [[root]] table")?;
        let access = Access {
            endpoint: optional(&table, "endpoint", text)?,
            region: optional(&table, "region", text)?,
            profile: optional(&table, "profile", text)?,
            anonymous: optional(&table, "anonymous", boolean)?.unwrap_or(false),
            requester_pays: optional(&table, "requester-pays", boolean)?.unwrap_or(false),
            path_style: optional(&table, "path-style", boolean)?,
            ..Access::default()
        };
        let price = |value| {
            dollars(&text("price", value)?).map_err(|problem| format!("`price`: {problem}"))
        };
        let prices = match table.get("price") {
            None => Vec::new(),
            Some(Value::Table(classes)) => classes
                .iter()
                .map(|(name, value)| Ok((Some(class(name)?), price(value)?)))
                .collect::<Result<_, String>>()?,
            Some(value) => vec![(None, price(value)?)],
        };
        let path = optional(&table, "path", text)?.ok_or("a [[root]] table has no `path`")?;
        Ok(Self { path: locate(path), access, prices })
    }
}

impl GroupTable {
    pub(super) fn read(table: Table) -> Result<Self, String> {
        let mut table = normalized(table)?;
        let rules = TierArgs::augment_args(clap::Command::new("").no_binary_name(true));
        let rule_keys = Vec::from_iter(rules.get_arguments().filter_map(clap::Arg::get_long));
        check_keys(&table, &[&GROUP_KEYS, &rule_keys[..]].concat(), " in a [[group]] table")?;
        let given = table.iter().filter(|(key, _)| rule_keys.contains(&key.as_str()));
        let words = given
            .map(|(key, value)| Ok(format!("--{key}={}", text(key, value)?)))
            .collect::<Result<Vec<_>, String>>()?;
        let parsed = rules
            .clone()
            .try_get_matches_from(&words)
            .and_then(|it| TierArgs::from_arg_matches(&it));
        let tier = Some(parsed.map_err(|error| super::first_paragraph(&error))?.tier())
            .filter(|_| !words.is_empty());
        let name = optional(&table, "name", text)?.ok_or("a [[group]] table has no `name`")?;
        let patterns = items(
            table.remove("pattern").ok_or_else(|| format!("the group {name} has no `pattern`"))?,
        );
        let pattern = |value| {
            Pattern::new(&text("pattern", value)?)
                .map_err(|problem| format!("in the group {name}, {problem}"))
        };
        let patterns = patterns.iter().map(pattern).collect::<Result<_, _>>()?;
        let labels = match table.remove("labels") {
            None => Default::default(),
            Some(Value::Table(labels)) => labels
                .iter()
                .map(|(label, value)| Ok((label.clone(), text(label, value)?)))
                .collect::<Result<_, String>>()?,
            Some(_) => {
                return Err("`labels` must be a table, such as { team = \"payments\" }".into());
            }
        };
        Ok(Self { group: NamedGroup::new(name, patterns, labels)?, tier })
    }
}
