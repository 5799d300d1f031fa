//! What a plan with other options would remove, from a scan that has already been made.

use chkscan_core::{Drops, Judgement, Policy, forecast};
use roaring::RoaringBitmap;

use super::rules::RetentionRules;
use crate::error::Error;
use crate::selection::Selection;

/// The verdicts that a plan would work from. Nothing may be deleted by them, since the scan need not
/// have taken the second look.
pub struct Forecast(Selection);

impl Forecast {
    /// It fails where the scan contradicts `policy`.
    pub fn new(selection: &Selection, policy: &Policy) -> Result<Self, Error> {
        let judgement = forecast(selection.judgement.facts.clone(), policy)?;
        Ok(Self(Selection::of_what_is_left(judgement, selection.filter.clone())))
    }

    /// Of the whole scan.
    pub fn judgement(&self) -> &Judgement {
        &self.0.judgement
    }

    /// What a plan for `apply` would hold under `rules`, if it could not take the files in `except`.
    pub fn drops(
        &self,
        rules: &RetentionRules,
        except: &RoaringBitmap,
    ) -> Result<Drops<'_>, Error> {
        Ok(self
            .judgement()
            .drops_unexplained(&rules.resolve(&self.0)?, &(self.0.files_with_ha() - except)))
    }
}
