//! The properties trailer: one `CheckpointProperties` in Java's object serialization.

use std::ops::Range;

use crate::error::Result;
use crate::model::{Kind, Properties};
use crate::reader::Reader;

const STREAM_HEADER: [u8; 4] = [0xAC, 0xED, 0x00, 0x05];
const NULL: u8 = 0x70;
const REFERENCE: u8 = 0x71;
const CLASS: u8 = 0x72;
const OBJECT: u8 = 0x73;
const STRING: u8 = 0x74;
const END_OF_BLOCK: u8 = 0x78;
const ENUM: u8 = 0x7E;
const FIRST_REFERENCE: i32 = 0x7E_0000;

/// The most items and fields that a trailer may hold. Flink writes about 40.
const MAX_PARTS: usize = 4096;

/// Whatever a later value can refer back to by number.
#[derive(Clone)]
enum Item<'a> {
    /// A string, or an enum constant's name.
    Text(&'a [u8]),
    Class {
        fields: Range<usize>,
        parent: Option<usize>,
    },
    Other,
}

/// Field names are unique across the few classes involved, so one flat list of values is enough.
struct Trailer<'r, 'a> {
    input: &'r mut Reader<'a>,
    items: Vec<Item<'a>>,
    /// Type code and name, for all classes.
    fields: Vec<(u8, &'a [u8])>,
    /// Field name and value: a primitive's bytes, or text.
    values: Vec<(&'a [u8], &'a [u8])>,
}

pub(crate) fn parse(input: &mut Reader<'_>) -> Result<Option<Properties>> {
    if input.array()? != STREAM_HEADER {
        return Err(input.damaged("the properties trailer is missing"));
    }
    let mut trailer = Trailer {
        input,
        items: Vec::with_capacity(32),
        fields: Vec::with_capacity(16),
        values: Vec::with_capacity(16),
    };
    Ok(trailer.value(0)?.map(|_| trailer.properties()))
}

impl<'a> Trailer<'_, 'a> {
    fn properties(&self) -> Properties {
        let get = |field: &str| {
            let found = self.values.iter().find(|(name, _)| *name == field.as_bytes());
            found.map(|(_, value)| *value)
        };
        let flag = |field| get(field).is_some_and(|value| value != [0]);
        let kind = match (get("formatType"), get("name")) {
            (Some(b"NATIVE"), _) => Kind::NativeSavepoint,
            (Some(_), _) => Kind::CanonicalSavepoint,
            (None, Some(b"Full Checkpoint")) => Kind::FullCheckpoint,
            (None, _) => Kind::Checkpoint,
        };
        Properties {
            kind,
            discard_on_cancellation: flag("discardCancelled"),
            discard_on_failure: flag("discardFailed"),
        }
    }

    /// Reads one value and returns its item number, or `None` for null.
    fn value(&mut self, depth: u8) -> Result<Option<usize>> {
        let depth = self.input.deeper(depth)?;
        let number = match self.input.u8()? {
            NULL => return Ok(None),
            REFERENCE => {
                let number = self.input.i32()?.wrapping_sub(FIRST_REFERENCE);
                let known = usize::try_from(number).ok().filter(|&n| n < self.items.len());
                known.ok_or_else(|| self.input.damaged("the trailer refers to nothing"))?
            }
            STRING => {
                let text = self.input.utf()?.raw();
                self.add(Item::Text(text))?
            }
            ENUM => {
                self.value(depth)?; // its class
                let number = self.add(Item::Other)?;
                self.items[number] = Item::Text(self.text(depth)?);
                number
            }
            CLASS => self.class(depth)?,
            OBJECT => {
                let class = self.value(depth)?;
                let number = self.add(Item::Other)?;
                self.field_values(class, depth)?;
                number
            }
            tag => return Err(self.input.unknown_tag("trailer", tag)),
        };
        Ok(Some(number))
    }

    /// Reads one value, as text if it is any.
    fn text(&mut self, depth: u8) -> Result<&'a [u8]> {
        Ok(match self.value(depth)?.map(|number| &self.items[number]) {
            Some(Item::Text(text)) => text,
            _ => &[],
        })
    }

    fn class(&mut self, depth: u8) -> Result<usize> {
        self.input.utf()?; // name
        self.input.skip(8)?; // serial version
        let number = self.add(Item::Other)?;
        self.input.skip(1)?; // flags
        let first_field = self.fields.len();
        for _ in 0..self.input.u16()? {
            let (code, name) = (self.input.u8()?, self.input.utf()?.raw());
            if matches!(code, b'L' | b'[') {
                self.value(depth)?; // type name
            }
            self.check_size()?;
            self.fields.push((code, name));
        }
        let fields = first_field..self.fields.len();
        match self.input.u8()? {
            END_OF_BLOCK => {}
            tag => return Err(self.input.unknown_tag("trailer", tag)),
        }
        self.items[number] = Item::Class { fields, parent: self.value(depth)? };
        Ok(number)
    }

    fn field_values(&mut self, class: Option<usize>, depth: u8) -> Result<()> {
        let Some(class) = class else { return Ok(()) };
        let Item::Class { fields, parent } = self.items[class].clone() else {
            return Err(self.input.damaged("a trailer object has no class"));
        };
        self.field_values(parent, self.input.deeper(depth)?)?;
        for field in fields {
            let (code, name) = self.fields[field];
            let value = match code {
                b'Z' | b'B' => self.input.take(1)?,
                b'C' | b'S' => self.input.take(2)?,
                b'I' | b'F' => self.input.take(4)?,
                b'J' | b'D' => self.input.take(8)?,
                b'L' | b'[' => self.text(depth)?,
                _ => return Err(self.input.damaged("a trailer field has an unknown type")),
            };
            self.check_size()?;
            self.values.push((name, value));
        }
        Ok(())
    }

    fn add(&mut self, item: Item<'a>) -> Result<usize> {
        self.check_size()?;
        self.items.push(item);
        Ok(self.items.len() - 1)
    }

    fn check_size(&self) -> Result<()> {
        if self.items.len() + self.fields.len() + self.values.len() >= MAX_PARTS {
            return Err(self.input.damaged("the trailer is too large"));
        }
        Ok(())
    }
}
