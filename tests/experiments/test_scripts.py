"""The downloads of ./dev and the recipes, against a local server."""

import functools
import gzip
import hashlib
import http.server
import os
import re
import shutil
import subprocess
import threading

import pytest
from conftest import PROGRAM, ROOT, inspect, number_pairs, write_pairs


@pytest.fixture
def server(tmp_path):
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


def run(*words, **environment):
    return subprocess.run(
        list(map(str, words)), env={**os.environ, **environment}, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("intact", [True, False])
def test_dev_downloads_micromamba_only_if_its_checksum_matches(intact, server, tmp_path):
    checkout, tools = tmp_path / "checkout", tmp_path / "tools"
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    for name in ("dev", "environment.yml"):
        shutil.copy(ROOT / name, checkout)
    tools.mkdir()
    for name in "bash dirname uname mkdir curl sha256sum rm chmod mv cmp cp echo".split():
        (tools / name).symlink_to(shutil.which(name))

    served, url = server
    version = re.search(r"micromamba_version=(\S+)", (ROOT / "scripts" / "environment.sh").read_text())[1]
    stand_in = b'#!/bin/sh\nmkdir -p "$5/conda-meta"\n'
    (served / version).mkdir()
    (served / version / "micromamba-linux-64").write_bytes(stand_in if intact else stand_in + b"#")
    (served / version / "micromamba-linux-64.sha256").write_text(hashlib.sha256(stand_in).hexdigest() + "\n")

    result = run(checkout / "dev", "exec", "echo", "ready", PATH=str(tools), REVDARTS_MICROMAMBA_RELEASES=url)
    assert (result.stdout, (checkout / ".env").exists()) == (("ready\n", True) if intact else ("", False))
    assert intact or ("checksum" in result.stderr and not any((checkout / ".tools").iterdir()))


def test_the_multi30k_recipe_downloads_what_is_missing_and_checks_it(server, tiny, tmp_path):
    served, url = server
    sums = ""
    for part in ("train", "val", "test_2016_flickr"):
        for language, lines in zip(("en", "de"), zip(*number_pairs(20, part), strict=True), strict=True):
            archive = gzip.compress("\n".join(lines).encode())
            (served / f"{part}.{language}.gz").write_bytes(archive)
            sums += f"{hashlib.sha256(archive).hexdigest()}  {part}.{language}.gz\n"
    recipes = shutil.copytree(ROOT / "experiments" / "recipes", tmp_path / "recipes")
    words = [recipes / "multi30k.sh", tmp_path / "data", "de", tmp_path / "run", *tiny, "--steps", 2]

    assert "is not Multi30k's train.en.gz" in run(*words, REVDARTS=PROGRAM, MULTI30K_URL=url).stderr
    assert not (tmp_path / "data" / "train.en.gz").exists()
    (recipes / "multi30k.sha256").write_text(sums)
    assert "BLEU" in run(*words, REVDARTS=PROGRAM, MULTI30K_URL=url).stdout
    assert inspect(tmp_path / "run" / "corpus.h5")["pairs"] == 20
    shutil.rmtree(served)
    assert run(*words, REVDARTS=PROGRAM, MULTI30K_URL=url).returncode == 0


def test_the_wmt_recipe_retrains_one_genotype_on_each_language(tiny, tmp_path):
    for language in ("de", "cs"):
        folder = tmp_path / "data" / f"en-{language}"
        folder.mkdir(parents=True)
        for part in ("train", "valid", "test"):
            source, target = write_pairs(folder / part, number_pairs(20, part + language))
            source.rename(folder / f"{part}.en")
            (folder / f"{part}.{language}.gz").write_bytes(gzip.compress(target.read_bytes()))
    out = tmp_path / "out"
    words = [ROOT / "experiments" / "recipes" / "wmt.sh", tmp_path / "data", "small", out, *tiny, "--steps", 2]

    stopped = run(*words, "--max-time", "1e-9", REVDARTS=PROGRAM)
    assert (stopped.returncode, (out / "genotype.txtpb").exists()) == (0, False)
    assert re.findall(r"en-\w+|BLEU", run(*words, REVDARTS=PROGRAM).stdout) == ["en-de", "BLEU", "en-cs", "BLEU"]
    assert inspect(out / "en-cs" / "paper-small")["nodes"] == inspect(out / "genotype.txtpb")["nodes"]


def test_the_compression_recipe_tabulates_every_model(corpus, tiny, tmp_path):
    recipe = ROOT / "experiments" / "recipes" / "compression.sh"
    options = [*tiny, "--steps", 2, "--set", "model.embedding=4", "--set", "distillation.beam=1"]
    result = run(recipe, corpus, "relative-transformer", tmp_path, *options, REVDARTS=PROGRAM)
    rows = re.findall(r"^\| (\S+) \| (\d+) \| [1-9]\d* \| [\d.]+ \|$", result.stdout, re.MULTILINE)
    assert len(rows) == 9, result.stderr
    assert all(int(size) == (tmp_path / name / "model.h5").stat().st_size for name, size in rows)


def test_the_early_exit_recipe_trains_decoders_with_and_without_exits(corpus, tiny, tmp_path):
    recipe = ROOT / "experiments" / "recipes" / "early_exit.sh"
    result = run(recipe, corpus, tmp_path, *tiny, "--steps", 2, "--set", "retrain.exits.beam=1", REVDARTS=PROGRAM)
    assert result.returncode == 0, result.stderr
    models = {folder.name: inspect(folder) for folder in tmp_path.iterdir()}
    with_exits = {name for name, model in models.items() if "halting" in model}
    assert with_exits == {"preset", "mixed", "correctness", "likelihood"}
    assert [models[f"plain-{layers}"]["decoder_nodes"] for layers in (1, 2, 6)] == [3, 6, 18]
