"""Bad input gets an error that names its cause, before any work."""

import pytest
from conftest import revdarts

MISUSE = [
    (["--width", 100], ["multiple of 12", "96 or 108"]),
    (["--set", "model.heads=5"], ["multiple of 30"]),
    (["--set", "model.widht=8"], ["Did you mean model.width?"]),
    (["--set", "model.width"], ["PATH=VALUE"]),
    (["--set", "search.training.dropout=2"], ["0 to 0.95"]),
    (["--set", "space.encoder_ops=ffn,conv4"], ["conv4", "Did you mean conv3?"]),
    (["--set", "space.encoder_splits=1"], ["at least 2 nodes"]),
    (["--set", "space.encoder_ops=ffn", "--set", "space.decoder_ops=ffn"], ["nothing to search"]),
    (["--set", "search.layers=1"], ["block of 2"]),
    (["--set", "scoring.tokenize=intl"], ["13a, none, zh, char"]),
    (["--step", 3], ["Did you mean --steps?"]),
    (["--steps", "many"], ["whole number"]),
    (["--steps", 0], ["must be from 1"]),
    (["--precision", "fp16"], ["BF16"]),
    (["--device", "gpu"], ["cpu, cuda"]),
    (["--max-time", "soon"], ["30m"]),
    (["--config", "cmudikt"], ["Did you mean cmudict?"]),
]


@pytest.mark.parametrize(("options", "parts"), MISUSE)
def test_misuse_exits_with_2_and_writes_nothing(options, parts, search, texts, tiny, tmp_path):
    for words in (search, ["run", *texts, *tiny]):
        result = revdarts(*words, *options, "--out", tmp_path / "run", status=2)
        assert all(part in result.err for part in parts), result.err
        assert not result.out
        assert not (tmp_path / "run").exists()


def test_commands_and_their_arguments_are_checked():
    assert "Did you mean search?" in revdarts("serach", status=2).err
    assert "needs MODEL" in revdarts("translate", status=2).err
    assert "SRC [TGT]" in revdarts("prepare", "--train", "one", "two", "three", "--out", "c.h5", status=2).err
    for line in revdarts("--help").out.splitlines():
        if line.startswith("  "):
            name = line.split()[0]
            assert f"  revdarts {name} " in revdarts(name, "--help").out


def test_missing_and_wrong_files_are_named(corpus, texts, retrain, tmp_path):
    absent, out = tmp_path / "absent", ["--out", tmp_path / "out"]
    for words, cause in [
        (["run", *texts[:-1], absent, *out], "absent: No such file"),
        (["run", *texts[:2], texts[-1], *out], "has 400 lines"),
        (["search", "--data", absent, *out], "absent: No such file"),
        (["search", "--data", texts[1], *out], "not an HDF5 file"),
        ([*retrain, "--genotype", absent, *out], "transformer, reformer, random, or one of"),
        (["translate", corpus], "is a revdarts corpus"),
        (["translate", tmp_path], "holds no model.h5"),
        (["score", "--reference", texts[-1]], "has 0 lines, but"),
    ]:
        assert cause in revdarts(*words, status=1).err
        assert not (tmp_path / "out").exists()


def test_files_of_another_origin_are_not_overwritten(retrain, tmp_path):
    (tmp_path / "model.h5").write_text("mine")
    assert "overwritten" in revdarts(*retrain, "--genotype", "random", "--out", tmp_path, status=2).err
    assert (tmp_path / "model.h5").read_text() == "mine"


def test_a_run_that_cannot_fit_is_refused_at_once(search, tmp_path):
    refusal = revdarts(*search, "--width", 49152, "--layers", 64, "--out", tmp_path / "run", status=1).err
    assert "MiB of memory" in refusal
    assert "--width" in refusal
    assert not (tmp_path / "run").exists()
