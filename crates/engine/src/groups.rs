//! The groups that jobs are in, by their paths.

use std::collections::BTreeMap;

use chkscan_core::{Coverage, Pattern, PatternMatch, path};

const UNMATCHED: &str = "(other)";
/// The group of the files that are in no job.
pub const NO_JOB: &str = "(no job)";

/// A group of the configuration file.
#[derive(Clone, Debug)]
pub struct NamedGroup {
    /// It can hold the patterns' placeholders.
    name: String,
    patterns: Vec<Pattern>,
    labels: BTreeMap<String, String>,
}

/// The first named group that matches counts, then `by`. With neither, it is the folder above the job.
#[derive(Clone, Debug, Default)]
pub struct Grouping {
    /// From the configuration file.
    pub named: Vec<NamedGroup>,
    /// From `--group-by`.
    pub by: Option<Pattern>,
}

/// The group that a job is in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Membership {
    /// With its placeholders filled in.
    pub name: String,
    /// Those of the group, and the values of the pattern's placeholders.
    pub labels: BTreeMap<String, String>,
    /// A position among the named groups.
    pub named: Option<usize>,
}

impl NamedGroup {
    /// As it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// It fails if `name` has a placeholder that no pattern fills.
    pub fn new(
        name: String,
        patterns: Vec<Pattern>,
        labels: BTreeMap<String, String>,
    ) -> Result<Self, String> {
        let placeholders = name.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        let is_filled = |label: &str| patterns.iter().any(|it| it.has_placeholder(label));
        match placeholders.into_iter().find(|label| !is_filled(label)) {
            Some(label) => Err(format!("the group {name} has no pattern with {{{label}}}")),
            None => Ok(Self { name, patterns, labels }),
        }
    }
}

impl Membership {
    /// By its name or as `label=value`, in any letter case.
    pub(crate) fn is_meant_by(&self, word: &str) -> bool {
        let word = word.trim().trim_end_matches('/').to_lowercase();
        self.name.to_lowercase() == word
            || self
                .labels
                .iter()
                .any(|(label, value)| format!("{label}={value}").to_lowercase() == word)
    }
}

impl Grouping {
    /// Whether the user has said what the groups are.
    pub fn is_given(&self) -> bool {
        self.by.is_some() || !self.named.is_empty()
    }

    /// `job` is the folder of a job under these roots.
    pub fn of(&self, job: &[u8], coverage: &Coverage) -> Membership {
        let root = coverage.root_of(job).unwrap_or(job);
        for (position, group) in self.named.iter().enumerate() {
            if let Some(PatternMatch { values, .. }) =
                group.patterns.iter().find_map(|it| it.apply(job, coverage))
            {
                let fill = |name: String, (label, value): &(String, String)| {
                    name.replace(&format!("{{{label}}}"), value)
                };
                let name = values.iter().fold(group.name.clone(), fill);
                let labels = values.into_iter().chain(group.labels.clone()).collect();
                return Membership { name, labels, named: Some(position) };
            }
        }
        let (name, labels) = match self.by.as_ref().map(|pattern| pattern.apply(job, coverage)) {
            Some(Some(found)) => (found.name, found.values),
            None if self.named.is_empty() => {
                let above = path::parent(job)
                    .and_then(|it| it.strip_prefix(root))
                    .filter(|it| !it.is_empty());
                (path::display(above.unwrap_or(root)).into(), Vec::new())
            }
            _ => (UNMATCHED.into(), Vec::new()),
        };
        Membership { name, labels: labels.into_iter().collect(), named: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(pattern: Option<&str>, job: &str) -> String {
        let grouping =
            Grouping { named: Vec::new(), by: pattern.map(|it| Pattern::new(it).unwrap()) };
        grouping.of(job.as_bytes(), &Coverage::new(vec!["s3://b/cp/".into()], Vec::new())).name
    }

    #[test]
    fn patterns_match_whole_names_from_the_start() {
        for (pattern, name) in [
            ("{team}/{app}", "pay.eu/fraud-v2"),
            ("*/{app}-v*/", "fraud"),
            ("**/{app}-v2", "fraud"),
            ("s3://b/*/{team}", "pay.eu"),
            ("2", "pay.eu/fraud-v2"),
            ("pay.*", "pay.eu"),
            ("pay", UNMATCHED),
            ("pay.eu/**", "pay.eu/fraud-v2"),
        ] {
            assert_eq!(group(Some(pattern), "s3://b/cp/pay.eu/fraud-v2/id/"), name, "{pattern}");
        }
        assert!(
            ["", "{a}/{a}", "{a", "a}", "{}", "{a b}"].iter().all(|it| Pattern::new(it).is_err())
        );
    }

    #[test]
    fn with_no_pattern_it_is_the_folder_above() {
        assert_eq!(group(None, "s3://b/cp/a/b/id/"), "a/b");
        assert_eq!(group(None, "s3://b/cp/id/"), "s3://b/cp");
    }
}
