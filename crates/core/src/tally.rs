//! Sums of files and bytes.

use std::iter::Sum;
use std::ops::AddAssign;

use crate::tree::File;
use crate::verdict::{Reason, Verdict};

/// An amount of storage. Sums of bytes stop at the largest number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Tally {
    /// Each once, however many replicas it has.
    pub files: u64,
    /// As a listing shows them.
    pub bytes: u64,
    /// Counting each replica.
    pub raw_bytes: u64,
}

impl Tally {
    /// For files that all have this many replicas.
    pub fn new(files: u64, bytes: u64, replicas: u16) -> Self {
        Self { files, bytes, raw_bytes: bytes.saturating_mul(replicas.into()) }
    }

    /// For one file.
    #[inline]
    pub fn of(file: &File<'_>) -> Self {
        Self::new(1, file.size, file.replicas)
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        tallies.for_each(|tally| sum += tally);
        sum
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.raw_bytes = self.raw_bytes.saturating_add(other.raw_bytes);
    }
}

/// Files and bytes for each reason.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals([Tally; Reason::ALL.len()]);

impl Totals {
    /// What one rule decided.
    pub fn for_reason(&self, reason: Reason) -> Tally {
        self.0[reason as usize]
    }

    /// What the reasons that come to `verdict` add up to.
    pub fn for_verdict(&self, verdict: Verdict, complete: bool) -> Tally {
        let reasons = Reason::ALL.into_iter().filter(|it| it.verdict(complete) == verdict);
        reasons.map(|reason| self.for_reason(reason)).sum()
    }

    /// Over all reasons.
    pub fn all(&self) -> Tally {
        self.0.into_iter().sum()
    }

    #[inline]
    pub(crate) fn add(&mut self, reason: Reason, file: &File<'_>) {
        self.0[reason as usize] += Tally::of(file);
    }
}

impl AddAssign<&Self> for Totals {
    fn add_assign(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }
}
