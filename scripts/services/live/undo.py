"""A wrong --complete costs a real job its state, and `apply --restore` brings that back."""

import os
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

from flink_tree import S3, output
from job import Run, run_job
from live.cases import Case
from live.stage import AT_ONCE, expect
from live.stories import CLAIMER
from settings import BASE, CHECKPOINT_DIR, KEEP_ONE, Settings

STORES = ("disk", "s3", "s3-versioned", "hdfs", "azurite")


class Azurite:
    """Flink's Azure plugins cannot be pointed at Azurite, so Flink works on a local mirror of the container."""

    def __init__(self, mirror: Path) -> None:
        account, container = os.environ["CHKSCAN_TEST_AZURE_ACCOUNT"], uuid.uuid4().hex
        self.mirror, self.remote = str(mirror), f":azureblob:{container}"
        self.root = f"abfss://{container}@{account}.dfs.core.windows.net"
        endpoint, key = os.environ["CHKSCAN_TEST_AZURE_ENDPOINT"], os.environ["CHKSCAN_TEST_AZURE_KEY"]
        os.environ.update(AZURE_STORAGE_ENDPOINT=endpoint, AZURE_STORAGE_ACCOUNT_KEY=key)
        os.environ.update(RCLONE_AZUREBLOB_ACCOUNT=account, RCLONE_AZUREBLOB_KEY=key)
        os.environ.update(RCLONE_AZUREBLOB_ENDPOINT=endpoint)

    def upload(self) -> None:
        output("rclone", "--config=", "copy", self.mirror, self.remote)

    def download(self) -> None:
        output("rclone", "--config=", "sync", self.remote, self.mirror)


@dataclass(frozen=True)
class Undo:
    place: str
    release: str

    @property
    def name(self) -> str:
        return f"undo-{self.release}-{self.place}"

    @property
    def store(self) -> str:
        return self.place.removesuffix("-versioned")

    def play(self, chkscan: Path, folder: Path, cache: Path) -> None:
        store = Case(f"undo-{self.place}", self.release, self.store).open_store(folder, cache)
        top = f"{store.root}/undo"
        if isinstance(store, S3) and self.place != self.store:
            store.s5cmd("bucket-version", "--set", "Enabled", store.root)
        azurite = Azurite(folder / "tree") if self.store == "azurite" else None

        def run(root: str, settings: Settings) -> Run:
            return run_job(self.release, {**BASE, **store.settings, CHECKPOINT_DIR: f"{top}/{root}", **settings})

        def finish(root: str, settings: Settings) -> str:
            """Returns the job's only checkpoint. Flink may complete one more than it reports."""
            job = run(root, {**KEEP_ONE, **settings, "job.checkpoints": 3})
            if job.status != 0:
                raise job.error("the job failed")
            [metadata] = (it for it in store.files() if job.job_id in it and it.endswith("/_metadata"))
            return metadata

        def call(*args: str) -> None:
            done = subprocess.run([chkscan, *args], capture_output=True, encoding="utf-8", cwd=folder, timeout=180)
            expect(done.returncode == 0, f"chkscan {' '.join(args)} exited with {done.returncode}\n{done.stderr}")
            if azurite:
                azurite.download()

        latest = finish("new", {**CLAIMER, "job.restore": finish("old", {})})
        restore: Settings = {"job.restore": latest, "job.checkpoints": 0}
        if azurite:
            azurite.upload()
        scanned = f"{azurite.root}/undo" if azurite else top

        call("plan", f"{scanned}/old", "--complete", *AT_ONCE, "-o", "plan.json")
        call("apply", "plan.json", "--yes")
        expect(run("third", restore).status != 0, "Flink restored without the old root, so the story shows nothing")
        call("apply", "plan.json", "--restore", "--yes")
        restored = run("third", restore)
        if not restored.lines("RESTORE OK"):
            raise restored.error("Flink did not restore after --restore")
