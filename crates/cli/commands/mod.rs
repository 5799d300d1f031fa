pub(crate) mod audit;
pub(crate) mod export;
pub(crate) mod inspect;
pub(crate) mod orphans;
pub(crate) mod report;
pub(crate) mod scan;
pub(crate) mod verify;
pub(crate) mod why;
