//! The XML of a `ListObjectsV2` reply.

use std::borrow::Cow;

use jiff::fmt::temporal::DateTimeParser;
use percent_encoding::percent_decode;

use crate::cloud::xml::{Flaw, Xml};
use crate::remote::{Object, Page};

pub(super) fn page(body: &[u8]) -> Result<Page, Flaw> {
    let mut xml = Xml::open(body, "ListBucketResult")?;
    let mut page = Page::default();
    let (mut truncated, mut key_count, mut url_encoded) = (None, None, false);
    while let Some(element) = xml.child()? {
        match element.local_name().into_inner() {
            "Contents" => object(&mut xml, &mut page)?,
            "CommonPrefixes" => {
                while let Some(prefix) = xml.child()? {
                    page.folders.push(xml.text(&prefix)?.into_owned().into_bytes());
                }
            }
            "IsTruncated" => truncated = xml.text(&element)?.trim().parse::<bool>().ok(),
            "KeyCount" => key_count = xml.text(&element)?.trim().parse::<usize>().ok(),
            "EncodingType" => url_encoded = xml.text(&element)?.trim() == "url",
            "NextContinuationToken" => page.next = Some(xml.text(&element)?.into_owned()),
            "Error" => return Err("it carries an error"),
            _ => xml.skip(&element)?,
        }
    }
    xml.close()?;

    page.next.take_if(|token| token.is_empty());
    match (truncated, &page.next) {
        (None, _) => return Err("it does not say whether more follows"),
        (Some(true), None) => return Err("it is cut off, with no token to go on from"),
        (Some(false), Some(_)) => return Err("it claims to be the last page, yet has a next one"),
        _ => {}
    }
    // Stores differ in whether they count folders.
    if key_count
        .is_some_and(|count| count != page.len() && count != page.len() + page.folders.len())
    {
        return Err("its number of keys is not the one that it states");
    }
    Ok(if url_encoded { url_decode_all(page) } else { page })
}

fn object(xml: &mut Xml<'_>, page: &mut Page) -> Result<(), Flaw> {
    static TIMES: DateTimeParser = DateTimeParser::new();
    let (mut key, mut size, mut modified) = (None, None, None);
    let (mut class, mut tag) = (0, None);
    while let Some(field) = xml.child()? {
        match field.local_name().into_inner() {
            "Key" if key.is_some() => return Err("an entry has two keys"),
            "Key" => key = Some(xml.text(&field)?),
            "Size" => size = xml.text(&field)?.trim().parse().ok(),
            "LastModified" => modified = TIMES.parse_timestamp(xml.text(&field)?.trim()).ok(),
            "ETag" => tag = xml.tag(&field)?,
            "StorageClass" => class = page.class_number(&xml.text(&field)?),
            _ => xml.skip(&field)?,
        }
    }
    let (Some(key), Some(size), Some(modified)) = (key, size, modified) else {
        return Err("an entry lacks its key, size or time");
    };
    page.push(
        key.as_bytes(),
        Object { class, tag, ..Object::new(size, modified.as_millisecond()) },
    );
    Ok(())
}

/// A separate pass, since MinIO states the encoding after the keys.
fn url_decode_all(page: Page) -> Page {
    if page.folders.is_empty() && page.keys().all(is_verbatim) {
        return page;
    }
    page.filter_map(|key| Some(url_decode(key)))
}

fn is_verbatim(encoded: &[u8]) -> bool {
    memchr::memchr2(b'%', b'+', encoded).is_none()
}

fn url_decode(encoded: &[u8]) -> Cow<'_, [u8]> {
    if is_verbatim(encoded) {
        return encoded.into();
    }
    let spaced: Vec<u8> =
        encoded.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    percent_decode(&spaced).collect::<Vec<u8>>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(keys: &[&str], rest: &str) -> String {
        let entry = |key: &&str| {
            format!(
                "\n <Contents><Key>{key}</Key><LastModified>1970-01-01T00:00:01.500Z</LastModified>\
                 <ETag>&#34;e&#34;</ETag><Size>7</Size><Owner><ID/><Key>x</Key></Owner></Contents>"
            )
        };
        let entries: String = keys.iter().map(entry).collect();
        format!(
            "<?xml version=\"1.0\"?>\n<ListBucketResult xmlns=\"x\">{entries}{rest}</ListBucketResult>\n"
        )
    }

    fn keys(body: &str) -> Vec<String> {
        let page = page(body.as_bytes()).unwrap();
        page.keys().map(|key| String::from_utf8(key.to_vec()).unwrap()).collect()
    }

    const LAST: &str = "<IsTruncated>false</IsTruncated>";

    #[test]
    fn keys_are_decoded_only_if_the_reply_says_so() {
        let raw = [" a+b%0A&amp; ", "c"];
        assert_eq!(keys(&listing(&raw, LAST)), [" a+b%0A& ", "c"]);
        let encoded = listing(&raw, &format!("{LAST}<EncodingType>url</EncodingType>"));
        assert_eq!(keys(&encoded), [" a b\n& ", "c"]);
        assert_eq!(
            page(encoded.as_bytes()).unwrap().object(0),
            Object { tag: Some(crc32fast::hash(b"&#34;e&#34;")), ..Object::new(7, 1500) }
        );
    }

    #[test]
    fn no_part_of_a_reply_passes_for_a_page() {
        let body = listing(&["a", "b"], LAST);
        for len in 0..body.trim_end().len() {
            assert!(page(&body.as_bytes()[..len]).is_err(), "{len}");
        }
    }

    #[test]
    fn a_reply_that_only_looks_whole_is_refused() {
        let whole = listing(&["a"], LAST);
        for body in [
            "<Error><Code>InternalError</Code></Error>".into(),
            "<html><body>Sign in</body></html>".into(),
            "<ListBucketResult/>".into(),
            listing(&["a"], ""),
            listing(&["a"], "<IsTruncated>true</IsTruncated>"),
            listing(&["a"], "<IsTruncated>true</IsTruncated><NextContinuationToken/>"),
            listing(&["a"], &format!("{LAST}<NextContinuationToken>t</NextContinuationToken>")),
            listing(&["a"], &format!("{LAST}<KeyCount>2</KeyCount>")),
            listing(&["a"], &format!("{LAST}<Error><Code>InternalError</Code></Error>")),
            whole.replace("<Size>7</Size>", ""),
            whole.replace("1970", "soon"),
            whole.replace("</Contents>", "</Other>"),
            whole.repeat(2),
        ] {
            assert!(page(body.as_bytes()).is_err(), "{body}");
        }
    }
}
