//! The file from its header down to each subtask.

use crate::error::{Error, Result};
use crate::handles::{Direction, Layout, Parser};
use crate::model::{Collector, JavaStr, Metadata, Operator};
use crate::reader::Reader;
use crate::trailer;

/// The first four bytes of every `_metadata` since Flink 1.1.
pub const MAGIC: [u8; 4] = [0x49, 0x60, 0x67, 0x2D];
const MASTER_STATE_MAGIC: [u8; 4] = [0xC9, 0x6B, 0x16, 0x96];

/// Parses a whole `_metadata`. It succeeds only if every byte is accounted for.
pub fn parse<'a, C: Collector<'a>>(bytes: &'a [u8]) -> Result<(Metadata<'a>, C)> {
    let version = version(bytes)?;
    let attempt = |layout| Parser::new(bytes, version, layout).file();
    attempt(Layout::Current).or_else(|error| {
        let older: &[Layout] =
            if version == 3 { &[Layout::Flink1_14, Layout::Flink1_11] } else { &[] };
        older.iter().find_map(|&layout| attempt(layout).ok()).ok_or(error)
    })
}

fn version(bytes: &[u8]) -> Result<u8> {
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(Error::UnknownMagic);
    }
    let mut input = Reader::new(bytes);
    input.skip(MAGIC.len())?;
    match input.i32()? {
        version @ 1..=6 => Ok(version as u8),
        other => Err(Error::UnknownVersion(other)),
    }
}

impl<'a, C: Collector<'a>> Parser<'a, C> {
    fn file(mut self) -> Result<(Metadata<'a>, C)> {
        self.input.skip(8)?; // magic, version
        let checkpoint_id =
            self.input.size()?.ok_or_else(|| self.input.damaged("the id is negative"))?;

        let mut master_states = Vec::new();
        if self.version >= 2 {
            for _ in 0..self.input.count()? {
                master_states.push(self.master_state()?);
            }
        }
        let mut operators = Vec::new();
        for index in 0..self.input.count()? {
            self.operator = index;
            operators.push(self.operator_entry()?);
        }
        let properties = if self.version >= 4 { trailer::parse(&mut self.input)? } else { None };

        // With no checksum or end marker, this is the only proof that the layout was right.
        if !self.input.is_at_end() {
            return Err(self.input.damaged("bytes follow the end"));
        }
        let metadata = Metadata {
            version: self.version,
            checkpoint_id,
            master_states,
            operators,
            properties,
            has_changelog: self.has_changelog,
            has_channel_state: self.has_channel_state,
            has_database_files: self.has_database_files,
            has_canonical_state: self.has_canonical_state,
        };
        Ok((metadata, self.collector))
    }

    fn master_state(&mut self) -> Result<JavaStr<'a>> {
        if self.input.array()? != MASTER_STATE_MAGIC {
            return Err(self.input.damaged("a master state lacks its magic number"));
        }
        let mut state = Reader::new(self.input.bytes()?);
        let name = state.skip(4).and_then(|()| state.utf()); // after the hook's version
        name.map_err(|_| self.input.damaged("a master state has no name"))
    }

    fn operator_entry(&mut self) -> Result<Operator<'a>> {
        let mut operator = Operator::default();
        if self.version >= 5 {
            let present = |text: JavaStr<'a>| (!text.raw().is_empty()).then_some(text);
            operator.name = present(self.input.utf()?);
            operator.uid = present(self.input.utf()?);
        }
        operator.id = u128::from_be_bytes(self.input.array()?);
        operator.parallelism = self.input.i32()?;
        operator.max_parallelism = self.input.i32()?;

        if self.version <= 2 {
            self.input.skip(4)?; // chain length
            operator.subtasks = self.input.count()?;
        } else {
            operator.coordinator_bytes = self.coordinator_state()?;
            match usize::try_from(self.input.i32()?) {
                Ok(count) => operator.subtasks = count,
                Err(_) => operator.fully_finished = true,
            }
        }
        for _ in 0..operator.subtasks {
            let index = self.input.i32()?;
            if index < 0 && self.version >= 3 {
                operator.finished_subtasks += 1;
            } else {
                self.subtask()?;
            }
        }
        Ok(operator)
    }

    fn subtask(&mut self) -> Result<()> {
        if self.version <= 2 {
            self.input.skip(8)?; // duration
            self.list(Self::stream)?; // legacy state
        }
        // Each kind of state comes twice: managed, then raw.
        self.list(Self::operator_state)?;
        self.list(Self::operator_state)?;
        self.keyed_state(0)?;
        self.keyed_state(0)?;
        if self.version >= 3 {
            self.list(|parser| parser.channel_state(Direction::Input))?;
            self.list(|parser| parser.channel_state(Direction::Output))?;
        }
        Ok(())
    }
}
