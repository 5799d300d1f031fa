"""Usage: flink_tree.py hdfs|s3|s3-entropy RELEASE FOLDER

Has Flink write checkpoints to a test service and halts it during one, which leaves orphans. Then fills FOLDER:

    config.yaml       the job's settings (flink-conf.yaml for Flink 1.x)
    referenced.txt    the URIs of the _metadata files, and of the files that Flink's deserializer finds in them
    unreferenced.txt  those of the other files

chkscan has no part in either list, so the tests can check it against them.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from flink import FixtureError, oracle
from job import HALTED, run_job
from settings import BASE, CHECKPOINT_DIR, INTERVAL, MIN_PAUSE, Settings

# BASE, as Flink 2 spells it.
CURRENT: Settings = {
    "state.backend.type": "rocksdb",
    INTERVAL: BASE[INTERVAL],
    MIN_PAUSE: BASE[MIN_PAUSE],
    "execution.checkpointing.incremental": "true",
    "execution.checkpointing.num-retained": 3,
    "execution.checkpointing.data-inline-threshold": 0,
    "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
}
CURRENT_DIR = "execution.checkpointing.dir"


def output(*command: str) -> bytes:
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


class Hdfs:
    def __init__(self) -> None:
        self.root = os.environ["CHKSCAN_TEST_HDFS"] + "/flink"
        self.settings: Settings = {}
        conf = os.environ["CHKSCAN_TEST_HDFS_CONF"]
        os.environ["HADOOP_CLASSPATH"] = conf + ":" + os.environ["CHKSCAN_TEST_HADOOP_CLASSPATH"]
        os.environ["HADOOP_CONF_DIR"] = conf
        os.environ["HADOOP_USER_NAME"] = "chkscan-test"

    def shell(self, *args: str) -> str:
        return output("hdfs", "dfs", *args).decode()

    def files(self) -> set[str]:
        return {line.split()[-1] for line in self.shell("-ls", "-R", self.root).splitlines() if line.startswith("-")}

    def download(self, folder: Path) -> None:
        self.shell("-get", self.root, str(folder))


class S3:
    def __init__(self, bucket: str) -> None:
        self.root = f"s3://{bucket}"
        self.endpoint = os.environ["CHKSCAN_TEST_S3_ENDPOINT"]
        self.settings: Settings = {
            "s3.endpoint": self.endpoint,
            "s3.endpoint.region": os.environ["AWS_REGION"],
            "s3.path.style.access": "true",
            "s3.access-key": os.environ["AWS_ACCESS_KEY_ID"],
            "s3.secret-key": os.environ["AWS_SECRET_ACCESS_KEY"],
        }
        self.s5cmd("mb", self.root)

    def s5cmd(self, *args: str) -> bytes:
        return output("s5cmd", "--endpoint-url", self.endpoint, "--json", *args)

    def files(self) -> set[str]:
        keys = (json.loads(line)["key"] for line in self.s5cmd("ls", f"{self.root}/*").splitlines())
        return {key for key in keys if not key.endswith("/")}

    def download(self, folder: Path) -> None:
        self.s5cmd("cp", f"{self.root}/*/_metadata", f"{folder}/")


def referenced(store: Hdfs | S3, files: set[str], release: str) -> set[str]:
    metadata = {uri for uri in files if uri.endswith("/_metadata")}
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy")
        store.download(copy)
        checkpoints = oracle([copy / uri.removeprefix(f"{store.root}/") for uri in metadata], release)
    handles = (handle for checkpoint in checkpoints for handle in checkpoint["files"])
    # Oracle resolves relative paths against the copy.
    return metadata | {h["path"].replace(f"file:{copy}", store.root) for h in handles if h["kind"] == "file"}


def nested_yaml(settings: Settings) -> str:
    tree: dict[str, Any] = {}
    for key, value in sorted(settings.items()):
        node, parts = tree, key.split(".")
        # A key below one that has a value, such as s3.endpoint.region, keeps its dots.
        while len(parts) > 1 and isinstance(node.setdefault(parts[0], {}), dict):
            node = node[parts.pop(0)]
        node[".".join(parts)] = value

    def render(node: dict[str, Any], indent: str) -> str:
        return "".join(
            f"{indent}{key}:" + ("\n" + render(value, indent + "  ") if isinstance(value, dict) else f" {value}\n")
            for key, value in node.items()
        )

    return render(tree, "")


def main(kind: str, release: str, folder: Path) -> None:
    store = Hdfs() if kind == "hdfs" else S3(f"flink-{kind}")
    legacy = release.startswith("1.")
    settings = {**(BASE if legacy else CURRENT), **store.settings}
    directory = f"{store.root}/checkpoints"
    if kind == "s3-entropy":
        settings |= {"s3.entropy.key": "_entropy_", "s3.entropy.length": 4}
        directory += "/_entropy_/job"
    settings[CHECKPOINT_DIR if legacy else CURRENT_DIR] = directory

    halt = {"job.checkpoints": 7, "job.halt-at": 7, "job.halt-millis": 2000, "job.timeout": 180}
    run = run_job(release, {**settings, **halt})
    if run.status != HALTED:
        raise run.error("the job did not halt")
    files = store.files()
    needed = referenced(store, files, release)
    if not needed or not needed < files:
        raise FixtureError(f"expected orphans and no missing files; listed {sorted(files)}, need {sorted(needed)}")

    folder.mkdir()
    for name, uris in [("referenced.txt", needed), ("unreferenced.txt", files - needed)]:
        (folder / name).write_text("".join(f"{uri}\n" for uri in sorted(uris)))
    if legacy:
        (folder / "flink-conf.yaml").write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
    else:
        (folder / "config.yaml").write_text(nested_yaml(settings))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
