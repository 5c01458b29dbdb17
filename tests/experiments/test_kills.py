"""Kill -9 at random moments. REVDARTS_KILLS is their number for each command."""

import os
import random
import shutil
import subprocess
import time

import pytest
from conftest import command, inspect, number_pairs, result, revdarts, write_pairs

KILLS = int(os.environ.get("REVDARTS_KILLS", "2"))


@pytest.fixture(params=["prepare", "search", "retrain", "compress"])
def job(request, tmp_path):
    name, fixture = request.param, request.getfixturevalue
    if name == "prepare":
        return ["prepare", "--train", *write_pairs(tmp_path / "text", number_pairs(20000, 1, longest=20))]
    # Saving often, so that many kills fall in the middle of a file.
    often = [f"--set={name}.training.{setting}" for setting in ("checkpoint_seconds=0.05", "validate_every=5")]
    if name == "compress":
        methods = ["--prune", 0.5, "--int8", "--set=distillation.sequences=true", "--set=compress.probe_tokens=256"]
        small = ["--set=compress.training.batch_tokens=256", "--set=compress.training.log_every=2"]
        return ["compress", fixture("model"), "--data", fixture("corpus"), *methods, *small, *often, "--steps", 30]
    return [*fixture(name), *(["--genotype", "random"] if name == "retrain" else []), *often, "--steps", 30]


def timed(*words):
    started = time.monotonic()
    revdarts(*words)
    return time.monotonic() - started


def test_the_same_command_ends_as_if_it_had_not_been_killed(job, tmp_path):
    folder = tmp_path / "killed"
    words = [*job, "--threads", 1, "--out", folder / "out"]

    def take_result():
        found = inspect(folder / "out")["checksum"] if job[0] == "prepare" else result(folder / "out")
        files = sorted(path.name for path in folder.rglob("*"))
        shutil.rmtree(folder)
        return found, files

    loading, whole = timed("--version"), timed(*words)
    expected = take_result()
    draw = random.Random(job[0])
    kills = 0
    while kills < KILLS:
        process = subprocess.Popen(command(*words), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        moment = draw.uniform(min(loading, whole / 2), whole)
        try:
            assert process.wait(timeout=moment) == 0, process.stderr.read()
            whole = moment
        except subprocess.TimeoutExpired:
            process.kill()
            kills += process.wait() != 0
        revdarts(*words)
        assert take_result() == expected, f"killed after {moment} s"
