"""The peer of `revdarts bench search`: the same supernet and search step in PyTorch, with the same flags and JSON."""

import argparse
import json
import resource
import statistics
import time
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

HEAD_COUNT = 8
BLOCK_LAYERS = 2


@dataclass(frozen=True)
class Surroundings:
    """What a node sees beside its input. `real` is [batch, source time] and false at padding."""

    real: Tensor
    memory: Tensor | None = None

    @property
    def causal(self) -> bool:
        return self.memory is not None


def drop(x: Tensor, rate: float) -> Tensor:
    """Several times as fast on a CPU as the stock dropout, which draws its mask one element at a time."""
    if rate == 0 or x.is_cuda:
        return functional.dropout(x, rate)
    draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    return x * ((draws[: x.numel()].view(x.shape) >= int((rate - 0.5) * 2**16)) * (1 / (1 - rate))).to(x.dtype)


def generator_of(x: Tensor) -> torch.Generator:
    return torch.cuda.default_generators[x.device.index] if x.is_cuda else torch.default_generator


def with_margins(x: Tensor, taps: int, around: Surroundings) -> Tensor:
    if around.causal:
        return functional.pad(x, (0, 0, taps - 1, 0))
    return functional.pad(x * around.real.unsqueeze(-1), (0, 0, taps // 2, taps // 2))


def by_head(x: Tensor) -> Tensor:
    return x.unflatten(2, (HEAD_COUNT, -1)).transpose(1, 2)


class Convolution(nn.Module):
    def __init__(self, width: int, taps: int) -> None:
        super().__init__()
        self.taps = taps
        self.kernel = nn.Conv2d(width, width, (1, taps)).to(memory_format=torch.channels_last)

    def forward(self, x: Tensor, around: Surroundings) -> Tensor:
        image = with_margins(x, self.taps, around).unsqueeze(1).permute(0, 3, 1, 2)
        return self.kernel(image).permute(0, 2, 3, 1).squeeze(1)


class DynamicConvolution(nn.Module):
    def __init__(self, width: int, taps: int) -> None:
        super().__init__()
        self.taps = taps
        self.gate = nn.Linear(width, 2 * width)
        self.logits = nn.Linear(width, HEAD_COUNT * taps)
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor, around: Surroundings) -> Tensor:
        u = functional.glu(self.gate(x))
        # A softmax along the last axis is slow when that is short, so the taps go before time.
        kernels = by_head(self.logits(u)).transpose(2, 3).softmax(2).transpose(2, 3)
        values = by_head(with_margins(u, self.taps, around))
        columns = torch.arange(x.size(1), device=x.device).unsqueeze(1) + torch.arange(self.taps, device=x.device)
        band = kernels.new_zeros(*kernels.shape[:3], values.size(2)).scatter_(3, columns.expand_as(kernels), kernels)
        return self.output(torch.matmul(band, values).transpose(1, 2).flatten(2))


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.input = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor, around: Surroundings) -> Tensor:
        return self.output(attend(self.input(x).chunk(3, 2), None if around.causal else around.real))


class CrossAttention(nn.Module):
    def __init__(self, width: int, memory_width: int) -> None:
        super().__init__()
        self.input = nn.Linear(width, width)
        self.memory = nn.Linear(memory_width, 2 * width)
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor, around: Surroundings) -> Tensor:
        return self.output(attend((self.input(x), *self.memory(around.memory).chunk(2, 2)), around.real))


def attend(inputs: tuple[Tensor, ...], real: Tensor | None) -> Tensor:
    """Causal if no mask is given."""
    visible = None if real is None else real.view(real.size(0), 1, 1, -1)
    mixed = functional.scaled_dot_product_attention(*map(by_head, inputs), visible, is_causal=real is None)
    return mixed.transpose(1, 2).flatten(2)


class Local(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, x: Tensor, _: Surroundings) -> Tensor:
        return self.layers(x)


def learned_candidates(width: int) -> list[nn.Module]:
    return [
        *(Convolution(width, taps) for taps in (3, 5, 7, 11)),
        *(DynamicConvolution(width, taps) for taps in (3, 7, 11, 15)),
        SelfAttention(width),
        Local(nn.Linear(width, 2 * width), nn.GLU()),
        Local(nn.Linear(width, 4 * width), nn.ReLU(inplace=True), nn.Linear(4 * width, width)),
    ]


class Node(nn.Module):
    """With several candidates, its alpha has two more entries: identity, then zero."""

    def __init__(self, candidates: list[nn.Module], width: int, options: argparse.Namespace) -> None:
        super().__init__()
        self.options = options
        self.candidates = nn.ModuleList(candidates)
        self.norm = nn.LayerNorm(width, elementwise_affine=options.norm == "pre" or len(candidates) == 1)

    def forward(self, others: list[Tensor], alpha: Tensor | None, around: Surroundings) -> Tensor:
        rate = self.options.dropout
        h = others[0]
        for split in others[1:]:
            h = torch.maximum(h, split) if self.options.pool == "max" else h + split
        h = h if self.options.pool == "max" else h / len(others)
        if self.options.norm == "pre":
            h = self.norm(h)
            x = h.to(torch.bfloat16) if self.options.precision == "bf16" else h
            results = [candidate(x, around) for candidate in self.candidates]
        else:
            results = [self.norm(h + drop(candidate(h, around), rate)) for candidate in self.candidates]
        g = results[0]
        if alpha is not None:
            *shares, identity_share, _ = alpha.softmax(0)
            g = sum((share * result for share, result in zip(shares, results, strict=True)), identity_share * h)
        return (drop(g, rate) if self.options.norm == "pre" else g).float()


class Stack(nn.Module):
    def __init__(self, options: argparse.Namespace, decoder: bool) -> None:
        super().__init__()
        self.backprop = options.backprop
        self.split_count = 3 if decoder else 2
        width = options.width // self.split_count
        self.nodes = nn.ModuleList()
        for index in range(options.layers * self.split_count):
            candidates = [] if index % self.split_count == 2 else learned_candidates(width)
            candidates += [CrossAttention(width, options.width)] if decoder else []
            self.nodes.append(Node(candidates, width, options))
        self.alpha = nn.Parameter(
            torch.randn(BLOCK_LAYERS * self.split_count, len(self.nodes[0].candidates) + 2) / 1000
        )
        self.norm = nn.LayerNorm(options.width)

    def g(self, index: int, splits: list[Tensor], around: Surroundings) -> Tensor:
        k = index % self.split_count
        alpha = None if k == 2 else self.alpha[index % self.alpha.size(0)]
        return self.nodes[index](splits[:k] + splits[k + 1 :], alpha, around)

    def couple(self, x: Tensor, around: Surroundings, seed: int) -> Tensor:
        splits = list(x.chunk(self.split_count, 2))
        for index in range(len(self.nodes)):
            generator_of(x).manual_seed(seed + index)
            if self.backprop == "checkpoint":
                g = checkpoint(self.g, index, splits.copy(), around, use_reentrant=False)
            else:
                g = self.g(index, splits, around)
            splits[index % self.split_count] = splits[index % self.split_count] + g
        return torch.cat(splits, 2)

    def forward(self, x: Tensor, around: Surroundings) -> Tensor:
        seed = int(torch.randint(2**31, ()))
        if self.backprop == "reconstruct":
            return self.norm(Reconstruction.apply(x.requires_grad_(), around.memory, self, around, seed))
        return self.norm(self.couple(x, around, seed))


class Reconstruction(torch.autograd.Function):
    """Parameters get their gradients from the small backward passes inside this one."""

    @staticmethod
    def forward(
        state: torch.autograd.function.FunctionCtx,
        x: Tensor,
        _: Tensor | None,
        stack: Stack,
        around: Surroundings,
        seed: int,
    ) -> Tensor:
        y = stack.couple(x, around, seed)
        state.kept = (y.detach(), stack, around, seed, torch.is_autocast_enabled(x.device.type))
        return y

    @staticmethod
    def backward(state: torch.autograd.function.FunctionCtx, dy: Tensor) -> tuple[Tensor | None, ...]:
        y, stack, around, seed, half = state.kept
        if around.memory is not None:
            around = replace(around, memory=around.memory.detach().requires_grad_())
        splits = [split.detach().requires_grad_() for split in y.chunk(stack.split_count, 2)]
        for split, gradient in zip(splits, dy.chunk(stack.split_count, 2), strict=True):
            split.grad = gradient.clone()
        for index in range(len(stack.nodes) - 1, -1, -1):
            generator_of(y).manual_seed(seed + index)
            with torch.enable_grad(), torch.autocast(y.device.type, torch.bfloat16, enabled=half):
                g = stack.g(index, splits, around)
            updated = splits[index % stack.split_count]
            g.backward(updated.grad)
            updated.data = updated.data - g.data
        dmemory = None if around.memory is None else around.memory.grad
        return torch.cat([split.grad for split in splits], 2), dmemory, None, None, None


class Network(nn.Module):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__()
        self.rate = options.dropout
        self.table = nn.Parameter(torch.randn(options.vocabulary, options.embedding) / options.embedding**0.5)
        self.up = nn.Linear(options.embedding, options.width)
        self.down = nn.Linear(options.width, options.embedding)
        self.encoder = Stack(options, decoder=False)
        self.decoder = Stack(options, decoder=True)
        channels = torch.arange(options.embedding)
        turns = torch.outer(torch.arange(options.length), 1e-4 ** ((channels - channels % 2) / options.embedding))
        self.sinusoids = torch.where(channels % 2 == 0, turns.sin(), turns.cos()).to(options.device)

    def stream(self, tokens: Tensor) -> Tensor:
        rows = self.sinusoids.add(functional.embedding(tokens, self.table), alpha=self.table.size(1) ** 0.5)
        return self.up(drop(rows, self.rate)).float()

    def forward(self, source: Tensor, target_input: Tensor, target_output: Tensor) -> Tensor:
        real = source > 0
        memory = self.encoder(self.stream(source), Surroundings(real))
        hidden = self.down(self.decoder(self.stream(target_input), Surroundings(real, memory)))
        logits = (hidden.flatten(0, 1) @ self.table.T).float()
        return functional.cross_entropy(logits, target_output.flatten(), ignore_index=0, label_smoothing=0.1)


def update(network: Network, optimizer: torch.optim.Optimizer, options: argparse.Namespace) -> None:
    trained = set(optimizer.param_groups[0]["params"])
    for parameter in network.parameters():
        parameter.requires_grad_(parameter in trained)
    with torch.autocast(options.device, torch.bfloat16, enabled=options.precision == "bf16"):
        shape = (3, options.sentences, options.length)
        loss = network(*torch.randint(1, options.vocabulary, shape, device=options.device))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = {
        "backprop": "reconstruct store checkpoint",
        "precision": "fp32 bf16",
        "norm": "pre post",
        "pool": "max avg",
        "device": "cpu cuda",
    }
    for flag, words in choices.items():
        parser.add_argument(f"--{flag}", choices=words.split(), default=words.split()[0])
    numbers = {"dropout": 0.1, "width": 192, "embedding": 128, "layers": 4, "vocabulary": 8000}
    for flag, number in (numbers | {"sentences": 64, "length": 32, "steps": 5, "threads": 2}).items():
        parser.add_argument(f"--{flag}", type=type(number), default=number)
    parser.add_argument("--compile", action="store_true", help="compile each node with torch.compile")
    return parser.parse_args()


def main() -> None:
    options = read_options()
    torch.set_num_threads(options.threads)
    torch.manual_seed(1)
    network = Network(options).to(options.device)
    if options.compile:
        torch._dynamo.config.recompile_limit = 100
        for module in network.modules():
            if isinstance(module, Node):
                module.compile(dynamic=False)
    alphas = {network.encoder.alpha, network.decoder.alpha}
    weights = [parameter for parameter in network.parameters() if parameter not in alphas]
    optimizers = [torch.optim.Adam(group, betas=(0.9, 0.98), lr=5e-4, fused=True) for group in (weights, list(alphas))]

    def timed_step() -> float:
        began = time.perf_counter()
        for optimizer in optimizers:
            update(network, optimizer, options)
        if options.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - began

    timed_step()
    seconds = statistics.median(timed_step() for _ in range(options.steps))
    count = sum(map(torch.numel, weights))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    figures = {
        "step_seconds": seconds,
        "peak_rss_mib": peak,
        "peak_gpu_mib": torch.cuda.max_memory_allocated() >> 20,
        "weights_grads_adam_mib": count >> 16,
        "parameters": count,
    }
    print(json.dumps(figures | vars(options)))


if __name__ == "__main__":
    main()
