//! The questions to one cluster.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::de::DeserializeOwned;

use crate::connection::{Connection, Fault};
use crate::replies::{Job, Overview};
use crate::{Answer, Silence};

/// A JobManager that is starting or failing over answers with an error for a moment.
const PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_secs(1)];
const REQUESTS_AT_ONCE: usize = 8;

impl Connection<'_> {
    pub(crate) async fn jobs(&self, is_alive: fn(&str) -> bool) -> Answer {
        let jobs = self.overview().await?;
        let jobs = self.with_statistics(jobs, is_alive).await;
        jobs.map_err(|silence| Silence { may_be_gone: false, ..silence })
    }

    async fn with_statistics(&self, mut jobs: Vec<Job>, is_alive: fn(&str) -> bool) -> Answer {
        // Until a job is initialized, the question for its checkpoints gets a server error.
        let has_statistics = |job: &Job| is_alive(&job.state) && job.state != "INITIALIZING";
        let statistics = async |job: &Job| match has_statistics(job) {
            true => self.get(&format!("jobs/{}/checkpoints", job.id)).await,
            false => Ok(None),
        };
        let answers: Vec<_> =
            stream::iter(&jobs).map(statistics).buffered(REQUESTS_AT_ONCE).collect().await;

        // A job can be restarted between two requests, and its checkpoints are then another run's.
        let later =
            if jobs.iter().any(has_statistics) { self.overview().await? } else { Vec::new() };
        let later: HashMap<_, _> = later.iter().map(|job| (&job.id, job)).collect();
        for (job, answer) in jobs.iter_mut().zip(answers) {
            let later = later.get(&job.id);
            match (answer, later) {
                (Err(_) | Ok(None), Some(&later)) if !has_statistics(later) => *job = later.clone(),
                (answer, _) => job.checkpoints = answer?.unwrap_or_default(),
            }
            if later.is_none_or(|it| (it.start_time, &it.state) != (job.start_time, &job.state)) {
                job.start_time = None;
            }
        }
        Ok(jobs)
    }

    async fn overview(&self) -> Answer {
        let overview = self.get("jobs/overview").await?;
        let cause = "it has no /jobs/overview, so it is not Flink's REST API".into();
        let Overview { jobs } = overview.ok_or(Silence { cause, may_be_gone: true })?;
        let is_valid = |job: &Job| {
            job.id.len() == 32
                && job.id.bytes().all(|digit| digit.is_ascii_hexdigit())
                && !job.state.is_empty()
        };
        let is_valid = jobs.iter().all(is_valid);
        is_valid
            .then_some(jobs)
            .ok_or_else(|| lasting("it reports a job with no valid id or state".into()))
    }

    /// `None` if there is no such thing.
    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Silence> {
        let mut result = self.fetch(path).await;
        for pause in PAUSES {
            if matches!(result, Err(Fault::Passing(_))) {
                tokio::time::sleep(pause).await;
                result = self.fetch(path).await;
            }
        }
        let body = result.map_err(|fault| match fault {
            Fault::Passing(cause) => Silence {
                cause: format!("{cause}; check its address and that it is up"),
                may_be_gone: true,
            },
            Fault::Lasting(cause) => lasting(cause),
        })?;
        let read = |body: Vec<u8>| {
            serde_json::from_slice(&body)
                .map_err(|_| lasting(format!("its /{path} is not what Flink's REST API sends")))
        };
        body.map(read).transpose()
    }
}

fn lasting(cause: String) -> Silence {
    Silence { cause, may_be_gone: false }
}
