//! Job ids are opaque and change at each deployment, so users name jobs by their paths.

use regex::bytes::Regex;

use crate::coverage::Coverage;

const LONGEST_PATTERN: usize = 1000;

/// Matches the start of a job's path, whole names at a time: below its root, or in full.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    regex: Regex,
    is_absolute: bool,
}

/// What a [`Pattern`] makes of one path.
pub struct PatternMatch {
    /// The values of the placeholders with `/` between them, or with no placeholder the matched text.
    pub name: String,
    /// Each placeholder with its value.
    pub values: Vec<(String, String)>,
}

impl Pattern {
    /// `*` is any part of a name, `**` any folders, and `{label}` a part to group by. A number
    /// stands for that many folders.
    pub fn new(text: &str) -> Result<Self, String> {
        let text = match text.trim().parse::<u8>() {
            Ok(depth @ 1..=32) => vec!["*"; depth.into()].join("/"),
            _ => text.trim().trim_start_matches("./").trim_end_matches('/').to_owned(),
        };
        if text.is_empty() || text.len() > LONGEST_PATTERN {
            return Err(format!(
                "a pattern takes 1 to {LONGEST_PATTERN} characters, as in {{team}}/{{app}}"
            ));
        }
        let (mut source, mut rest, mut labels) = (String::from("(?s)^("), &text[..], Vec::new());
        while let Some((literal, special)) = rest.find(['*', '{', '}']).map(|at| rest.split_at(at))
        {
            source += &regex::escape(literal);
            let wildcards = [("**/", "(?-u:.*/)??"), ("**", "(?-u:.*?)"), ("*", "(?-u:[^/]*)")];
            if let Some((after, meaning)) = wildcards
                .iter()
                .find_map(|(it, meaning)| Some((special.strip_prefix(it)?, meaning)))
            {
                (source, rest) = (source + meaning, after);
                continue;
            }
            let is_label = |label: &str| {
                label.starts_with(|c: char| c.is_ascii_alphabetic())
                    && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                    && !labels.contains(&label)
            };
            let placeholder = special
                .strip_prefix('{')
                .and_then(|it| it.split_once('}'))
                .filter(|(label, _)| is_label(label));
            let (label, after) = placeholder
                .ok_or("each placeholder takes a word of its own in braces, as in {team}/{app}")?;
            labels.push(label);
            (source, rest) = (format!("{source}(?P<{label}>(?-u:[^/]+))"), after);
        }
        let regex = Regex::new(&format!("{source}{})/", regex::escape(rest)))
            .map_err(|error| error.to_string())?;
        Ok(Self { regex, is_absolute: text.starts_with('/') || text.contains("://"), text })
    }

    /// In a spelling that [`Self::new`] takes.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it matches full paths, whatever the roots are.
    pub fn is_absolute(&self) -> bool {
        self.is_absolute
    }

    /// Whether `{label}` is in the pattern.
    pub fn has_placeholder(&self, label: &str) -> bool {
        self.regex.capture_names().any(|it| it == Some(label))
    }

    /// `folder` lies under these roots.
    pub fn apply(&self, folder: &[u8], coverage: &Coverage) -> Option<PatternMatch> {
        let start =
            if self.is_absolute { 0 } else { coverage.root_of(folder).unwrap_or(folder).len() };
        let found = self.regex.captures(&folder[start..])?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let labels = self.regex.capture_names().flatten();
        let values = Vec::from_iter(labels.map(|label| (label.to_owned(), text(&found[label]))));
        let name = match values.is_empty() {
            true => text(&found[1]),
            false => Vec::from_iter(values.iter().map(|it| &*it.1)).join("/"),
        };
        Some(PatternMatch { name, values })
    }
}
