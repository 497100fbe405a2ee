"""What the local engine's scheduling costs, whatever the device: forward passes, and Python's time.

It uses tiny models with random weights, so it downloads nothing and takes seconds.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace

sys.path.append(str(Path(__file__).parent.parent / "tests/helpers"))

import torch
from tiny_model import SETTINGS, counted_passes, load_model, replies, save_tiny_model

from unanchor.providers.local.devices import GPU_PASS_TOKENS, BatchSizes, quiet
from unanchor.records import Message, Request


def tiny_model(architecture: str, **settings):
    with tempfile.TemporaryDirectory() as folder:
        return load_model(save_tiny_model(Path(folder), architecture, **settings))


def passes_for_100_prompts(architecture: str) -> int:
    model = tiny_model(architecture, **SETTINGS[architecture])
    texts = [f"{n}: how many {'more ' * (n % 5)}are there?" for n in range(100)]
    requests = [Request((Message("user", text),), 1, seed, 16) for text in texts for seed in (1, 2)]
    with counted_passes(model) as passes:
        replies(model, requests)
    return len(passes)


def seconds_a_step(sequences: int, prompt_tokens: int, reply_tokens: int) -> float:
    """With a GPU's batch sizes, and a network that costs nothing and never ends its turn."""
    model = tiny_model("llama", max_position_embeddings=4096)
    network = model.scheduler.network
    model.scheduler.sizes = BatchSizes(GPU_PASS_TOKENS, 2**19, 48)
    logits = torch.zeros(1, sequences, 16, device=network.device)  # so few that drawing is free
    logits[..., list(model.vocabulary.turn_enders)] = -torch.inf
    network.forward = lambda **_: SimpleNamespace(logits=logits)
    messages = (Message("user", "x" * prompt_tokens),)
    shares = [[(seed, Request(messages, 1, seed, reply_tokens)) for seed in range(sequences)]]
    ends = [time.process_time() for _ in model.answer(lambda: shares.pop() if shares else [])]
    return median(ends[n] - ends[n - 1] for n in range(-20, -1))


if __name__ == "__main__":
    torch.set_num_threads(1)
    with quiet():
        for name in ("gemma3_text", "gpt_oss", "qwen3_5_text", "lfm2"):
            print(f"{name}, 100 prompts × 2 samples: {passes_for_100_prompts(name)} passes")
        seconds = seconds_a_step(1000, 2000, 200)
    print(f"a step of 1,000 sequences of 2,200 tokens: {seconds * 1000:.1f} ms of CPU")
