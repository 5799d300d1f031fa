//! A page as XML. S3's entries are as long as its own.

use jiff::fmt::{rfc2822, temporal};
use percent_encoding::utf8_percent_encode;
use quick_xml::escape::escape;

use super::ESCAPED_IN_KEY;
use super::listing::Page;

const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

pub(super) fn s3(page: &Page<'_>, url_encoded: bool, class: fn(&str) -> &'static str) -> String {
    const TIMES: temporal::DateTimePrinter = temporal::DateTimePrinter::new().precision(Some(3));
    let mut xml = String::with_capacity(400 * page.entries.len() + 1000);
    xml += DECLARATION;
    xml += "<ListBucketResult xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><MaxKeys>1000</MaxKeys>";
    for &(key, object) in &page.entries {
        xml += if object.is_some() { "<Contents><Key>" } else { "<CommonPrefixes><Prefix>" };
        write_key(key, url_encoded, &mut xml);
        let Some(object) = object else {
            xml += "</Prefix></CommonPrefixes>";
            continue;
        };
        xml += "</Key><LastModified>";
        TIMES.print_timestamp(&object.timestamp(), &mut xml).unwrap();
        xml += "</LastModified><ETag>&quot;9b2cf535f27731c97434364";
        xml += itoa::Buffer::new()
            .format(object.content.as_deref().map_or(535_398_532, crc32fast::hash));
        xml += "&quot;</ETag>\
            <ChecksumAlgorithm>CRC64NVME</ChecksumAlgorithm><ChecksumType>FULL_OBJECT</ChecksumType><Size>";
        xml += itoa::Buffer::new().format(object.size);
        xml += "</Size><StorageClass>";
        xml += class(key);
        xml += "</StorageClass></Contents>";
    }
    let (count, truncated) = (page.entries.len(), page.token.is_some());
    xml += &format!("<KeyCount>{count}</KeyCount><IsTruncated>{truncated}</IsTruncated>");
    if let Some(token) = &page.token {
        xml += &format!("<NextContinuationToken>{token}</NextContinuationToken>");
    }
    if url_encoded {
        xml += "<EncodingType>url</EncodingType>";
    }
    xml + "</ListBucketResult>"
}

fn write_key(key: &str, url_encoded: bool, xml: &mut String) {
    let is_plain = |plain, byte| plain & matches!(byte, b'-'..=b'9' | b'_' | b'a'..=b'z');
    match url_encoded {
        _ if key.bytes().fold(true, is_plain) => *xml += key,
        true => *xml += &utf8_percent_encode(key, ESCAPED_IN_KEY).to_string().replace("%20", "+"),
        false => *xml += &escape(key),
    }
}

pub(super) fn azure(page: &Page<'_>, hierarchical: bool) -> String {
    let mut xml = format!("{DECLARATION}<EnumerationResults><Blobs>");
    for &(key, object) in &page.entries {
        let name = match key.contains(char::is_control) {
            true => format!(
                "<Name Encoded=\"true\">{}</Name>",
                utf8_percent_encode(key, ESCAPED_IN_KEY)
            ),
            false => format!("<Name>{}</Name>", escape(key)),
        };
        xml += &object.map_or(format!("<BlobPrefix>{name}</BlobPrefix>"), |object| {
            let time = rfc2822::DateTimePrinter::new()
                .timestamp_to_rfc9110_string(&object.timestamp())
                .unwrap();
            let kind = if hierarchical { "<ResourceType>file</ResourceType>" } else { "" };
            format!(
                "<Blob>{name}<Properties><Last-Modified>{time}</Last-Modified>{kind}\
                 <Content-Length>{}</Content-Length></Properties></Blob>",
                object.size
            )
        });
    }
    format!(
        "{xml}</Blobs><NextMarker>{}</NextMarker></EnumerationResults>",
        page.token.as_deref().unwrap_or("")
    )
}
