"""Files as people save them give the clean file's result."""

import json
import random
import unicodedata

import pytest
import sacrebleu
from conftest import TINY, inspect, number_pairs, revdarts, write_pairs

FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "a byte-order mark": lambda text: "\ufeff" + text,
    "no last newline": lambda text: text.removesuffix("\n"),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}
PAIRS = [(target, source) for source, target in number_pairs(60, 3)]
SIDES = ["".join(line + "\n" for line in side) for side in zip(*PAIRS, strict=True)]


def in_every_form(text):
    for form in reversed(FORMS.values()):
        text = form(text)
    return text


def prepare(folder, sides, *options, status=0):
    folder.mkdir(exist_ok=True)
    files = [folder / "my sóurce", folder / "my tärget"]
    for file, side in zip(files, sides, strict=True):
        file.write_bytes(side if isinstance(side, bytes) else side.encode())
    return revdarts("prepare", "--train", *files, *options, "--out", folder / "my córpus.h5", status=status).err


def checksum(folder, sides, *options):
    prepare(folder, sides, *options)
    return inspect(folder / "my córpus.h5")["checksum"]


def test_corpora(tmp_path):
    clean = checksum(tmp_path / "clean", SIDES)
    for name, form in FORMS.items():
        assert checksum(tmp_path / name, map(form, SIDES)) == clean, name
    blanks = ["\n" + side.replace("\n", "\n\n", 5) + " \n" for side in SIDES]
    assert checksum(tmp_path / "blank lines", blanks) == clean
    assert "up to date" in prepare(tmp_path / "clean", blanks)
    for space in ("\t", "\r", "\u2028", "\xa0"):
        assert checksum(tmp_path / repr(space), [SIDES[0].replace(" ", space), SIDES[1]]) == clean


def test_other_encodings_need_their_name(tmp_path):
    clean = checksum(tmp_path / "clean", SIDES)
    line = 1 + next(i for i, (source, _) in enumerate(PAIRS) if "ü" in source)
    latin = [side.encode("cp1252") for side in SIDES]
    refusal = prepare(tmp_path / "latin", latin, status=1)
    assert f"my sóurce:{line}:" in refusal
    assert "--encoding" in refusal
    assert checksum(tmp_path / "latin", latin, "--encoding", "windows-1252") == clean
    both = [latin[0], SIDES[1].encode("utf-16")]
    assert checksum(tmp_path / "both", both, "--encoding", "latin1", "utf-16") == clean


def test_dropped_pairs_are_counted(tmp_path):
    sides = [SIDES[0] + "\nzwei\n" + "eins " * 300 + "\n", SIDES[1] + "one\n\none\n"]
    report = prepare(tmp_path, sides)
    assert "dropped 2 training pairs with a blank side" in report
    assert "dropped 1 training pairs beyond" in report


def test_configs_and_genotypes(corpus, tmp_path):
    revdarts("export", "multi30k-searched", "--out", tmp_path / "g.txtpb")
    revdarts("export", tmp_path / "g.txtpb", "--out", tmp_path / "g.json")
    (tmp_path / "c.txtpb").write_text("# Größe\n" + TINY)

    def trained(config, genotype):
        out = tmp_path / f"{genotype.name} run"
        revdarts("retrain", "--data", corpus, "--config", config, "--genotype", genotype, "--steps", 1, "--out", out)
        return inspect(out)["checksum"]

    for name in ("g.txtpb", "g.json", "c.txtpb"):
        (tmp_path / f"sáved {name}").write_bytes(in_every_form("\n" + (tmp_path / name).read_text()).encode())
    clean = trained(tmp_path / "c.txtpb", tmp_path / "g.txtpb")
    for name in ("g.txtpb", "g.json"):
        assert trained(tmp_path / "sáved c.txtpb", tmp_path / f"sáved {name}") == clean


@pytest.fixture(scope="module")
def from_german(shared, tiny):
    pairs = [(target, source) for source, target in number_pairs(400, 1)]
    revdarts("prepare", "--train", *write_pairs(shared / "german", pairs), "--out", shared / "german.h5")
    options = ["--genotype", "transformer", "--width", 48, "--steps", 300, "--set", "retrain.training.dropout=0"]
    revdarts("retrain", "--data", shared / "german.h5", *tiny, *options, "--out", shared / "from German")
    return ["translate", shared / "from German"]


def test_translate(from_german):
    text, expected = "fünf\n\nzwei fünf\n", "five\n\ntwo five\n"
    for saved in (text, in_every_form(text), *(text.replace(" ", space) for space in "\t\r\u2028\xa0")):
        assert revdarts(*from_german, stdin=saved).out == expected
    for encoding in ("latin1", "utf-16"):
        assert revdarts(*from_german, "--encoding", encoding, stdin=text.encode(encoding)).out == expected
        assert "standard input:1:" in revdarts(*from_german, stdin=text.encode(encoding), status=1).err


def test_translate_says_when_a_line_may_have_lost_words(from_german):
    assert "line" not in revdarts(*from_german, stdin="eins\n").err
    long = revdarts(*from_german, stdin="eins\n" + "zwei " * 300 + "\n")
    assert len(long.out.splitlines()) == 2
    assert "line 2: longer than any" in long.err
    cut = revdarts(*from_german, "--set", "decoding.max_length=2", stdin="eins\neins zwei drei vier\n")
    assert "line 2: the translation did not end" in cut.err


def test_score_equals_sacrebleu_in_any_encoding(tmp_path):
    references = [source for source, _ in PAIRS]
    hypotheses = [unicodedata.normalize("NFD", line) + " " for line in references]
    (tmp_path / "reference").write_bytes("\r\n".join(references).encode("latin1"))
    words = ["score", "--reference", tmp_path / "reference", "--json", "--encoding", "latin1", "utf-8"]
    scores = json.loads(revdarts(*words, stdin="\n".join(hypotheses)).out)
    assert scores["bleu"] == pytest.approx(sacrebleu.corpus_bleu(hypotheses, [references]).score)
    assert scores["chrf"] == pytest.approx(sacrebleu.corpus_chrf(hypotheses, [references]).score)


@pytest.mark.parametrize(("tokenizer", "forward"), [("char", True), ("zh", False)])
def test_chinese_and_japanese_work_with_the_default_settings(tokenizer, forward, tiny, tmp_path):
    words = {"猫": "ねこ", "狗": "いぬ", "红色": "あかい", "大": "おおきい", "山": "やま", "，": "、"}
    draw = random.Random(1)
    chosen = [draw.choices(list(words), k=draw.randint(3, 6)) for _ in range(400)]
    pairs = [("".join(line) + "。", "".join(words[word] for word in line) + "。") for line in chosen]
    files = write_pairs(tmp_path / "text", pairs if forward else [pair[::-1] for pair in pairs])
    revdarts("prepare", "--train", *files, "--out", tmp_path / "corpus.h5")
    data = ["--data", tmp_path / "corpus.h5"]
    options = ["--genotype", "transformer", "--width", 48, "--steps", 600, "--set", "retrain.training.dropout=0"]
    revdarts("retrain", *data, *tiny, *options, "--out", tmp_path / "m")
    scores = json.loads(revdarts("evaluate", tmp_path / "m", *data, "--json").out)
    assert f"tok:{tokenizer}|" in scores["bleu_signature"]
    assert scores["bleu"] > 10
    translated = revdarts("translate", tmp_path / "m", stdin=files[0].read_text()).out
    assert set(translated) <= set(files[1].read_text()) | {" "}
    assert f"--tokenize {tokenizer}" in revdarts("score", "--reference", files[1], stdin=translated).err
