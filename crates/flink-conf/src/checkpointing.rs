//! How a cluster is set to take checkpoints. A job can set all of this otherwise in its code.

use std::time::Duration;

use crate::{Error, FlinkConf, duration};

/// A value, and the key under which the file has it; or the default, and today's key.
#[derive(Clone, Copy, Debug)]
pub struct Setting<T> {
    pub key: &'static str,
    pub value: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    None,
    DeleteOnCancellation,
    RetainOnCancellation,
}

#[derive(Debug)]
pub struct Checkpointing {
    /// Zero if checkpointing is off.
    pub interval: Setting<Duration>,
    pub min_pause: Setting<Duration>,
    pub timeout: Setting<Duration>,
    pub retention: Setting<Retention>,
    pub retained: Setting<usize>,
    pub concurrent: Setting<usize>,
    pub tolerable_failures: Setting<usize>,
    pub exactly_once: Setting<bool>,
    pub unaligned: Setting<bool>,
    pub incremental: Setting<bool>,
    pub uses_rocksdb: Setting<bool>,
}

impl FlinkConf {
    pub fn checkpointing(&self) -> Result<Checkpointing, Error> {
        let span = |keys, default| {
            self.setting(keys, default, "a duration such as 10 min", duration::parse)
        };
        let count =
            |keys, default| self.setting(keys, default, "a whole number", |text| text.parse().ok());
        let switch = |keys| self.setting(keys, false, "true or false", |text| text.parse().ok());
        let retention = |text: &str| match text {
            "no_externalized_checkpoints" => Some(Retention::None),
            "delete_on_cancellation" => Some(Retention::DeleteOnCancellation),
            "retain_on_cancellation" => Some(Retention::RetainOnCancellation),
            _ => None,
        };
        let mode = |text: &str| {
            ["at_least_once", "exactly_once"].iter().position(|it| *it == text).map(|it| it == 1)
        };
        // Flink itself takes -1 for off.
        let interval =
            |text: &str| if text == "-1" { Some(Duration::ZERO) } else { duration::parse(text) };
        Ok(Checkpointing {
            interval: self.setting(
                &["execution.checkpointing.interval"],
                Duration::ZERO,
                "a duration such as 1 min",
                interval,
            )?,
            min_pause: span(&["execution.checkpointing.min-pause"], Duration::ZERO)?,
            timeout: span(&[crate::settings::TIMEOUT_KEY], Duration::from_secs(600))?,
            retention: self.setting(
                &["execution.checkpointing.externalized-checkpoint-retention"],
                Retention::None,
                "RETAIN_ON_CANCELLATION, DELETE_ON_CANCELLATION or NO_EXTERNALIZED_CHECKPOINTS",
                retention,
            )?,
            retained: count(
                &["execution.checkpointing.num-retained", "state.checkpoints.num-retained"],
                1,
            )?,
            concurrent: count(&["execution.checkpointing.max-concurrent-checkpoints"], 1)?,
            tolerable_failures: count(
                &["execution.checkpointing.tolerable-failed-checkpoints"],
                0,
            )?,
            exactly_once: self.setting(
                &["execution.checkpointing.mode"],
                true,
                "EXACTLY_ONCE or AT_LEAST_ONCE",
                mode,
            )?,
            unaligned: switch(&[
                "execution.checkpointing.unaligned.enabled",
                "execution.checkpointing.unaligned",
            ])?,
            incremental: switch(&[
                "execution.checkpointing.incremental",
                "state.backend.incremental",
            ])?,
            uses_rocksdb: self.setting(
                &["state.backend.type", "state.backend"],
                false,
                "a name",
                |text| Some(text.contains("rocksdb")),
            )?,
        })
    }

    /// `parse` gets the value in lower case.
    fn setting<T>(
        &self,
        keys: &[&'static str],
        default: T,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Setting<T>, Error> {
        let Some((key, text)) = keys.iter().find_map(|&key| Some((key, self.get(key)?))) else {
            return Ok(Setting { key: keys[0], value: default });
        };
        let value = parse(&text.to_lowercase())
            .ok_or_else(|| self.error(format!("{key} is not {expected}")))?;
        Ok(Setting { key, value })
    }
}
