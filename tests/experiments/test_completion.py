"""What Tab offers in bash."""

import subprocess

import pytest
from conftest import PROGRAM, revdarts


def offers(line):
    script = revdarts("completion").out + 'COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _revdarts; echo "${COMPREPLY[*]}"'
    ended = subprocess.run(
        ["bash", "-c", script, "bash", PROGRAM, *line.split(" ")], capture_output=True, text=True, check=True
    )
    assert not ended.stderr
    return ended.stdout.split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("re", ["retrain", "report"]),
        ("compress model --int", ["--int8", "--int4"]),
        ("evaluate model --split ", ["valid", "test"]),
        ("search --config paper-b", ["paper-base", "paper-big"]),
        ("retrain --genotype r", ["relative-transformer", "reformer", "random"]),
        ("search --set search.alpha_r", ["search.alpha_rate="]),
        ("search --data ", []),
        ("nonsense --da", []),
    ],
)
def test_it_offers_what_the_command_takes(line, expected):
    assert offers(line) == expected
