"""A trained `transformer` model as one of CTranslate2."""

import re
import sys
from pathlib import Path

import h5py
import numpy as np
from ctranslate2.specs import LayerSpec, TransformerSpec

SPECIAL_TOKENS = ["<pad>", "<unk>", "<s>", "</s>"]
POSITIONS = 1024


def sinusoids(width: int) -> np.ndarray:
    angles = np.outer(np.arange(POSITIONS), 10000.0 ** (-np.arange(0, width, 2) / width))
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(POSITIONS, width).astype(np.float32)


def fill_stack(stack: LayerSpec, name: str, weights: dict[str, np.ndarray]) -> None:
    def norm(target: LayerSpec, prefix: str) -> None:
        target.gamma, target.beta = weights[f"{prefix}.norm.gain"], weights[f"{prefix}.norm.bias"]

    def node(target: LayerSpec, number: int, operation: str, linears: dict[str, LayerSpec]) -> None:
        norm(target.layer_norm, f"{name}.{number}")
        for part, linear in linears.items():
            prefix = f"{name}.{number}.{operation}.{part}"
            linear.weight, linear.bias = weights[f"{prefix}.weight"], weights[f"{prefix}.bias"]

    per_layer = 3 if name == "decoder" else 2
    for i, layer in enumerate(stack.layer):
        first = i * per_layer
        own = layer.self_attention
        node(own, first, "self_attention", dict(zip(("input", "output"), own.linear, strict=True)))
        if name == "decoder":
            cross = layer.attention
            node(
                cross, first + 1, "cross_attention", dict(zip(("input", "memory", "output"), cross.linear, strict=True))
            )
        node(layer.ffn, first + per_layer - 1, "ffn", {"input": layer.ffn.linear_0, "output": layer.ffn.linear_1})
    norm(stack.layer_norm, name)
    stack.position_encodings.encodings = sinusoids(weights["embedding.table"].shape[1])


def convert(model: Path, folder: Path) -> bytes:
    """Returns the SentencePiece model."""
    with h5py.File(model) as file:
        weights = {name: values[:] for name, values in file["weights"].items()}
        description, tokens, pieces = (
            file[name][:].tobytes() for name in ("description", "vocabulary/tokens", "vocabulary/sentencepiece")
        )
    if "embedding.up.weight" in weights or "decoder.1.cross_attention.memory.weight" not in weights or not pieces:
        sys.exit(f"{model} must be a `transformer` on BPE pieces, with an embedding as wide as the model")
    layers = [sum(bool(re.match(rf"{stack}.*ffn.input.bias", name)) for name in weights) for stack in ("enc", "dec")]
    heads = int(re.findall(rb"heads: (\d+)", description)[0])

    spec = TransformerSpec.from_config(tuple(layers), heads, pre_norm=True)
    fill_stack(spec.encoder, "encoder", weights)
    fill_stack(spec.decoder, "decoder", weights)
    for target in (spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection):
        target.weight = weights["embedding.table"]
    vocabulary = SPECIAL_TOKENS + tokens.decode().split("\n")[:-1]
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = 1e-5
    spec.validate()
    spec.optimize()
    folder.mkdir()
    spec.save(str(folder))
    return bytes(pieces)
