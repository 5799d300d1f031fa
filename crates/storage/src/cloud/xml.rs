//! Reads replies in place. A page that only looks whole could hide a `_metadata` and so make live
//! files look deletable; hence anything unexpected is a flaw, never an empty page.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

pub(crate) type Flaw = &'static str;
const NOT_XML: Flaw = "it is not well-formed XML";

/// Walks a document of nested elements, borrowing from it.
pub(super) struct Xml<'a>(Reader<&'a [u8]>);

impl<'a> Xml<'a> {
    /// Enters the root element.
    pub(super) fn open(body: &'a [u8], root: &str) -> Result<Self, Flaw> {
        let mut xml = Self(Reader::from_reader(body));
        xml.0.config_mut().expand_empty_elements = true;
        match xml.child() {
            Ok(Some(element)) if element.local_name().into_inner() == root => Ok(xml),
            _ => Err("it is another kind of document"),
        }
    }

    /// Enters the next child, or leaves the current element.
    pub(super) fn child(&mut self) -> Result<Option<BytesStart<'a>>, Flaw> {
        loop {
            match self.0.read_event().map_err(|_| NOT_XML)? {
                Event::Start(element) => return Ok(Some(element)),
                Event::End(_) => return Ok(None),
                Event::Eof => return Err("it breaks off"),
                _ => {}
            }
        }
    }

    /// The text of the element just entered, which it leaves.
    pub(super) fn text(&mut self, element: &BytesStart<'_>) -> Result<Cow<'a, str>, Flaw> {
        let raw = self.0.read_text(element.name()).map_err(|_| NOT_XML)?.into_inner();
        match memchr::memchr2(b'&', b'<', raw.as_bytes()) {
            None => Ok(raw),
            Some(_) if raw.contains('<') => Err("it has markup in place of text"),
            Some(_) => Ok(unescape(&raw).map_err(|_| NOT_XML)?.into_owned().into()),
        }
    }

    /// A checksum of the text of the element just entered, which it leaves.
    pub(super) fn tag(&mut self, element: &BytesStart<'_>) -> Result<Option<u32>, Flaw> {
        let raw = self.0.read_text(element.name()).map_err(|_| NOT_XML)?.into_inner();
        Ok((!raw.is_empty()).then(|| crc32fast::hash(raw.as_bytes())))
    }

    pub(super) fn skip(&mut self, element: &BytesStart<'_>) -> Result<(), Flaw> {
        self.0.read_to_end(element.name()).map(drop).map_err(|_| NOT_XML)
    }

    /// Checks that nothing follows the root element.
    pub(super) fn close(mut self) -> Result<(), Flaw> {
        loop {
            match self.0.read_event() {
                Ok(Event::Eof) => return Ok(()),
                Ok(Event::Text(text)) if text.trim().is_empty() => {}
                Ok(Event::Comment(_)) => {}
                _ => return Err("something follows its end"),
            }
        }
    }
}
