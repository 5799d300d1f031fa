//! The primitives of Java's `DataOutputStream`, bounds-checked.

use crate::error::{Error, Result};
use crate::model::JavaStr;

/// How deep handles or trailer objects may nest. Flink itself stays under 10.
const MAX_DEPTH: u8 = 32;

pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    len: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, len: bytes.len() }
    }

    pub(crate) fn offset(&self) -> usize {
        self.len - self.rest.len()
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub(crate) fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or(Error::CutShort)
    }

    #[inline]
    pub(crate) fn skip(&mut self, len: usize) -> Result<()> {
        self.take(len).map(drop)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(Error::CutShort)?;
        self.rest = rest;
        Ok(*head)
    }

    #[inline]
    pub(crate) fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub(crate) fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub(crate) fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    /// An `i64`, or `None` if it is negative.
    #[inline]
    pub(crate) fn size(&mut self) -> Result<Option<u64>> {
        Ok(u64::try_from(i64::from_be_bytes(self.array()?)).ok())
    }

    /// The length of a list. Nothing is allocated from it, so a wrong one just runs off the end.
    #[inline]
    pub(crate) fn count(&mut self) -> Result<usize> {
        usize::try_from(self.i32()?).map_err(|_| self.damaged("a count is negative"))
    }

    #[inline]
    pub(crate) fn utf(&mut self) -> Result<JavaStr<'a>> {
        let len = self.u16()?;
        self.take(len.into()).map(JavaStr)
    }

    pub(crate) fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.count()?;
        self.take(len)
    }

    pub(crate) fn skip_i64_list(&mut self) -> Result<()> {
        let count = self.count()?;
        self.skip(count.saturating_mul(8))
    }

    /// One level below `depth`, unless that is past the limit.
    pub(crate) fn deeper(&self, depth: u8) -> Result<u8> {
        if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(self.damaged("it nests too deeply")) }
    }

    #[cold]
    pub(crate) fn damaged(&self, what: &'static str) -> Error {
        Error::Damaged { what, offset: self.offset() }
    }

    /// For the tag that was just read.
    #[cold]
    pub(crate) fn unknown_tag(&self, what: &'static str, tag: u8) -> Error {
        Error::UnknownTag { what, tag, offset: self.offset() - 1 }
    }
}
