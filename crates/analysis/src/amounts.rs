//! Files and bytes, as every JSON document has them.

use chkscan_core::{Policy, Tally, Totals, Verdict};
use serde::{Serialize, Serializer};

/// One for each verdict.
#[derive(Serialize)]
pub struct Amounts(#[serde(serialize_with = "by_verdict")] [Tally; Verdict::ALL.len()]);

impl Amounts {
    pub fn by_verdict(totals: &Totals, policy: &Policy) -> Self {
        Self(Verdict::ALL.map(|verdict| totals.for_verdict(verdict, policy.complete)))
    }

    pub fn of(&self, verdict: Verdict) -> Tally {
        self.0[verdict as usize]
    }
}

pub fn by_verdict<T: Serialize, S: Serializer>(
    values: &[T; Verdict::ALL.len()],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(Verdict::ALL.map(Verdict::name).into_iter().zip(values))
}
