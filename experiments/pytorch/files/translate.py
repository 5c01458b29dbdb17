"""Translates standard input greedily, line for line: python translate.py < source > translation"""

import sys

import torch

from model import LENGTH_RATIO, Network, load
from vocabulary import BEGIN, END, Vocabulary


def translate(network: Network, source: list[int]) -> list[int]:
    encoded = network.encode(torch.tensor([[*source, END]]))
    target: list[int] = []
    while source and len(target) < int(LENGTH_RATIO * len(source) + 10.5):
        first = END if target else END + 1  # no other mark may be chosen, and no translation is empty
        token = first + int(network.decode(torch.tensor([[BEGIN, *target]]), encoded)[0, -1, first:].argmax())
        if token == END:
            break
        target.append(token)
    return target


def main() -> None:
    torch.set_grad_enabled(False)
    network, vocabulary = load(), Vocabulary()
    for line in sys.stdin.buffer:
        if b"\0" in line or (line.endswith(b"\r") and b"\r" in line[:-1]):
            sys.exit("this text has zero bytes, or lines that end in CR alone. Save it as UTF-8 with LF or CRLF")
        translation = vocabulary.decode(translate(network, vocabulary.encode(line.decode(), "source")))
        sys.stdout.buffer.write(f"{translation}\n".encode())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
