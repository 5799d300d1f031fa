"""Two clusters share ZooKeeper and a storage folder. One is gone, and --drop-leftovers removes only its HA folder."""

import os
import time
import uuid
from pathlib import Path

from job import Run
from live.cases import COMMON
from live.cleaner import GRACE_SECONDS
from live.stage import SECONDS_TO_PROVE, Cleanup, Stage, Story, expect, files_in
from settings import Settings

SESSION_SECONDS = 6
# By the clean-up, the live cluster's job graph and blobs are older than this too.
IDLE_SECONDS = SECONDS_TO_PROVE - 1
KINDS_OF_FILE = {
    "checkpoint record": ("completedCheckpoint",),
    "job graph": ("submittedJobGraph", "submittedExecutionPlan"),
    "blob": ("blob_",),
}


class Cluster:
    def __init__(self, root: str, name: str) -> None:
        # The ZooKeeper server outlives the story.
        cluster_id = f"{name}-{uuid.uuid4().hex[:8]}"
        self.checkpoints, self.ha_folder = f"{root}/checkpoints/{name}", Path(root, "ha", cluster_id)
        self.settings: Settings = {
            **COMMON,
            "high-availability.type": "zookeeper",
            "high-availability.cluster-id": cluster_id,
            "high-availability.storageDir": f"file://{root}/ha",
            "high-availability.zookeeper.quorum": os.environ["CHKSCAN_TEST_ZOOKEEPER"],
            "high-availability.zookeeper.client.session-timeout": SESSION_SECONDS * 1000,
            # The job has no jar, so its only blobs are the descriptions of its tasks.
            "blob.offload.minsize": 0,
        }

    def ha_files(self) -> set[Path]:
        files = files_in(self.ha_folder)
        for kind, starts in KINDS_OF_FILE.items():
            expect(any(it.name.startswith(starts) for it in files), f"there is no {kind} among {files}")
        return files

    def check_recovers(self, stage: Stage, killed: Run) -> None:
        """Starts a JobManager that is given neither the job nor a checkpoint."""
        recover = {"job.recover": "true", "job.id": killed.job_id, "job.checkpoints": 2}
        run = stage.run(self.checkpoints, {**self.settings, **recover})
        expect(run.lines("RESTORE OK"), "the recovered state was not checked")


def gone_cluster(stage: Stage) -> None:
    root = stage.root("flink")
    gone, live = Cluster(root, "gone"), Cluster(root, "live")
    scan = [root, f"--grace={GRACE_SECONDS}s", f"--idle={IDLE_SECONDS}s"]
    gone_run = stage.run_and_kill(gone.checkpoints, gone.settings)
    of_gone = gone.ha_files()
    cleanups: list[Cleanup] = []

    def clean(_rest: str) -> None:
        """No cluster is asked, so storage alone has to tell the two apart."""
        lasting = {it for it in live.ha_files() if not it.name.startswith("completedCheckpoint")}
        expect("gone-cluster" in stage.findings(*scan), "the report does not mention the cluster that is gone")
        done = stage.clean(*scan)
        done.expect(gone.ha_files() == of_gone, "HA files went without --drop-leftovers")

        done = stage.clean(*scan, "--drop-leftovers")
        of_ha = {it for it in done.removed if it.is_relative_to(f"{root}/ha")}
        done.expect(of_ha == of_gone, f"it left {of_gone - of_ha}, and wrongly removed {of_ha - of_gone}")
        done.expect(not files_in(gone.ha_folder), "the HA folder of the cluster that is gone still has files")
        done.expect(lasting <= live.ha_files(), "the live cluster lost its job graph or a blob")
        cleanups.append(done)

    live_run = stage.while_running(live.checkpoints, live.settings, clean, then=2)
    session_ends = time.monotonic() + SESSION_SECONDS + 1
    stage.check_restores(stage.root("restored"), gone_run)
    # Until then, ZooKeeper names the killed JobManager as the leader.
    time.sleep(max(0, session_ends - time.monotonic()))
    live.check_recovers(stage, live_run)

    stage.call("apply", str(cleanups[0].plan), "--restore", "--yes")
    expect(gone.ha_files() == of_gone, "--restore did not bring the whole HA folder back")
    gone.check_recovers(stage, gone_run)


def story(release: str) -> Story:
    return Story("gone-cluster", gone_cluster, release, "zookeeper")
