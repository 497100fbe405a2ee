"""What a careful user would run in place of the local engine, and the least that any could take."""

import json
import os
import subprocess
import tempfile
import time
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import torch

from unanchor.providers.local.sequence import Script
from unanchor.providers.local.vocabulary import Vocabulary, value_has_ended


class Timing(NamedTuple):
    seconds: float
    passes: int
    tokens: int  # read, padding included


def timed(network, work) -> Timing:
    passes = []
    embedding = network.get_input_embeddings()
    with embedding.register_forward_hook(lambda _, inputs, __: passes.append(inputs[0].numel())):
        start = time.perf_counter()
        work()
        return Timing(time.perf_counter() - start, len(passes), sum(passes))


def padded_generate(network, vocabulary: Vocabulary, scripts: list[Script], size: int) -> None:
    """Left-padded batches of prompts of similar length."""
    scripts = sorted(scripts, key=lambda script: len(script.prompt))
    enders = sorted(vocabulary.turn_enders)
    for batch in (scripts[start : start + size] for start in range(0, len(scripts), size)):
        width = len(batch[-1].prompt)
        rows = [(-1,) * (width - len(script.prompt)) + script.prompt for script in batch]
        tokens = torch.tensor(rows, device=network.device)
        rules = {}
        if batch[0].opening:
            rules["logits_processor"] = [partial(_start_value, vocabulary, width)]
            rules["stopping_criteria"] = [partial(_values_ended, vocabulary, width)]
        network.generate(
            tokens.clamp(min=0),
            attention_mask=(tokens >= 0).long(),
            do_sample=True,
            temperature=batch[0].temperature,
            top_k=0,
            top_p=1.0,
            repetition_penalty=1.0,
            max_new_tokens=batch[0].answer_cap,
            eos_token_id=enders,
            pad_token_id=enders[0],
            **rules,
        ).cpu()


def _start_value(vocabulary: Vocabulary, start: int, tokens, scores):
    if tokens.shape[1] > start:
        return scores
    penalty = torch.full_like(scores[0], -torch.inf)
    penalty[vocabulary.openings["number"]] = 0
    return scores + penalty


def _values_ended(vocabulary: Vocabulary, start: int, tokens, scores):
    values = (vocabulary.decode_continuation(tuple(row)) for row in tokens[:, start:].tolist())
    return torch.tensor(list(map(value_has_ended, values)), device=tokens.device)


def llama_cpp(
    python: str, model: str, network, vocabulary: Vocabulary, scripts: list[Script]
) -> Timing:
    """Hands the weights and the prompts' tokens to llama_cpp_sampler.py, which times itself."""
    from gguf_model import write_gguf  # needs gguf, which nothing else here does

    first = scripts[0]
    prompt = torch.tensor([first.prompt], device=network.device)
    job = {
        "threads": torch.get_num_threads(),
        "prompts": [(script.prompt, len(list(same))) for script, same in groupby(scripts)],
        "temperature": first.temperature,
        "most_tokens": first.answer_cap,
        "opening": vocabulary.openings[first.opening].tolist() if first.opening else None,
        "enders": sorted(vocabulary.turn_enders),
        "pieces": [vocabulary.decode([token]) for token in range(network.config.vocab_size)],
        "first_probabilities": network(prompt).logits[0, -1].float().softmax(0).tolist(),
    }
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output(
            [python, here / "llama_cpp_sampler.py", write_gguf(model, f"{folder}/model.gguf")],
            input=json.dumps(job),
            text=True,
            env=os.environ | {"PYTHONPATH": str(here.parent / "src")},
        )
    return Timing(*json.loads(output))


def best_operations_a_second(network) -> float:
    """Of one of the network's own matrix products, on many rows with its weights in cache."""
    layer = network.model.layers[0].mlp.up_proj
    rows = 1024 if network.device.type == "cpu" else 16384
    inputs = torch.randn(rows, network.config.hidden_size).to(network.device, network.dtype)
    times = []
    for _ in range(10):
        start = time.perf_counter()
        for _ in range(5):
            outputs = layer(inputs)
        outputs[0, 0].item()  # waits for a GPU
        times.append((time.perf_counter() - start) / 5)
    return 2 * inputs.numel() * outputs.shape[1] / min(times)
