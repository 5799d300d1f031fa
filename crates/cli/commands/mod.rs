pub(crate) mod export;
pub(crate) mod inspect;
pub(crate) mod orphans;
pub(crate) mod scan;
pub(crate) mod verify;
pub(crate) mod why;
