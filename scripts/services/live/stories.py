"""Ways in which real jobs come to need files that nothing in the scanned roots names."""

import shutil
import uuid
from pathlib import Path

from job import Run
from live.stage import AT_ONCE, Stage, Story, expect
from settings import DEFAULT_THRESHOLD, KEEP_ONE, RETAINED, Settings

GRACE = "--grace=2s"
SST_MAGIC = bytes.fromhex("f7cff485b741e288")
# Without compaction it goes on using every file that it has claimed.
CLAIMER: Settings = {**KEEP_ONE, "job.claim": "CLAIM", "state.backend.rocksdb.compaction.style": "NONE"}


def checkpoints(run: Run) -> list[Path]:
    """The folders of those that it retains, oldest first."""
    return sorted(run.latest.parent.glob("chk-*"), key=lambda it: int(it.name.removeprefix("chk-")))


def older_checkpoint_with_a_table_of_its_own(run: Run) -> Path:
    written = {it: (it / "_metadata").read_bytes() for it in checkpoints(run) if (it / "_metadata").exists()}
    for table in (run.latest.parent / "shared").iterdir():
        naming = [folder for folder, metadata in written.items() if table.name.encode() in metadata]
        if len(naming) == 1 and naming != [run.latest] and SST_MAGIC in table.read_bytes():
            return naming[0]
    raise run.error("RocksDB did not compact between two checkpoints")


def rollback(stage: Stage) -> None:
    """A job with another checkpoint folder claims an older checkpoint, and Flink then removes that one."""
    old, new = stage.root("old"), stage.root("new")
    older = older_checkpoint_with_a_table_of_its_own(stage.run(old, {RETAINED: 6}))
    claimer = stage.run(new, {**CLAIMER, "job.restore": older})
    expect(not older.exists(), "Flink kept the claimed checkpoint")

    stage.needed_from(old, by=new)
    expect(not stage.orphans(old, *AT_ONCE), "a file was listed on storage's word alone")
    for garbage in stage.orphans(old, new, "--complete", *AT_ONCE):
        garbage.unlink()
    stage.check_restores(new, claimer)


def fork(stage: Stage) -> None:
    """One job claims the newer of two checkpoints elsewhere, and another goes on from the older under the old id."""
    old, new = stage.root("old"), stage.root("new")
    first = stage.run(old, {RETAINED: 2})
    older = checkpoints(first)[0]
    # A copy of the state, as the claimer may delete files of the older checkpoint.
    copy = stage.run(stage.root("copy"), {"job.restore": older, "job.checkpoints": 1})
    claimer = stage.run(new, {**CLAIMER, "job.restore": first.latest})
    shutil.rmtree(older)

    def clean(rest: str) -> None:
        needed = stage.needed_from(old, by=new)
        expect(not stage.orphans(old, GRACE), "a file was listed on storage's word alone")
        listed = stage.orphans(old, GRACE, rest)
        expect(listed, "the cluster's word proved nothing, so the story shows nothing")
        expect(not listed & needed, f"the claimer needs {listed & needed}")
        for garbage in listed:
            garbage.unlink()

    same_id = {"job.id": first.job_id, "job.restore": copy.latest, "job.lose-deletes": "true"}
    second = stage.while_running(old, same_id, clean)
    stage.check_restores(new, claimer)
    stage.check_restores(old, second)


def leak(stage: Stage) -> None:
    """A job's deletions fail, before and after a restart under the same id. Its cluster proves the later leak."""
    root = stage.root("checkpoints")
    leaky = {"job.id": uuid.uuid4().hex, "job.lose-deletes": "true"}
    first = stage.run(root, {**leaky, "job.checkpoints": 15})
    earlier_leak = stage.orphans(root, "--complete", *AT_ONCE)
    expect(earlier_leak, "the first run leaked nothing, so the story shows nothing")
    of_first_run = set(Path(root).rglob("*"))

    def clean(rest: str) -> None:
        expect(not stage.orphans(root, GRACE), "a file was listed on storage's word alone")
        listed = stage.orphans(root, GRACE, rest)
        expect(listed, "the leak of the running job was not found")
        expect(not listed & of_first_run, f"the cluster cannot vouch for {listed & of_first_run}")
        expect(earlier_leak <= stage.orphans(root, GRACE, rest, "--complete"), "--complete missed the earlier leak")
        for garbage in listed:
            garbage.unlink()

    second = stage.while_running(root, {**leaky, "job.restore": first.latest, "job.claim": "CLAIM"}, clean)
    stage.check_restores(root, second)


def write_ahead(stage: Stage) -> None:
    """A write-ahead sink's savepoint needs a file in taskowned/. Its state is inline, or else in a file."""
    for name, threshold in (("inline", DEFAULT_THRESHOLD), ("file", {})):
        root, savepoints = stage.root(f"{name}/checkpoints"), stage.root(f"{name}/savepoints")
        sink = {"job.write-ahead": "true", "job.end": "stop", "job.savepoint-dir": f"file://{savepoints}"}
        stage.run(root, {**threshold, **sink, "job.checkpoints": 3})
        for checkpoint in Path(root).glob("*/chk-*"):
            shutil.rmtree(checkpoint)
        logs = set(Path(root).glob("*/taskowned/*"))

        expect(logs and logs <= stage.orphans(root, "--complete", *AT_ONCE), "the story shows nothing")
        listed = stage.orphans(root, savepoints, "--complete", *AT_ONCE)
        expect(not listed & logs, f"the savepoint with {name} state needs {listed & logs}")


def stories(release: str) -> list[Story]:
    return [Story(tell.__name__.replace("_", "-"), tell, release) for tell in (rollback, fork, leak, write_ahead)]
