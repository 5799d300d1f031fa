//! Which entries a page of a listing holds.

use std::ops::Bound::{Excluded, Included, Unbounded};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{Object, Tree};

/// S3's `ListObjectsV2`, or Azure's List Blobs.
pub(super) struct Query {
    pub(super) is_azure: bool,
    pub(super) prefix: String,
    /// Whether the request names a key to start at, and not a token.
    pub(super) seeks: bool,
    pub(super) after: String,
    pub(super) max_keys: usize,
    pub(super) url_encoded: bool,
    /// Pages so far. It makes each token a new one, also after an empty page.
    serial: u64,
    by_folder: bool,
}

pub(super) struct Page<'a> {
    /// A folder has no object.
    pub(super) entries: Vec<(&'a str, Option<&'a Object>)>,
    pub(super) token: Option<String>,
}

impl Query {
    pub(super) fn parse(text: &str) -> Self {
        let get = |wanted: &[&str]| {
            let mut pairs = form_urlencoded::parse(text.as_bytes());
            pairs.find(|(name, _)| wanted.contains(&&**name)).map(|(_, value)| value.into_owned())
        };
        let token = get(&["continuation-token", "marker"]).and_then(|token| {
            let (serial, key) = token.split_once("+/=")?;
            Some((serial.parse().ok()?, percent_decode_str(key).decode_utf8().ok()?.into_owned()))
        });
        let start = get(&["start-after", "startFrom"]);
        let seeks = token.is_none() && start.is_some();
        let (serial, after) = token.unwrap_or((0, start.unwrap_or_default()));
        Self {
            is_azure: get(&["comp"]).is_some(),
            prefix: get(&["prefix"]).unwrap_or_default(),
            seeks,
            after,
            max_keys: get(&["max-keys", "maxresults"])
                .and_then(|it| it.parse().ok())
                .unwrap_or(usize::MAX),
            url_encoded: get(&["encoding-type"]).is_some(),
            serial,
            by_folder: get(&["delimiter"]).is_some_and(|delimiter| delimiter == "/"),
        }
    }

    /// The folder that `key` is reported as, if any.
    fn folder_of<'a>(&self, key: &'a str) -> Option<&'a str> {
        let rest = key.strip_prefix(&self.prefix).filter(|_| self.by_folder)?;
        Some(&key[..self.prefix.len() + rest.find('/')? + 1])
    }

    /// The objects that follow the key or folder `after`.
    fn objects_after<'a>(
        &self,
        tree: &'a Tree,
        after: &str,
    ) -> impl Iterator<Item = (&'a String, &'a Object)> + use<'a> {
        let start = match self.folder_of(after) {
            // `0` is the character after `/`.
            Some(folder) => Included(format!("{}0", &folder[..folder.len() - 1])),
            None if after < self.prefix.as_str() => Included(self.prefix.clone()),
            None if self.is_azure && self.seeks => Included(after.to_owned()),
            None => Excluded(after.to_owned()),
        };
        tree.objects.range((start, Unbounded))
    }

    /// A page of at most `len` entries.
    pub(super) fn page<'a>(&self, tree: &'a Tree, len: usize) -> Page<'a> {
        let mut entries = Vec::with_capacity(len);
        let mut objects = self.objects_after(tree, &self.after);
        while let Some((key, object)) =
            objects.next().filter(|(key, _)| key.starts_with(&self.prefix))
        {
            if entries.len() == len {
                let last = entries.last().map_or(self.after.as_str(), |&(key, _)| key);
                let token = format!(
                    "{}+/={}",
                    self.serial + 1,
                    utf8_percent_encode(last, NON_ALPHANUMERIC)
                );
                return Page { entries, token: Some(token) };
            }
            match self.folder_of(key) {
                Some(folder) => {
                    entries.push((folder, None));
                    objects = self.objects_after(tree, folder);
                }
                None => entries.push((key.as_str(), Some(object))),
            }
        }
        Page { entries, token: None }
    }
}
