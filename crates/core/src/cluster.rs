//! What a Flink cluster says of its jobs. That only ever keeps more files.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterJob {
    pub id: String,
    pub name: String,
    /// As Flink spells it, such as `RUNNING`.
    pub state: String,
    /// The folder of its latest checkpoint, if it is alive and has one on storage.
    pub latest: Option<Vec<u8>>,
    /// The same for what it was last restored from.
    pub restored: Option<Vec<u8>>,
}

impl ClusterJob {
    /// A state that is unknown counts as alive.
    pub fn is_alive(&self) -> bool {
        !matches!(&*self.state, "FINISHED" | "CANCELED" | "FAILED")
    }

    pub fn checkpoints(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.latest.iter().chain(&self.restored)
    }
}
