"""Files of every stored format open, whole. Those in tests/formats are never made anew."""

import json
import shutil

import pytest
from conftest import ROOT, inspect, metrics, revdarts

VERSIONS = sorted((ROOT / "tests" / "formats").glob("version-*"))


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def test_each_file_has_the_checksum_that_it_was_stored_with(stored):
    checksums = expected(stored)["checksums"]
    assert {name: inspect(stored / name)["checksum"] for name in checksums} == checksums


def test_the_models_translate_as_they_did(stored):
    source, target = expected(stored)["translation"]
    for name in ("model.h5", "compressed.h5"):
        assert revdarts("translate", stored / name, stdin=source).out == target


@pytest.mark.parametrize("stage", ["search", "retrain"])
def test_a_stopped_run_resumes(stage, stored):
    run = stored / stage
    genotype = ["--genotype", stored / "genotype.txtpb"] if stage == "retrain" else []
    words = [stage, "--data", stored / "corpus.h5", "--config", run / "config.txtpb", *genotype, "--out", run]
    assert "resuming at step 2 of 4" in revdarts(*words).err
    assert [line["step"] for line in metrics(run)] == [1, 2, 3, 4]
    assert metrics(run)[-1]["valid_loss"] == pytest.approx(expected(stored)["valid_loss"][stage], rel=1e-3)


def test_damaged_and_foreign_files_are_refused_by_name_and_in_one_line(stored):
    for name, words in [("model.h5", ["translate"]), ("corpus.h5", ["evaluate", stored / "compressed.h5", "--data"])]:
        whole = (stored / name).read_bytes()
        middle = len(whole) // 2
        for damaged in (
            b"",
            whole[:100],
            whole[:-1],
            whole[:middle] + b"\x55" * 4096 + whole[middle + 4096 :],
            b"PK\3\4",
        ):
            (stored / name).write_bytes(damaged)
            [line] = revdarts(*words, stored / name, stdin="one\n", status=1).err.splitlines()
            assert str(stored / name) in line
