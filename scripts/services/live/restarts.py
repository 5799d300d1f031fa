"""A job is killed and restarted under the same id. On its cluster's word, --drop-leftovers removes what it forgot."""

import time
from functools import partial

from live.cases import COMMON, NEW
from live.cleaner import GRACE_SECONDS, LEAST_IDLE_SECONDS
from live.stage import Stage, Story, expect, files_in
from live.stories import checkpoints
from settings import FORST, RETAINED, Settings

# Each checkpoint has merged files of its own, so the one that the kill interrupts leaves some that nothing names.
BACKENDS: dict[str, Settings] = {"merging": {"execution.checkpointing.file-merging.enabled": "true"}, "forst": FORST}
MERGED_SHARED, MERGED_EXCLUSIVE, DATABASE = "shared/job_*/*", "taskowned/job_*_tm_*/*", "shared/op_*_attempt_*/db/*"
# Where each backend and claim mode leaves files. With CLAIM, Flink itself removes the dead TaskManager's folder.
LEFT_BEHIND = {
    ("merging", "CLAIM"): [MERGED_SHARED],
    ("merging", "NO_CLAIM"): [MERGED_SHARED, MERGED_EXCLUSIVE],
    ("forst", "CLAIM"): [DATABASE],
    ("forst", "NO_CLAIM"): [DATABASE],
}
# Enough for a compaction, which reads the files that the job has inherited.
CHECKPOINTS_AFTER_CLEANUP = 8


def restart(backend: str, claim: str, stage: Stage) -> None:
    root, settings = stage.root("checkpoints"), {**COMMON, **BACKENDS[backend], RETAINED: 2}
    # With so short an --idle the leftovers look abandoned on storage too, which must not be enough.
    scan = [root, f"--grace={GRACE_SECONDS}s", f"--idle={LEAST_IDLE_SECONDS}s"]

    first = stage.run_and_kill(root, settings)
    job = first.latest.parent
    written = [it / "_metadata" for it in checkpoints(first) if (it / "_metadata").exists()]
    forgotten, names = written[-2], b"".join(it.read_bytes() for it in written)
    working = {pattern: set(job.glob(pattern)) for pattern in LEFT_BEHIND[backend, claim]}
    of_first_run = {forgotten}.union(*working.values())
    # Only files from more than --grace before the next run count as an earlier run's.
    time.sleep(GRACE_SECONDS)

    def clean(rest: str) -> None:
        present = files_in(root)
        expect(forgotten in present, "Flink removed the older checkpoint, so the story shows nothing")
        unnamed = {it for it in (of_first_run & present) - {forgotten} if it.name.encode() not in names}
        missing = {"forgotten-checkpoint", "unused-working-folder"} - stage.findings(*scan, rest)
        expect(not missing, f"the report has no finding of the kinds {missing}")

        for options in (["--drop-leftovers"], [rest]):
            done = stage.clean(*scan, *options)
            done.expect(not done.removed & of_first_run, f"{options} alone removed {done.removed & of_first_run}")

        done = stage.clean(*scan, "--drop-leftovers", rest)
        done.expect(forgotten in done.removed, f"the forgotten {forgotten} was kept")
        for pattern, files in working.items():
            done.expect(files & unnamed & done.removed, f"no unnamed file in {pattern} was removed")
        done.expect(unnamed <= done.removed, f"the first run's {unnamed - done.removed} were kept")

    # See Case.parallelism for why ForSt needs another.
    same_id = {"job.id": first.job_id, "job.parallelism": 3 if backend == "forst" else 2}
    restore = {"job.restore": first.latest, "job.claim": claim}
    second = stage.while_running(root, {**settings, **same_id, **restore}, clean, then=CHECKPOINTS_AFTER_CLEANUP)
    stage.check_restores(stage.root("restored"), second, BACKENDS[backend])


def stories(release: str) -> list[Story]:
    """ForSt came with Flink 2."""
    return [
        Story(f"restart-{backend}-{claim.lower().replace('_', '-')}", partial(restart, backend, claim), release)
        for backend, claim in LEFT_BEHIND
        if backend != "forst" or release == NEW
    ]
