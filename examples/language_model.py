"""Splits a pretrained GPT-2 over the ranks, checks its greedy tokens, and times them on gloo and on Symra.

pip install transformers
torchrun --nproc-per-node 2 language_model.py
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoTokenizer, GPT2LMHeadModel

from symra.nn import ColumnParallelLinear, RowParallelLinear

Layer = Callable[[Tensor], Tensor]


class PlainLayers:
    """Tensor parallelism as it is written for any back end."""

    def __init__(self, group: dist.ProcessGroup) -> None:
        self.group, self.rank, self.size = group, group.rank(), group.size()

    def column(self, whole: nn.Linear) -> Layer:
        weight, bias = (part.chunk(self.size)[self.rank].clone() for part in (whole.weight, whole.bias))
        return lambda x: functional.linear(x, weight, bias)

    def row(self, whole: nn.Linear) -> Layer:
        weight = whole.weight.chunk(self.size, 1)[self.rank].contiguous()
        bias = whole.bias if self.rank == 0 else None

        def layer(x: Tensor) -> Tensor:
            y = functional.linear(x, weight, bias)
            dist.all_reduce(y, group=self.group)
            return y

        return layer


class SymraLayers(PlainLayers):
    """The same split on Symra's own modules."""

    def column(self, whole: nn.Linear) -> Layer:
        return ColumnParallelLinear.from_linear(whole, group=self.group).freeze()

    def row(self, whole: nn.Linear) -> Layer:
        return RowParallelLinear.from_linear(whole, group=self.group).freeze()


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(*reversed(weight.shape), device="meta")
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer


class SplitBlock:
    """This rank's attention heads, and its share of the hidden layer."""

    def __init__(self, block: Any, layers: PlainLayers) -> None:
        def convert(layer: Any) -> nn.Linear:
            return linear(layer.weight.T, layer.bias)

        attention = block.attn
        self.head_size = attention.head_dim
        # Puts each head's query, key and value together, so that a share of the rows holds whole heads.
        order = torch.arange(3 * attention.embed_dim).view(3, -1, self.head_size).transpose(0, 1).flatten()
        self.heads = layers.column(linear(attention.c_attn.weight.T[order], attention.c_attn.bias[order]))
        self.mix = layers.row(convert(attention.c_proj))
        self.widen = layers.column(convert(block.mlp.c_fc))
        self.narrow = layers.row(convert(block.mlp.c_proj))
        self.norms = block.ln_1, block.ln_2
        self.past = torch.empty(0)

    def __call__(self, x: Tensor, start: int, length: int) -> Tensor:
        heads = self.heads(self.norms[0](x)).view(len(x), -1, 3, self.head_size).permute(2, 1, 0, 3)
        if start == 0:
            self.past = torch.empty(2, 1, heads.shape[1], length, self.head_size)
        self.past[:, 0, :, start : start + len(x)] = heads[1:]
        keys, values = self.past[:, :, :, : start + len(x)]
        attended = functional.scaled_dot_product_attention(heads[:1], keys, values, is_causal=start == 0)
        x = x + self.mix(attended.permute(2, 0, 1, 3).flatten(1))
        return x + self.narrow(functional.gelu(self.widen(self.norms[1](x)), approximate="tanh"))


class SplitModel:
    def __init__(self, model: Any, layers: PlainLayers) -> None:
        self.body, self.layers = model.transformer, layers
        self.blocks = [SplitBlock(block, layers) for block in self.body.h]
        # The vocabulary is padded to equal shares with tokens that never win.
        words = model.lm_head.weight
        padding = -len(words) % layers.size
        bias = functional.pad(torch.zeros(len(words)), (0, padding), value=-torch.inf)
        self.scores = layers.column(linear(functional.pad(words, (0, 0, 0, padding)), bias))

    def next_token(self, tokens: list[int], start: int, length: int) -> int:
        x = self.body.wte.weight[tokens] + self.body.wpe.weight[start : start + len(tokens)]
        for block in self.blocks:
            x = block(x, start, length)
        scores = self.scores(self.body.ln_f(x[-1:])).numpy()[0]
        best = int(scores.argmax())
        own = torch.tensor([float(scores[best]), self.layers.rank * len(scores) + best])
        candidates = [torch.empty(2) for _ in range(self.layers.size)]
        dist.all_gather(candidates, own, group=self.layers.group)
        return int(max((candidate.tolist() for candidate in candidates), key=lambda pair: pair[0])[1])

    def generate(self, prompt: list[int], count: int) -> tuple[list[int], float]:
        """Returns the tokens, and how many were decoded per second once the prompt had been read."""
        tokens = [self.next_token(prompt, 0, len(prompt) + count)]
        started = time.perf_counter()
        for position in range(len(prompt), len(prompt) + count - 1):
            tokens.append(self.next_token(tokens[-1:], position, len(prompt) + count))
        return tokens, (count - 1) / (time.perf_counter() - started)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a GPT-2's name or folder")
    parser.add_argument("--prompt", default="The fastest way to send a message between two processes is")
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--passes", type=int, default=3)
    options = parser.parse_args()

    dist.init_process_group("symra")
    say = print if dist.get_rank() == 0 else lambda *_: None
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = GPT2LMHeadModel.from_pretrained(options.model).float().eval()
    prompt = tokenizer(options.prompt).input_ids
    if model.config.n_head % dist.get_world_size() != 0:
        parser.error(f"the model's {model.config.n_head} heads do not divide among the ranks")
    if not prompt or options.passes < 1 or not 2 <= options.tokens <= model.config.n_positions - len(prompt):
        parser.error(
            f"give a prompt, a pass, and from 2 to {model.config.n_positions} tokens with the prompt"
        )

    greedy = {"do_sample": False, "max_new_tokens": options.tokens, "eos_token_id": None}
    expected = model.generate(torch.tensor([prompt]), **greedy)[0, len(prompt) :].tolist()
    say(options.prompt + tokenizer.decode(expected).rstrip() + "\n")

    splits = {
        "gloo": SplitModel(model, PlainLayers(dist.new_group(backend="gloo"))),
        "symra": SplitModel(model, PlainLayers(dist.group.WORLD)),
        "symra.nn": SplitModel(model, SymraLayers(dist.group.WORLD)),
    }
    rates: dict[str, list[float]] = {name: [] for name in splits}
    for _ in range(options.passes):
        for name, split in splits.items():
            tokens, rate = split.generate(prompt, options.tokens)
            if tokens != expected:
                sys.exit(f"on {name} the split model wrote something else: {tokenizer.decode(tokens)!r}")
            rates[name].append(rate)
    for name in splits:
        rate, base = statistics.median(rates[name]), statistics.median(rates["gloo"])
        say(f"{name:9} {rate:6.1f} tokens/s  {rate / base:.2f}x  the same tokens as the unsplit model")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
