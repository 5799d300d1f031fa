//! The XML of a List Blobs reply.

use std::borrow::Cow;

use jiff::fmt::rfc2822::DateTimeParser;
use percent_encoding::percent_decode_str;
use quick_xml::events::BytesStart;

use crate::cloud::xml::{Flaw, Xml};
use crate::remote::{Object, Page};

#[derive(Default)]
pub(super) struct Reply {
    pub(super) page: Page,
    /// Only an account with a hierarchical namespace tells files from directories.
    pub(super) is_hierarchical: bool,
}

pub(super) fn read(body: &[u8]) -> Result<Reply, Flaw> {
    let mut xml = Xml::open(body, "EnumerationResults")?;
    let mut reply = Reply::default();
    let (mut has_blobs, mut marker) = (false, None);
    while let Some(element) = xml.child()? {
        match element.local_name().into_inner() {
            "Blobs" => {
                has_blobs = true;
                while let Some(entry) = xml.child()? {
                    read_entry(&mut xml, &entry, &mut reply)?;
                }
            }
            "NextMarker" => marker = Some(xml.text(&element)?),
            "Error" => return Err("it carries an error"),
            _ => xml.skip(&element)?,
        }
    }
    xml.close()?;
    let marker = marker
        .filter(|_| has_blobs)
        .ok_or("it lacks its blobs, or does not say whether more follow")?;
    reply.page.next = (!marker.is_empty()).then(|| marker.into_owned());
    Ok(reply)
}

fn read_entry(xml: &mut Xml<'_>, entry: &BytesStart<'_>, reply: &mut Reply) -> Result<(), Flaw> {
    static TIMES: DateTimeParser = DateTimeParser::new();
    let (mut name, mut size, mut modified, mut is_directory) = (None, None, None, false);
    let (mut class, mut tag) = (0, None);
    while let Some(element) = xml.child()? {
        match element.local_name().into_inner() {
            "Name" => name = Some(read_name(xml, &element)?),
            "Properties" => {
                while let Some(field) = xml.child()? {
                    match field.local_name().into_inner() {
                        "Content-Length" => size = xml.text(&field)?.trim().parse().ok(),
                        "Last-Modified" => {
                            modified = TIMES.parse_timestamp(xml.text(&field)?.trim()).ok()
                        }
                        "Etag" => tag = xml.tag(&field)?,
                        "AccessTier" => class = reply.page.class_number(&xml.text(&field)?),
                        "ResourceType" => {
                            let kind = xml.text(&field)?;
                            reply.is_hierarchical |= !kind.is_empty();
                            is_directory = kind == "directory";
                        }
                        _ => xml.skip(&field)?,
                    }
                }
            }
            _ => xml.skip(&element)?,
        }
    }
    match (entry.local_name().into_inner(), name, size.zip(modified)) {
        ("BlobPrefix", Some(name), _) => reply.page.folders.push(name.into_owned()),
        ("Blob", Some(name), _) if is_directory => {
            reply.page.folders.push([&name, &b"/"[..]].concat())
        }
        ("Blob", Some(name), Some((size, modified))) => {
            reply
                .page
                .push(&name, Object { class, tag, ..Object::new(size, modified.as_millisecond()) });
        }
        _ => return Err("an entry lacks its name, size or time"),
    }
    Ok(())
}

/// A name that XML cannot hold is percent-encoded, and marked so.
fn read_name<'a>(xml: &mut Xml<'a>, element: &BytesStart<'_>) -> Result<Cow<'a, [u8]>, Flaw> {
    let encoded = element.try_get_attribute("Encoded").ok().flatten();
    Ok(match xml.text(element)? {
        text if encoded.is_some_and(|it| it.value == "true") => {
            percent_decode_str(&text).collect::<Vec<_>>().into()
        }
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &str = "\u{FEFF}<?xml version=\"1.0\"?><EnumerationResults ContainerName=\"c\"><Blobs>\
        <BlobPrefix><Name>a%20/</Name></BlobPrefix>\
        <Blob><Name Encoded=\"true\">b%EF%BF%BF+</Name><Properties><Content-MD5 />\
        <Last-Modified>Thu, 01 Jan 1970 00:00:02 GMT</Last-Modified><Content-Length>7</Content-Length>\
        </Properties><OrMetadata /></Blob></Blobs><NextMarker /></EnumerationResults>";

    #[test]
    fn names_are_decoded_only_where_marked() {
        let Reply { page, is_hierarchical } = read(WHOLE.as_bytes()).unwrap();
        assert_eq!(
            (page.key(0), page.object(0).size, page.object(0).modified),
            ("b\u{FFFF}+".as_bytes(), 7, 2000)
        );
        assert_eq!(
            (page.folders, page.next, is_hierarchical),
            (vec![b"a%20/".to_vec()], None, false)
        );
    }

    #[test]
    fn a_directory_is_no_file() {
        let body = WHOLE.replace("<Content-MD5 />", "<ResourceType>directory</ResourceType>");
        let Reply { page, is_hierarchical } = read(body.as_bytes()).unwrap();
        assert_eq!((page.len(), page.folders.len(), is_hierarchical), (0, 2, true));
    }

    #[test]
    fn a_reply_that_only_looks_whole_is_refused() {
        let cut = (3..WHOLE.len()).map(|len| WHOLE[..len].to_owned());
        let changed = [
            "<EnumerationResults><NextMarker/></EnumerationResults>".into(),
            "<Error><Code>InternalError</Code></Error>".into(),
            WHOLE.replace("<NextMarker />", ""),
            WHOLE.replace("<Content-Length>7</Content-Length>", ""),
            WHOLE.replace("BlobPrefix", "Other"),
        ];
        for body in cut.chain(changed) {
            assert!(read(body.as_bytes()).is_err(), "{body}");
        }
    }
}
