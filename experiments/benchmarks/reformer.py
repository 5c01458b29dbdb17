"""The peer of `revdarts bench long`: a training step of the reformer-pytorch package at the same shape."""

import argparse
import json
import resource
import statistics
import time

import torch
from reformer_pytorch import ReformerLM
from torch.nn import functional

VOCABULARY = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, number in {
        "length": 16384,
        "layers": 6,
        "steps": 2,
        "threads": 2,
        "ffn-chunks": 8,
        "attention-chunks": 4,
    }.items():
        parser.add_argument(f"--{flag}", type=int, default=number)
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(1)
    model = ReformerLM(
        num_tokens=VOCABULARY,
        dim=256,
        depth=options.layers,
        max_seq_len=options.length,
        heads=4,
        dim_head=64,
        bucket_size=64,
        n_hashes=4,
        ff_mult=4,
        causal=True,
        weight_tie_embedding=True,
        axial_position_emb=True,
        ff_chunks=options.ffn_chunks,
        attn_chunks=options.attention_chunks,
    )
    optimizer = torch.optim.Adam(model.parameters(), 5e-4, fused=True)

    def timed_step() -> float:
        began = time.perf_counter()
        tokens = torch.randint(VOCABULARY, (1, options.length + 1))
        with torch.autocast("cpu", enabled=options.precision == "bf16"):
            loss = functional.cross_entropy(model(tokens[:, :-1])[0].float(), tokens[0, 1:])
            # Its reversible layers run forward again on the way back, so they need autocast then too.
            loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return time.perf_counter() - began

    timed_step()
    figures = {
        "step_seconds": statistics.median(timed_step() for _ in range(options.steps)),
        "peak_rss_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        "parameters": sum(map(torch.numel, model.parameters())),
    }
    print(json.dumps(figures | vars(options)))


if __name__ == "__main__":
    main()
