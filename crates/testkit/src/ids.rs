/// Seeded job ids and file names, spelled as Flink spells them.
pub struct Ids(pub fastrand::Rng);

impl Ids {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn job(&mut self) -> String {
        format!("{:032x}", self.0.u128(..))
    }

    pub fn uuid(&mut self) -> String {
        let hex = self.job();
        format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
    }
}
