pub(crate) mod inspect;
pub(crate) mod orphans;
pub(crate) mod scan;
