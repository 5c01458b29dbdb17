"""Text to tokens and back, as the model was trained."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Literal

from sentencepiece import SentencePieceProcessor

PADDING, UNKNOWN, BEGIN, END = range(4)
Side = Literal["source", "target"]


def normalize(text: str, side: Side) -> str:
    """Composed, with single spaces. A target keeps its no-break spaces."""
    spaces = r"[\s\0-\x1f\x7f-\x9f\ufeff]"
    kept = r"(?![\xa0\u2007\u202f])" if side == "target" else ""
    text = re.sub(f"(?:{kept}{spaces})+", " ", unicodedata.normalize("NFC", text)).strip(" ")
    return "" if text.isspace() else text


class Vocabulary:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        stored = json.loads((folder / "vocabulary.json").read_text(encoding="utf-8"))
        self.units: dict[Side, str] = stored["units"]
        self.tokens: list[str] = stored["tokens"]
        # The marks are left out: "</s>" in a text is just text.
        self.numbers = {token: number for number, token in enumerate(self.tokens) if number > END}
        if "BPE" in self.units.values():
            self.bpe = SentencePieceProcessor(model_proto=(folder / "sentencepiece.model").read_bytes())

    def spell(self, piece: str) -> list[int]:
        """A piece that was trimmed away is spelled with the longest that are left."""
        for length in range(len(piece), 0, -1):
            if piece[:length] in self.numbers:
                return [self.numbers[piece[:length]], *self.spell(piece[length:])]
        return [UNKNOWN] if piece else []

    def encode(self, text: str, side: Side) -> list[int]:
        """One line, without marks."""
        text = normalize(text, side)
        if self.units[side] == "BPE":
            pieces = self.bpe.encode(text)
            spelled = ([UNKNOWN] if piece == UNKNOWN else self.spell(self.bpe.id_to_piece(piece)) for piece in pieces)
            return [token for tokens in spelled for token in tokens]
        units = text.split(" ") if self.units[side] == "WORDS" else list(text)
        return [self.numbers.get(unit, UNKNOWN) for unit in units if unit]

    def decode(self, tokens: list[int], side: Side = "target") -> str:
        pieces = [self.tokens[token] for token in tokens]
        if self.units[side] == "BPE":
            return str(self.bpe.decode_pieces(pieces)) if pieces else ""
        return (" " if self.units[side] == "WORDS" else "").join(pieces)
