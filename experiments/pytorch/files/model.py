"""A network from revdarts in plain PyTorch. `load()` gives it with its weights, and `build()` without.

Tensors are [batch, time, channel]. Token 0 is padding, and follows the real tokens of a row. A source ends with token
3. The decoder reads token 2 and then the target, and predicts the target and then token 3.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_model
from torch import Tensor, nn
from torch.nn import functional


@dataclass
class Context:
    """What an operation sees beside its input."""

    real: Tensor  # [batch, time]: false at padding
    causal: bool
    encoded: tuple[Tensor, Tensor] | None = None  # the encoder's output, and its `real`


def distances(context: Context) -> Tensor:
    """[query, key]: how far the key is after the query."""
    times = torch.arange(context.real.size(1), device=context.real.device)
    return times - times[:, None]


def visible(context: Context) -> Tensor:
    """The keys that each query may see, to broadcast over [batch, heads, query, key]."""
    return distances(context) <= 0 if context.causal else context.real[:, None, None, :]


def by_head(x: Tensor, heads: int) -> Tensor:
    return x.reshape(*x.shape[:2], heads, -1).transpose(1, 2)


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2).flatten(2)


def windows(x: Tensor, taps: int, context: Context) -> Tensor:
    """[batch, time, taps, channel]: what a convolution reads at each position."""
    before = taps - 1 if context.causal else taps // 2
    padded = functional.pad(x if context.causal else x * context.real[..., None], (0, 0, before, taps - 1 - before))
    return padded.unfold(1, taps, 1).transpose(2, 3)


class Identity(nn.Module):
    def forward(self, x: Tensor, context: Context) -> Tensor:
        return x


class Ffn(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.input = nn.Linear(width, inner)
        self.output = nn.Linear(inner, width)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        y: Tensor = self.output(self.input(x).relu())
        return y


class Glu(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.input = nn.Linear(width, 2 * width)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        return functional.glu(self.input(x))


class Convolution(nn.Module):
    def __init__(self, width: int, taps: int) -> None:
        super().__init__()
        self.taps = taps
        self.output = nn.Linear(taps * width, width)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        y: Tensor = self.output(windows(x, self.taps, context).flatten(2))
        return y


class DynamicConvolution(nn.Module):
    """Each position predicts a softmax kernel for each head (Wu et al. 2019)."""

    def __init__(self, width: int, inner: int, heads: int, taps: int) -> None:
        super().__init__()
        self.heads = heads
        self.input = nn.Linear(width, 2 * inner)
        self.taps = nn.Linear(inner, heads * taps)
        self.output = nn.Linear(inner, width)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        gated = functional.glu(self.input(x))
        kernels = self.taps(gated).unflatten(-1, (self.heads, -1)).softmax(-1)
        taps = kernels.size(-1)
        near = windows(gated, taps, context).reshape(*x.shape[:2], taps, self.heads, -1)
        y: Tensor = self.output(torch.einsum("bthk,btkhc->bthc", kernels, near).flatten(2))
        return y


class SelfAttention(nn.Module):
    """With a reach, a query sees no key that is further away."""

    def __init__(self, width: int, inner: int, heads: int, reach: int | None = None) -> None:
        super().__init__()
        self.heads, self.reach = heads, reach
        self.input = nn.Linear(width, 3 * inner)
        self.output = nn.Linear(inner, width)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        queries, keys, values = (by_head(part, self.heads) for part in self.input(x).chunk(3, -1))
        mask = visible(context)
        if self.reach is not None:
            apart = distances(context).abs()
            mask = (mask & (apart <= self.reach)) | (apart == 0)  # padding must see something too
        y: Tensor = self.output(attend(queries, keys, values, mask))
        return y


class RelativeAttention(nn.Module):
    """Each key gains a learned vector for its distance from the query (Shaw et al. 2018)."""

    def __init__(self, width: int, inner: int, heads: int, farthest: int) -> None:
        super().__init__()
        self.heads, self.farthest = heads, farthest
        self.input = nn.Linear(width, 3 * inner)
        self.output = nn.Linear(inner, width)
        self.distances = nn.Parameter(torch.randn(2 * farthest + 1, inner // heads) / math.sqrt(inner // heads))

    def forward(self, x: Tensor, context: Context) -> Tensor:
        queries, keys, values = (by_head(part, self.heads) for part in self.input(x).chunk(3, -1))
        index = distances(context).clamp(-self.farthest, self.farthest) + self.farthest
        bias = (queries @ self.distances.T).gather(-1, index.expand(*queries.shape[:2], -1, -1))
        mask = (bias / math.sqrt(queries.size(-1))).masked_fill(~visible(context), -math.inf)
        y: Tensor = self.output(attend(queries, keys, values, mask))
        return y


class LshAttention(nn.Module):
    """A query sees the nearest members of its bucket in any round of hashing (Kitaev et al. 2020).

    This plain form holds a mask of every pair of positions, so it suits thousands of tokens and no more.
    """

    rotations: Tensor

    def __init__(self, width: int, inner: int, heads: int, reach: int, rounds: int, factors: list[int]) -> None:
        super().__init__()
        self.heads, self.reach, self.factors = heads, reach, factors
        self.input = nn.Linear(width, 2 * inner)
        self.output = nn.Linear(inner, width)
        self.register_buffer("rotations", torch.randn(rounds, sum(factors) // 2, inner // heads))

    def buckets(self, queries: Tensor, rotation: Tensor) -> Tensor:
        buckets = torch.zeros(queries.shape[:3], dtype=torch.long, device=queries.device)
        rotated = queries @ rotation.T
        for factor in self.factors:
            own, rotated = rotated[..., : factor // 2], rotated[..., factor // 2 :]
            buckets = buckets * factor + torch.cat([own, -own], -1).argmax(-1)
        return buckets

    def forward(self, x: Tensor, context: Context) -> Tensor:
        queries, values = (by_head(part, self.heads) for part in self.input(x).chunk(2, -1))
        itself = distances(context) == 0
        met = torch.zeros_like(itself)
        for rotation in self.rotations:
            buckets = self.buckets(queries, rotation)
            together = buckets[..., None] == buckets[..., None, :]
            ranks = together.tril().sum(-1)
            met = met | (together & ((ranks[..., None] - ranks[..., None, :]).abs() <= self.reach))
        others = met & visible(context) & ~itself
        keys = functional.rms_norm(queries, [queries.size(-1)], eps=1e-5)
        y: Tensor = self.output(attend(queries, keys, values, others | (itself & ~others.any(-1, keepdim=True))))
        return y


class CrossAttention(nn.Module):
    def __init__(self, width: int, inner: int, heads: int, memory_width: int) -> None:
        super().__init__()
        self.heads = heads
        self.input = nn.Linear(width, inner)
        self.memory = nn.Linear(memory_width, 2 * inner)
        self.output = nn.Linear(inner, width)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        if context.encoded is None:
            raise ValueError("this model translates, so it needs a source")
        states, real = context.encoded
        keys, values = (by_head(part, self.heads) for part in self.memory(states).chunk(2, -1))
        y: Tensor = self.output(attend(by_head(self.input(x), self.heads), keys, values, real[:, None, None, :]))
        return y


class Lstm(nn.Module):
    """The last `behind` channels run from the sentence's end."""

    def __init__(self, width: int, inner: int, behind: int) -> None:
        super().__init__()
        self.input = nn.Linear(width, 4 * inner)
        self.output = nn.Linear(inner, width)
        self.recurrent = nn.ParameterList(
            torch.randn(4 * size, size) / math.sqrt(3 * size) for size in (inner - behind, behind) if size > 0
        )

    @staticmethod
    def run(inputs: Tensor, recurrent: Tensor, real: Tensor) -> Tensor:
        hidden = cell = inputs.new_zeros(inputs.size(0), recurrent.size(1))
        outputs = []
        for gates, is_real in zip(inputs.unbind(1), real[..., None].unbind(1), strict=True):
            write, keep, news, show = (gates + hidden @ recurrent.T).chunk(4, -1)
            cell = (write.sigmoid() * news.tanh() + keep.sigmoid() * cell) * is_real
            hidden = show.sigmoid() * cell.tanh()
            outputs.append(hidden)
        return torch.stack(outputs, 1)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        gates = self.input(x).split([matrix.size(0) for matrix in self.recurrent], -1)
        halves = [self.run(gates[0], self.recurrent[0], context.real)]
        if len(gates) > 1:
            halves.append(self.run(gates[1].flip(1), self.recurrent[1], context.real.flip(1)).flip(1))
        y: Tensor = self.output(torch.cat(halves, -1))
        return y


class Zero(nn.Module):
    """A node that adds nothing."""

    def forward(self, pooled: Tensor, context: Context) -> Tensor:
        return torch.zeros_like(pooled)


class Node(nn.Module):
    def __init__(self, operation: nn.Module, width: int, dropout: float, scale: float = 1) -> None:
        super().__init__()
        self.operation, self.scale = operation, scale
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)


class PreNorm(Node):
    def forward(self, pooled: Tensor, context: Context) -> Tensor:
        y: Tensor = self.dropout(self.operation(self.norm(pooled), context))
        return self.scale * y


class PostNorm(Node):
    def forward(self, pooled: Tensor, context: Context) -> Tensor:
        y: Tensor = self.norm(pooled + self.dropout(self.operation(pooled, context)))
        return self.scale * y


class Unchanged(nn.Module):
    """A node that adds what it reads."""

    def __init__(self, scale: float = 1) -> None:
        super().__init__()
        self.scale = scale

    def forward(self, pooled: Tensor, context: Context) -> Tensor:
        return self.scale * pooled


class Stack(nn.Module):
    """The stream is cut into splits, and the nodes take turns to add to one of them from a pool of the others.

    With one split this is a residual network. With two copies, each split starts as the whole input.
    """

    def __init__(self, width: int, splits: int, copies: int, pooling: str, nodes: list[nn.Module]) -> None:
        super().__init__()
        self.splits, self.copies, self.pooling = splits, copies, pooling
        self.nodes = nn.ModuleList(nodes)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, context: Context, depth: int | None = None) -> Tensor:
        """The stream after so many nodes, before the last norm."""
        splits = list(x.repeat(1, 1, self.copies).chunk(self.splits, -1))
        for i, node in enumerate(list(self.nodes)[:depth]):
            k = i % self.splits
            others = torch.stack(splits[:k] + splits[k + 1 :] or splits)
            splits[k] = splits[k] + node(others.amax(0) if self.pooling == "max" else others.mean(0), context)
        return torch.stack(torch.cat(splits, -1).chunk(self.copies, -1)).mean(0)


class Sinusoids(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        time, width = x.shape[1:]
        rates = (torch.arange(0, width, 2, dtype=torch.double) * (-math.log(10000) / width)).exp()
        angles = torch.arange(time, dtype=torch.double).outer(rates)
        return x + torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :width].to(x)


class AxialPositions(nn.Module):
    def __init__(self, width: int, rows: int, columns: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.randn(rows, width // 2) / math.sqrt(2 * width))
        self.columns = nn.Parameter(torch.randn(columns, width - width // 2) / math.sqrt(2 * width))

    def forward(self, x: Tensor) -> Tensor:
        times = torch.arange(x.size(1), device=x.device)
        cells = [self.rows[times // len(self.columns) % len(self.rows)], self.columns[times % len(self.columns)]]
        return x + torch.cat(cells, -1) * math.sqrt(x.size(2))


class Embedding(nn.Module):
    """One table serves the source, the target and the output. With a rank, it is a product of two matrices."""

    def __init__(
        self, tokens: int, size: int, width: int, positions: nn.Module, dropout: float, rank: int | None = None
    ) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(tokens, rank or size) / math.sqrt(size))
        self.basis = nn.Parameter(torch.randn(rank, size) / math.sqrt(rank)) if rank else None
        self.positions = positions
        self.dropout = nn.Dropout(dropout)
        self.up = nn.Identity() if size == width else nn.Linear(size, width)
        self.down = nn.Identity() if size == width else nn.Linear(width, size)

    def forward(self, tokens: Tensor) -> Tensor:
        rows = functional.embedding(tokens, self.table)
        if self.basis is not None:
            rows = rows @ self.basis
        y: Tensor = self.up(self.dropout(self.positions(rows * math.sqrt(rows.size(-1)))))
        return y

    def logits(self, hidden: Tensor, table: Tensor | None) -> Tensor:
        hidden = self.down(hidden)
        if self.basis is not None:
            hidden = hidden @ self.basis.T
        y: Tensor = hidden @ (self.table if table is None else table).T
        return y


class Exit(nn.Module):
    """A place after `depth` nodes where the decoder may stop. It may have an output matrix of its own."""

    def __init__(self, depth: int, width: int, table: tuple[int, int] | None = None) -> None:
        super().__init__()
        self.depth = depth
        self.norm = nn.LayerNorm(width)
        self.table = nn.Parameter(torch.randn(table) / math.sqrt(table[1])) if table else None


class Network(nn.Module):
    def __init__(self, embedding: Embedding, encoder: Stack | None, decoder: Stack, exits: list[Exit]) -> None:
        super().__init__()
        self.embedding, self.encoder, self.decoder = embedding, encoder, decoder
        self.exits = nn.ModuleList(exits)

    def encode(self, source: Tensor) -> tuple[Tensor, Tensor]:
        if self.encoder is None:
            raise ValueError("this is a language model, which takes no source")
        real = source != 0
        return self.encoder.norm(self.encoder(self.embedding(source), Context(real, causal=False))), real

    def decode(self, target: Tensor, encoded: tuple[Tensor, Tensor] | None, early: int | None = None) -> Tensor:
        """Logits for the token after each of `target`: from the decoder's end, or from that early exit."""
        x, context = self.embedding(target), Context(target != 0, causal=True, encoded=encoded)
        if early is None:
            return self.embedding.logits(self.decoder.norm(self.decoder(x, context)), None)
        way_out = self.exits[early]
        assert isinstance(way_out, Exit)
        return self.embedding.logits(way_out.norm(self.decoder(x, context, way_out.depth)), way_out.table)

    def forward(self, target: Tensor, source: Tensor | None = None, early: int | None = None) -> Tensor:
        return self.decode(target, None if source is None else self.encode(source), early)


def share_weights(owner: nn.Module, user: nn.Module) -> None:
    for name, parameter in owner.named_parameters():
        path, _, leaf = name.rpartition(".")
        setattr(user.get_submodule(path), leaf, parameter)


# `revdarts export` writes this part for its model, and leaves out whatever that does not use.
LENGTH_RATIO: float
TRAINING_LENGTH: int


def build(dropout: float = 0.1) -> Network:
    raise NotImplementedError


def load(folder: Path = Path(__file__).parent, dropout: float = 0.1) -> Network:
    """In evaluation mode: call `train()` on it for dropout."""
    network = build(dropout)
    load_model(network, folder / "model.safetensors")
    network.eval()
    return network
