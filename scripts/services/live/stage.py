"""Where a story plays: it runs jobs and chkscan in one folder."""

import json
import subprocess
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from files import listing
from flink import FixtureError
from job import HALTED, Observer, Run, run_job
from settings import BASE, CHECKPOINT_DIR, Settings

# Long enough to write files after the allowance for the clocks, and for the grace period to pass over them.
SECONDS_TO_PROVE = 9
AT_ONCE = ("--grace=0", "--idle=0")


def expect(is_so: object, otherwise: str) -> None:
    if not is_so:
        raise FixtureError(otherwise)


def files_in(folder: str | Path) -> set[Path]:
    """The files below the folder, apart from those in the trash."""
    return {Path(folder, it) for it in listing(Path(folder)) if ".chkscan-trash" not in it}


@dataclass(frozen=True)
class Cleanup:
    plan: Path
    removed: set[Path]
    output: str

    def expect(self, is_so: object, otherwise: str) -> None:
        expect(is_so, f"{otherwise}\n{self.output}")


@dataclass(frozen=True)
class Stage:
    release: str
    chkscan: Path
    folder: Path

    def root(self, name: str) -> str:
        return str(self.folder / name)

    def call(self, *args: str) -> str:
        """Runs chkscan, which must succeed, and returns its output."""
        done = subprocess.run([self.chkscan, *args], capture_output=True, encoding="utf-8", timeout=180)
        said = done.stdout + done.stderr
        expect(done.returncode == 0, f"chkscan {' '.join(args)} exited with {done.returncode}\n{said}")
        return done.stdout

    def orphans(self, *args: str) -> set[Path]:
        return set(map(Path, self.call("orphans", *args).splitlines()))

    def findings(self, *args: str) -> set[str]:
        """The kinds of finding in a report."""
        return {it["kind"] for it in json.loads(self.call("report", "--format=json", *args))["findings"]}

    def clean(self, *args: str) -> Cleanup:
        """Makes a plan with --complete and applies it."""
        plan = self.folder / f"plan-{uuid.uuid4()}.json"
        log = plan.with_suffix(".log")
        said = self.call("plan", "--complete", *args, "-o", str(plan))
        said += self.call("apply", str(plan), "--yes", f"--log={log}")
        entries = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        removed = {Path(it["path"].removeprefix("file://")) for it in entries if it["action"] == "trashed"}
        return Cleanup(plan, removed, said)

    def run(self, root: str, settings: Settings, action: Callable[[str], object] | None = None) -> Run:
        """Runs a job for seven checkpoints, and cancels it. Meanwhile the action gets its --flink-rest option."""
        end, rest = self.folder / f"end-{uuid.uuid4()}", self.folder / "rest"

        def observe(_pid: int, completed: int) -> None:
            if action and completed >= 3 and not end.exists():
                action(f"--flink-rest={rest.read_text()}")
                end.touch()

        waiting = {"job.end-file": end, "job.rest-file": rest} if action else {}
        run = run_job(self.release, {**self._base(root), "job.checkpoints": 7, **waiting, **settings}, observe)
        if run.status != 0:
            raise run.error("the job failed")
        return run

    def run_and_kill(self, root: str, settings: Settings) -> Run:
        """Runs a job for six checkpoints, and kills it during the next."""
        halt = self.folder / f"halt-{uuid.uuid4()}"

        def observe(_pid: int, completed: int) -> None:
            if completed >= 6:
                halt.touch()

        return self._run_to_halt(root, settings, halt, observe)

    def while_running(self, root: str, settings: Settings, action: Callable[[str], None], then: int = 0) -> Run:
        """Calls the action with the --flink-rest option of a job that has run for a while. The job is killed once it
        has completed `then` more checkpoints."""
        halt, rest = self.folder / f"halt-{uuid.uuid4()}", self.folder / "rest"
        has_acted = False
        enough: int | None = None

        def observe(_pid: int, completed: int) -> None:
            nonlocal has_acted, enough
            if has_acted:
                # The count from before the action is out of date.
                enough = enough or completed + then
                if completed >= enough:
                    halt.touch()
            elif completed >= 3:
                time.sleep(SECONDS_TO_PROVE)
                action(f"--flink-rest={rest.read_text()}")
                has_acted = True

        return self._run_to_halt(root, {"job.rest-file": rest, **settings}, halt, observe)

    def check_restores(self, root: str, run: Run, settings: Settings | None = None) -> None:
        restored = self.run(root, {**(settings or {}), "job.restore": run.latest, "job.checkpoints": 1})
        expect(restored.lines("RESTORE OK"), "the restored state was not checked")

    def needed_from(self, root: str, by: str) -> set[Path]:
        """The files of one root that only the checkpoints of another name."""
        alone = self.orphans(root, "--complete", *AT_ONCE)
        needed = alone - self.orphans(root, by, "--complete", *AT_ONCE)
        expect(needed, "the claimer needs no file of the old root, so the story shows nothing")
        return needed

    def _run_to_halt(self, root: str, settings: Settings, halt: Path, observer: Observer) -> Run:
        endless = {"job.checkpoints": 10**9, "job.halt-file": halt}
        run = run_job(self.release, {**self._base(root), **endless, **settings}, observer)
        if run.status != HALTED:
            raise run.error("the job failed")
        return run

    def _base(self, root: str) -> Settings:
        return {**BASE, CHECKPOINT_DIR: f"file://{root}", "job.timeout": 300, "web.submit.enable": "false"}


@dataclass(frozen=True)
class Story:
    title: str
    tell: Callable[[Stage], None]
    release: str
    # What scripts/live has to start for it.
    store: str = "disk"

    def play(self, chkscan: Path, folder: Path, _cache: Path) -> None:
        self.tell(Stage(self.release, chkscan, folder))

    @property
    def name(self) -> str:
        return f"{self.title}-{self.release}"
