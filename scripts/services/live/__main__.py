"""Runs the chosen cases and stories one after the other, and prints a row for each."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from flink import FixtureError
from live import applications, high_availability, restarts, stories
from live.cases import FULL, NEW, OLD, SHORT, Case
from live.cleaner import Cleaner
from live.history import History
from live.stage import Story
from live.undo import STORES, Undo

ROW = "{:<32} {:>11} {:>8} {:>5} {:>7} {:>12} {:>18} {:>7}  {}"
HEADINGS = ("case", "checkpoints", "restores", "scans", "refused", "deleted live", "without --complete", "seconds")
SHORT_STORIES = [*stories.stories(OLD), applications.story("CLAIM", OLD), high_availability.story(OLD)]
FULL_STORIES = [
    story
    for release in (OLD, NEW)
    for story in (
        *stories.stories(release),
        *applications.stories(release),
        high_availability.story(release),
        *restarts.stories(release),
    )
]


def run_case(case: Case, folder: Path, args: argparse.Namespace) -> bool:
    began = time.monotonic()
    store = case.open_store(folder, args.cache)
    cleaner = Cleaner(args.chkscan.absolute(), store.root, folder)
    history = History(case, case.settings(store), cleaner, folder)
    try:
        history.play()
        passed = True
    except (FixtureError, subprocess.SubprocessError) as error:
        passed = False
        cleaner.finish()
        kept = args.evidence / f"{case.name}-{time.strftime('%Y%m%d-%H%M%S')}"
        print(f"{case.name}: {error}\nThe evidence is in {kept}", file=sys.stderr)
        shutil.copytree(folder, kept)
        (kept / "listing.txt").write_text("".join(f"{uri}\n" for uri in sorted(store.files())))

    deleted = (cleaner.deleted_live.total(), cleaner.deleted_without_complete)
    figures = (history.checkpoints, history.restores, cleaner.scans, cleaner.refused, *deleted)
    print(ROW.format(case.name, *figures, round(time.monotonic() - began), "ok" if passed else "FAILED"), flush=True)
    return passed


def run_story(story: Story | Undo, folder: Path, args: argparse.Namespace) -> bool:
    began = time.monotonic()
    try:
        story.play(args.chkscan.absolute(), folder, args.cache)
        result = "ok"
    except (FixtureError, subprocess.SubprocessError) as error:
        result = "FAILED"
        print(f"{story.name}: {error}", file=sys.stderr)
    print(ROW.format(story.name, *[""] * (len(HEADINGS) - 2), round(time.monotonic() - began), result), flush=True)
    return result == "ok"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/live", usage="%(prog)s [--short | --full] [FILTER...]")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--short", action="store_true")
    size.add_argument("--full", action="store_true")
    parser.add_argument("filters", nargs="*")
    parser.add_argument("--needs", action="store_true", help="only print each case's store and release")
    for option in ("--chkscan", "--cache", "--evidence"):
        parser.add_argument(option, type=Path)
    args = parser.parse_args()

    told = SHORT_STORIES if args.short else FULL_STORIES
    undos = [Undo(place, NEW) for place in STORES]
    offered: list[Case | Story | Undo] = [*(SHORT if args.short else FULL), *told, *undos]
    cases = [case for case in offered if any(text in case.name for text in args.filters or [""])]
    if not cases:
        parser.error(f"no such case among {', '.join(case.name for case in offered)}")
    if args.needs:
        for case in cases:
            print(case.store, case.release)
        return 0

    print(ROW.format(*HEADINGS, "result"), flush=True)
    passed = True
    for case in cases:
        with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ):
            if isinstance(case, Case):
                passed &= run_case(case, Path(folder), args)
            else:
                passed &= run_story(case, Path(folder), args)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
