"""An application is redeployed three times and stopped. Retention with --app-by cuts it to one restore point."""

import time
from functools import partial
from pathlib import Path

from job import Run
from live.cases import OLD
from live.stage import Stage, Story, expect, files_in
from settings import RETAINED, Settings

NAME = "orders"
REDEPLOYMENTS = 3
SILENT_SECONDS = 2
SILENCE = f"{SILENT_SECONDS}s"


def named_by(metadata: Path, among: set[Path]) -> set[Path]:
    """State files have random names, so this needs no help from chkscan."""
    written = metadata.read_bytes()
    return {it for it in among if it.name.encode() in written}


def redeploy(claim: str, stage: Stage) -> None:
    # In NO_CLAIM no file links the runs, and here no folder does either. Only the clusters' name for them is left.
    by_cluster = claim == "NO_CLAIM"
    root, own = stage.root("flink"), "" if by_cluster else f"/{NAME}"
    checkpoints, savepoints = f"{root}/checkpoints{own}", f"{root}/savepoints{own}"
    app_by = ["--app-by=cluster", f"--index={stage.root('index')}"] if by_cluster else ["--app-by=*/{app}"]
    scan = [root, *app_by, f"--grace={SILENCE}", f"--idle={SILENCE}"]

    runs: list[Run] = []
    ever_written: set[Path] = set()
    savepoint = {"job.end": "savepoint", "job.savepoint-dir": f"file://{savepoints}", "job.checkpoints-after": 2}
    for _ in range(1 + REDEPLOYMENTS):
        settings: Settings = {
            RETAINED: 2,
            "pipeline.name": NAME,
            "job.restore": runs[-1].latest if runs else None,
            "job.claim": claim,
            # After a savepoint in a later run, Flink 2.3.0 no longer uses the files that the run has inherited.
            **({} if runs else savepoint),
        }
        runs.append(stage.run(checkpoints, settings, partial(stage.call, "scan", *scan) if by_cluster else None))
        ever_written |= files_in(root)
    time.sleep(SILENT_SECONDS + 1)

    before, newest = files_in(root), runs[-1].latest / "_metadata"
    restore_points = {it for it in before if it.name == "_metadata"}
    expect(any(it.is_relative_to(savepoints) for it in restore_points), "Flink took no savepoint")
    inherited = {it for it in named_by(newest, before) if runs[0].job_id in it.parts}
    expect(bool(inherited) == (claim != "NO_CLAIM"), f"with {claim}, the last run uses {inherited} of the first")
    if claim == "CLAIM":
        broken = [it for it in restore_points if named_by(it, ever_written - before)]
        expect(broken, "no run broke a checkpoint of the run before, so the story shows nothing")
        expect("superseded-checkpoint" in stage.findings(*scan), f"the report does not mention {broken}")
    stage.call("report", *scan, "--fail-on-broken")

    def check_latest() -> None:
        latest = stage.call("verify", "--latest", *scan).splitlines()
        expect(latest == [str(newest.parent)], f"verify --latest printed {latest}, not {newest.parent}")

    check_latest()
    done = stage.clean(*scan, "--keep-last=1", f"--drop-idle={SILENCE}", f"--drop-savepoints-older-than={SILENCE}")
    left, needed = files_in(root), {newest, *named_by(newest, before)}
    done.expect(needed <= left, f"the newest checkpoint lost {needed - left}")
    done.expect(left <= needed, f"the newest checkpoint does not need {left - needed}")
    check_latest()
    stage.check_restores(stage.root("restored"), runs[-1])


def story(claim: str, release: str) -> Story:
    return Story(f"redeploy-{claim.lower().replace('_', '-')}", partial(redeploy, claim), release)


def stories(release: str) -> list[Story]:
    """LEGACY is deprecated, so only the older release plays it."""
    return [story(claim, release) for claim in ("CLAIM", "NO_CLAIM", "LEGACY") if claim != "LEGACY" or release == OLD]
