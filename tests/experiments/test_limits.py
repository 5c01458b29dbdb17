"""Past a limit comes a refusal, in little memory and time."""

import gzip
import resource

import pytest
from conftest import revdarts


def refusal(*words, status=1, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    message = revdarts(*words, "--threads", 1, status=status, preexec_fn=cap, timeout=120, **options).err
    assert len(message) < 3000
    return message


@pytest.fixture(scope="module")
def endless(shared):
    """One line of 4 GiB, in 4 MiB."""
    (shared / "endless.gz").write_bytes(gzip.compress(b"a" * (16 << 20)) * 256)
    return shared / "endless.gz"


def test_a_line_of_text(endless, texts, model, tmp_path):
    out = ["--out", tmp_path / "corpus.h5"]
    assert "endless.gz:1: this line is longer than the limit of 1 MiB" in refusal(
        "prepare", "--train", endless, endless, *out
    )
    assert "limit of 256 MiB" in refusal("prepare", "--train", endless, *out)
    assert "limit of 1 MiB" in refusal("score", "--reference", endless)
    assert "standard input:2: this line is longer" in refusal("translate", model, stdin="one\n" + "a" * (8 << 20))
    assert "standard input:2: this line has 5000 tokens" in refusal("translate", model, stdin="one\n" + "one " * 5000)
    (tmp_path / "long").write_text("one\n" + "one " * 5000)
    assert "long:2: this line has 5000" in refusal("prepare", *texts[:3], "--test", *[tmp_path / "long"] * 2, *out)
    assert not (tmp_path / "corpus.h5").exists()


def test_a_config_or_genotype(endless, retrain, tmp_path):
    out = ["--out", tmp_path / "run"]
    assert "limit of 4 MiB" in refusal("settings", "--config", endless)
    assert "limit of 4 MiB" in refusal(*retrain, "--genotype", endless, *out)
    for name, text, cause in [
        ("name.txtpb", "a" * (1 << 20) + ": 1", "name.txtpb:1:"),
        ("deep.txtpb", "encoder {" * 100000, "deep.txtpb:1:"),
        ("deep.json", '{"encoder":' + "[" * 100000, "deep.json"),
        ("wide.txtpb", "decoder { layer {" + ' node { op: "ffn" }' * 100000 + "} }", "the limit is 32"),
    ]:
        (tmp_path / name).write_text(text)
        assert cause in refusal(*retrain, "--genotype", tmp_path / name, *out, status=2)


def test_a_models_size(search, retrain, tmp_path):
    out = ["--out", tmp_path / "run"]
    assert "from 1 to 65536" in refusal(*search, "--width", 10**9, *out, status=2)
    assert "from 1 to 1024" in refusal(*search, "--layers", 10**6, *out, status=2)
    largest = ["--width", 65520, "--layers", 1024, "--set", "model.ffn_ratio=64"]
    for words in (search, [*retrain, "--genotype", "transformer"]):
        assert "MiB of memory" in refusal(*words, *largest, *out)
    assert "MiB of memory" in refusal(*retrain, "--genotype", "transformer", "--width", 4096, *out)
    assert not (tmp_path / "run").exists()
