"""An installed revdarts, as a program and as a library."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT


def run(*words, **options):
    ended = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", Path(PROGRAM).parent, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved here")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def examples(prefix):
    source, build = shutil.copytree(ROOT / "examples", prefix.parent / "examples"), prefix.parent / "build"
    search_path = f"-DCMAKE_PREFIX_PATH={prefix};{ROOT / '.env'}"
    strict = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wno-missing-field-initializers -Werror"
    run("cmake", "-S", source, "-B", build, "-G", "Ninja", search_path, strict)
    run("cmake", "--build", build, "--parallel", 2)
    return build


@pytest.mark.parametrize("launcher", [[], ["mpiexec", "-n", 2]], ids=["alone", "ranks"])
def test_the_main_job_loads_nothing_from_the_checkout(launcher, prefix, texts, tiny, tmp_path):
    traced = ["env", "LD_DEBUG=libs", f"LD_DEBUG_OUTPUT={tmp_path}/loader", prefix / "bin" / "revdarts"]
    run(*launcher, *traced, "run", *texts, "--config", "cmudict", *tiny, "--steps", 3, "--out", "run", cwd=tmp_path)
    assert (tmp_path / "run" / "report.html").exists()
    loaded = re.findall("calling init: (.*)", "".join(log.read_text() for log in tmp_path.glob("loader.*")))
    assert any("libtorch_cpu" in path for path in loaded)
    # MPI's UCX tries the plugins for fast networks in the folder that it was built for, and runs without them.
    assert [path for path in loaded if path.startswith(f"{ROOT}{os.sep}") and "/ucx/" not in path] == []


def test_the_reversible_stack_trains_a_module_of_ones_own(examples):
    losses = [float(line.split()[-1]) for line in run(examples / "own_module").stdout.splitlines()]
    assert losses[-1] < losses[0] / 5


def test_an_operation_of_ones_own_is_searched_retrained_and_run(examples, texts, tiny, tmp_path):
    space = ["--set=space.encoder_ops=swiglu", "--set=space.decoder_ops=swiglu,ffn,cross_attention"]
    run(examples / "own_operation", "run", *texts, *tiny, *space, "--steps", 4, "--out", tmp_path)
    assert 'op: "swiglu"' in (tmp_path / "genotype.txtpb").read_text()
    assert '"swiglu":0.' in run(examples / "own_operation", "inspect", tmp_path / "search", "--json").stdout


def test_a_model_is_loaded_and_translates(examples, model):
    assert run(examples / "translate", model / "model.h5", "one two three", "six").stdout == "eins zwei drei\nsechs\n"
