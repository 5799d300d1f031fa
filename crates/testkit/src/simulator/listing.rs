//! `ListObjectsV2`, with entries as long as S3's own.

use std::ops::Bound::{Excluded, Included, Unbounded};

use jiff::fmt::temporal::DateTimePrinter;
use percent_encoding::utf8_percent_encode;

use super::{BUCKET, ESCAPED_IN_KEY};
use crate::{Object, Tree};

pub(super) struct Query {
    pub(super) prefix: String,
    pub(super) after: String,
    pub(super) max_keys: usize,
    /// Pages so far. It makes each token a new one, also after an empty page.
    serial: u64,
    by_folder: bool,
    url_encoded: bool,
}

impl Query {
    pub(super) fn parse(text: &str) -> Self {
        let get = |wanted: &str| {
            let mut pairs = form_urlencoded::parse(text.as_bytes());
            pairs.find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
        };
        let token = get("continuation-token").and_then(|token| {
            let (serial, key) = token.split_once("+/=")?;
            let key = percent_encoding::percent_decode_str(key).decode_utf8().ok()?;
            Some((serial.parse().ok()?, key.into_owned()))
        });
        let (serial, after) = token.unwrap_or_else(|| (0, get("start-after").unwrap_or_default()));
        Self {
            prefix: get("prefix").unwrap_or_default(),
            after,
            max_keys: get("max-keys").and_then(|count| count.parse().ok()).unwrap_or(1000),
            serial,
            by_folder: get("delimiter").is_some_and(|delimiter| delimiter == "/"),
            url_encoded: get("encoding-type").is_some(),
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
            None => Excluded(after.to_owned()),
        };
        tree.objects.range((start, Unbounded))
    }

    fn write_key(&self, key: &str, xml: &mut String) {
        if !self.url_encoded {
            return xml.push_str(&quick_xml::escape::escape(key));
        }
        if key
            .bytes()
            .fold(true, |plain, byte| plain & matches!(byte, b'-'..=b'9' | b'_' | b'a'..=b'z'))
        {
            return xml.push_str(key);
        }
        xml.push_str(&utf8_percent_encode(key, ESCAPED_IN_KEY).to_string().replace("%20", "+"));
    }
}

/// A page of at most `len` entries.
pub(super) fn page(tree: &Tree, query: &Query, len: usize) -> String {
    let mut xml = String::with_capacity(400 * len.min(tree.objects.len()) + 1000);
    xml += "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
    xml += "<ListBucketResult xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">";
    xml += &format!("<Name>{BUCKET}</Name><MaxKeys>{}</MaxKeys>", query.max_keys);

    let (mut count, mut last) = (0, query.after.as_str());
    let mut objects = query.objects_after(tree, last);
    let truncated = loop {
        match objects.next().filter(|(key, _)| key.starts_with(&query.prefix)) {
            None => break false,
            Some(_) if count == len => break true,
            Some((key, object)) => match query.folder_of(key) {
                Some(folder) => {
                    xml += "<CommonPrefixes><Prefix>";
                    query.write_key(folder, &mut xml);
                    xml += "</Prefix></CommonPrefixes>";
                    last = folder;
                    objects = query.objects_after(tree, last);
                }
                None => {
                    write_object(query, key, object, &mut xml);
                    last = key;
                }
            },
        }
        count += 1;
    };

    xml += &format!("<KeyCount>{count}</KeyCount><IsTruncated>{truncated}</IsTruncated>");
    if truncated {
        let (serial, key) = (query.serial + 1, utf8_percent_encode(last, ESCAPED_IN_KEY));
        xml += &format!("<NextContinuationToken>{serial}+/={key}</NextContinuationToken>");
    }
    if query.url_encoded {
        xml += "<EncodingType>url</EncodingType>";
    }
    xml + "</ListBucketResult>"
}

fn write_object(query: &Query, key: &str, object: &Object, xml: &mut String) {
    const TIMES: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
    *xml += "<Contents><Key>";
    query.write_key(key, xml);
    *xml += "</Key><LastModified>";
    TIMES.print_timestamp(&object.timestamp(), &mut *xml).unwrap();
    *xml += "</LastModified><ETag>&quot;9b2cf535f27731c974343645a3985328&quot;</ETag>\
        <ChecksumAlgorithm>CRC64NVME</ChecksumAlgorithm><ChecksumType>FULL_OBJECT</ChecksumType><Size>";
    *xml += itoa::Buffer::new().format(object.size);
    *xml += "</Size><StorageClass>STANDARD</StorageClass></Contents>";
}
