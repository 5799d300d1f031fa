//! `--config FILE`. Its keys are the long options, so they become arguments and each option is
//! defined once, in `args/`. Only `tables.rs` and `clusters.rs` read what no flag can say.

mod clusters;
mod tables;
mod values;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use chkscan_storage::Location;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser};
use toml::{Table, Value};

use crate::args::Cli;
use crate::exit::Failure;

use tables::GroupTable;
pub(crate) use tables::{RootTable, Tables};
use values::{boolean, check_keys, items, normalized, text};

/// Relative paths in these start at the file's own folder, wherever cron starts the command.
const PATH_KEYS: [&str; 6] = ["roots", "flink-conf", "index", "output", "log", "quarantine"];
/// Deleting takes a word on the command line.
const NOT_KEYS: [&str; 3] = ["config", "yes", "restore"];

/// These say what to show, and where. In any other list, each item keeps files, so lists add up.
const REPLACED_LISTS: [&str; 4] = ["job", "group", "state", "output"];

/// The command line, completed by the file that it names.
pub(crate) fn parse_command_line() -> Result<(Cli, Tables), Failure> {
    let arguments = Vec::from_iter(std::env::args_os());
    complete(&Cli::command().get_matches_from(&arguments), arguments)
}

/// The same for a command line that chkscan suggests.
pub(crate) fn parse_suggestion(arguments: Vec<OsString>) -> Result<(Cli, Tables), Failure> {
    let matches = Cli::command().try_get_matches_from(&arguments);
    complete(&matches.map_err(|error| Failure::Usage(first_paragraph(&error)))?, arguments)
}

fn complete(matches: &ArgMatches, mut arguments: Vec<OsString>) -> Result<(Cli, Tables), Failure> {
    let all = Cli::command();
    let typed = Cli::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let (Some(file), Some((name, given))) = (typed.command.config(), matches.subcommand()) else {
        return Ok((typed, Tables::default()));
    };
    let in_file =
        |problem: String| Failure::Usage(format!("cannot use {}: {problem}", file.display()));

    let mut reader = Reader {
        all: &all,
        name,
        given,
        file: &file,
        words: Vec::new(),
        tables: Tables::default(),
    };
    reader.read().map_err(in_file)?;
    let Reader { words, tables, .. } = reader;
    arguments.splice(2..2, words);
    let cli = Cli::try_parse_from(arguments).map_err(|error| in_file(first_paragraph(&error)))?;
    Ok((cli, tables))
}

fn first_paragraph(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let paragraph = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    paragraph.split_whitespace().collect::<Vec<_>>().join(" ")
}

struct Reader<'a> {
    all: &'a clap::Command,
    /// The command that is being run, and what was typed for it.
    name: &'a str,
    given: &'a ArgMatches,
    file: &'a Path,
    words: Vec<OsString>,
    tables: Tables,
}

impl Reader<'_> {
    fn read(&mut self) -> Result<(), String> {
        let mut entries = normalized(parse(self.file)?)?;
        let commands: Vec<_> = self.all.get_subcommands().collect();
        let keys = commands.iter().flat_map(|command| keys_of(command));
        let known: Vec<_> = keys
            .chain(commands.iter().map(|it| it.get_name()))
            .chain(["roots", "root", "cluster"])
            .collect();
        check_keys(&entries, &known, "")?;

        for cluster in entries.remove("cluster").into_iter().flat_map(items) {
            let cluster = clusters::ClusterTable::read(cluster, self.file)?;
            if self.tables.logins.insert(cluster.address.clone(), cluster.login).is_some() {
                return Err(format!("two [[cluster]] tables are for {}", cluster.address));
            }
        }

        // As text, `group` is the option of that name.
        if let Some(groups) = entries.remove("group") {
            let mut names = Vec::new();
            for group in items(groups) {
                match group {
                    Value::Table(table) => self.tables.groups.push(GroupTable::read(table)?),
                    name => names.push(name),
                }
            }
            entries.insert("group".into(), names.into());
        }
        let mut sections = BTreeMap::new();
        for command in &commands {
            let name = command.get_name();
            let Some(value) = entries.remove(name) else { continue };
            let Value::Table(table) = value else {
                return Err(format!("`{name}` must be a table: [{name}]"));
            };
            let table = normalized(table)?;
            check_keys(&table, &keys_of(command).collect::<Vec<_>>(), &format!(" in [{name}]"))?;
            sections.insert(name, table);
        }
        // A table named after a command is for it alone, with two exceptions: what one protects
        // is protected in all, and `apply` obeys all that would go into a new plan.
        let protected = sections.values_mut().filter_map(|table| table.remove("protect"));
        let protected = Vec::from_iter(protected.map(|paths| ("protect".to_owned(), paths)));
        let of_plan = sections.get("plan").filter(|_| self.name == "apply").cloned();
        let own = self.all.find_subcommand(self.name).expect("it was parsed from this command");
        let option = |key: &str| own.get_arguments().find(|it| it.get_long() == Some(key));
        let tables = of_plan.into_iter().chain(sections.remove(self.name)).flatten();
        for (key, mut value) in tables.chain(protected) {
            if let Some(earlier) =
                entries.remove(&key).filter(|_| option(&key).is_some_and(adds_up))
            {
                value = [items(earlier), items(value)].concat().into();
            }
            entries.insert(key, value);
        }
        for (key, value) in entries {
            match option(&key) {
                Some(option) => self.add_option(option, &key, value)?,
                None if key == "roots" || key == "root" => {
                    for root in items(value) {
                        self.tables
                            .roots
                            .push(RootTable::read(root, |path| self.located("roots", path))?);
                    }
                }
                // It is another command's.
                None => {}
            }
        }
        Ok(())
    }

    fn add_option(&mut self, option: &Arg, key: &str, value: Value) -> Result<(), String> {
        let is_list = matches!(option.get_action(), ArgAction::Append);
        let is_typed = |id| self.given.value_source(id) == Some(ValueSource::CommandLine);
        // The file's outputs are for what the file selects, and others rely on that.
        let is_for_another_selection = key == "output"
            && self.name == "report"
            && ["jobs", "groups", "states"].into_iter().any(is_typed);
        if !adds_up(option) && is_typed(option.get_id().as_str()) || is_for_another_selection {
            return Ok(());
        }
        if !option.get_action().takes_values() {
            self.words.extend(boolean(key, &value)?.then(|| format!("--{key}").into()));
            return Ok(());
        }
        if option.is_require_equals_set() {
            self.words.push(format!("--{key}={}", boolean(key, &value)?).into());
            return Ok(());
        }
        for item in if is_list { items(value) } else { vec![value] } {
            let mut word = OsString::from(format!("--{key}="));
            word.push(self.located(key, text(key, &item)?));
            self.words.push(word);
        }
        Ok(())
    }

    fn located(&self, key: &str, value: String) -> OsString {
        match Location::parse(OsStr::new(&value).as_bytes()) {
            Ok(Location::Local(path))
                if PATH_KEYS.contains(&key) && !["-", "FLINK_PROPERTIES"].contains(&&*value) =>
            {
                self.file.with_file_name("").join(path).into()
            }
            _ => value.into(),
        }
    }
}

fn adds_up(option: &Arg) -> bool {
    matches!(option.get_action(), ArgAction::Append)
        && option.get_long().is_some_and(|key| !REPLACED_LISTS.contains(&key))
}

fn parse(file: &Path) -> Result<Table, String> {
    let text = chkscan_flink_conf::read_text(file)?;
    // toml's own report quotes the line, which could hold a secret.
    text.parse().map_err(|error: toml::de::Error| {
        let before = text.as_bytes().iter().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|&&byte| byte == b'\n').count();
        format!("it is not valid TOML at line {line}: {}", error.message())
    })
}

fn keys_of(command: &clap::Command) -> impl Iterator<Item = &str> {
    command.get_arguments().filter_map(Arg::get_long).filter(|key| !NOT_KEYS.contains(key))
}
