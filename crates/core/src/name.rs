//! File names. Flink's state files have random UUIDs for names, which are kept in 16 bytes.

use std::borrow::Cow;

/// A UUID that is spelled as Flink spells it: lower case, 8-4-4-4-12. It sorts like its text.
// Two halves, because a `u128` would pad every table entry to a multiple of 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(u64, u64);

const DIGITS: &[u8; 16] = b"0123456789abcdef";
const NOT_A_DIGIT: u8 = 0xFF;
const DIGIT_VALUES: [u8; 256] = {
    let mut values = [NOT_A_DIGIT; 256];
    let mut value = 0;
    while value < DIGITS.len() {
        values[DIGITS[value] as usize] = value as u8;
        value += 1;
    }
    values
};
const DASHES: [usize; 4] = [8, 13, 18, 23];
/// Where the digits of each half stand in the text.
const HALVES: [[usize; 16]; 2] = [
    [0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 14, 15, 16, 17],
    [19, 20, 21, 22, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35],
];

impl Uuid {
    /// With the dashes.
    pub const TEXT_LEN: usize = 36;

    /// `None` for any other spelling, which is then no file of Flink's.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text: &[u8; Self::TEXT_LEN] = text.try_into().ok()?;
        // One check at the end keeps the loop free of branches.
        let mut all_bits = 0;
        let mut half = |places: &[usize; 16]| {
            places.iter().fold(0, |half: u64, &place| {
                let value = DIGIT_VALUES[usize::from(text[place])];
                all_bits |= value;
                half << 4 | u64::from(value)
            })
        };
        let uuid = Self(half(&HALVES[0]), half(&HALVES[1]));
        (all_bits < 16 && DASHES.iter().all(|&place| text[place] == b'-')).then_some(uuid)
    }

    /// Every UUID that is spelled out anywhere in `bytes`.
    pub fn find_all(bytes: &[u8]) -> impl Iterator<Item = Self> {
        memchr::memchr_iter(b'-', bytes).filter_map(|dash| {
            let start = dash.checked_sub(DASHES[0])?;
            Self::parse(bytes.get(start..start + Self::TEXT_LEN)?)
        })
    }

    /// The first digit is in the highest bits.
    #[inline]
    pub fn from_bits(bits: u128) -> Self {
        Self((bits >> 64) as u64, bits as u64)
    }

    /// The reverse of [`Self::from_bits`].
    #[inline]
    pub fn bits(self) -> u128 {
        u128::from(self.0) << 64 | u128::from(self.1)
    }

    /// The reverse of [`Self::parse`].
    pub fn text(self) -> [u8; Self::TEXT_LEN] {
        let mut text = [b'-'; Self::TEXT_LEN];
        for (half, places) in [self.0, self.1].into_iter().zip(&HALVES) {
            for (index, &place) in places.iter().enumerate() {
                text[place] = DIGITS[(half >> (60 - 4 * index) & 15) as usize];
            }
        }
        text
    }
}

/// The final name of a file. Names sort as they do in a [`crate::Folder`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name<'a> {
    /// Any bytes but `/`.
    Other(Cow<'a, [u8]>),
    /// What Flink calls its state files.
    Uuid(Uuid),
}

impl<'a> Name<'a> {
    /// A UUID, if it is spelled as one.
    #[inline]
    pub fn new(name: &'a [u8]) -> Self {
        Uuid::parse(name).map_or(Self::Other(Cow::Borrowed(name)), Self::Uuid)
    }

    /// As a `_metadata` would give it. A link is listed by its text even if that is a UUID.
    #[inline]
    pub(crate) fn as_recorded(&self) -> Self {
        match self {
            Self::Other(text) => Uuid::parse(text).map_or_else(|| self.clone(), Self::Uuid),
            Self::Uuid(uuid) => Self::Uuid(*uuid),
        }
    }

    /// Copies the text, if it has one.
    pub fn into_owned(self) -> Name<'static> {
        match self {
            Self::Uuid(uuid) => Name::Uuid(uuid),
            Self::Other(name) => Name::Other(name.into_owned().into()),
        }
    }

    /// `folder` must end in `/`.
    pub fn path_in(&self, folder: &[u8]) -> Vec<u8> {
        let mut path = folder.to_vec();
        self.append_to(&mut path);
        path
    }

    /// [`Self::path_in`], without allocating.
    pub fn append_to(&self, path: &mut Vec<u8>) {
        match self {
            Self::Uuid(uuid) => path.extend_from_slice(&uuid.text()),
            Self::Other(name) => path.extend_from_slice(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &[u8] = b"0123abcd-4567-89ef-a0b1-fedcba987654";

    #[test]
    fn a_uuid_keeps_its_text() {
        assert_eq!(Uuid::parse(TEXT).unwrap().text(), TEXT);
    }

    #[test]
    fn any_other_byte_makes_another_name() {
        for place in 0..TEXT.len() {
            for byte in [b'A', b'g', b'/', b':', b'`', 0, 0xFF] {
                let mut text = TEXT.to_vec();
                text[place] = byte;
                assert_eq!(Uuid::parse(&text), None);
            }
        }
    }

    #[test]
    fn uuids_are_found_at_the_edges_and_between_hex_digits() {
        let bytes = [TEXT, b"-ab", TEXT, b"cd--", TEXT].concat();
        assert_eq!(Uuid::find_all(&bytes).count(), 3);
    }
}
