"""Continues a prompt greedily: python generate.py 'In the beginning' --length 200"""

import argparse

import torch

from model import TRAINING_LENGTH, Network, load
from vocabulary import BEGIN, END, Vocabulary


def generate(network: Network, prompt: list[int], length: int) -> list[int]:
    tokens = list(prompt)
    for _ in range(length):
        window = [BEGIN, *tokens[max(0, len(tokens) + 1 - TRAINING_LENGTH) :]]
        tokens.append(END + int(network(torch.tensor([window]))[0, -1, END:].argmax()))
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--length", type=int, default=200, help="tokens to add")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    vocabulary = Vocabulary()
    # The end mark stands for a line break.
    prompt = [token for line in arguments.prompt.split("\n") for token in [*vocabulary.encode(line, "target"), END]]
    lines: list[list[int]] = [[]]
    for token in generate(load(), prompt[:-1], arguments.length):
        if token == END:
            lines.append([])
        else:
            lines[-1].append(token)
    print("\n".join(vocabulary.decode(line) for line in lines))


if __name__ == "__main__":
    main()
