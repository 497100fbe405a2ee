"""What a careful user would run in place of the local engine, and the least that any could take."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from subprocess import PIPE, CalledProcessError, Popen
from typing import NamedTuple

import torch

from unanchor.providers.local.sequence import TokenizedRequest
from unanchor.providers.local.vocabulary import VALUE_END, Vocabulary, value_has_ended

TURN_SECONDS = 1  # long enough that starting with cold caches does not count


class Timing(NamedTuple):
    seconds: float
    passes: int
    tokens: int  # read, padding included


def timed(network, work, clock) -> Timing:
    passes = []
    embedding = network.get_input_embeddings()
    with embedding.register_forward_hook(lambda _, inputs, __: passes.append(inputs[0].numel())):
        start = clock()
        work()
        return Timing(clock() - start, len(passes), sum(passes))


def in_turns(runs: dict[str, Iterator[Timing]]) -> dict[str, Timing]:
    """Gives the next turn to whichever has had least time, so that a slow spell slows them all."""
    totals, going = dict.fromkeys(runs, Timing(0, 0, 0)), list(runs)
    while going:
        name = min(going, key=totals.__getitem__)
        end = totals[name].seconds + TURN_SECONDS
        for total in runs[name]:
            totals[name] = total
            if total.seconds > end:
                break
        else:
            going.remove(name)
        time.sleep(0.02)  # until its threads have stopped spinning
    return totals


def padded_generate(
    network, vocabulary: Vocabulary, requests: list[TokenizedRequest], size: int
) -> None:
    """Left-padded batches of prompts of similar length."""
    requests = sorted(requests, key=lambda request: len(request.prompt))
    enders = sorted(vocabulary.turn_enders)
    for batch in (requests[start : start + size] for start in range(0, len(requests), size)):
        width = len(batch[-1].prompt)
        rows = [(-1,) * (width - len(request.prompt)) + request.prompt for request in batch]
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
    values = (vocabulary.decode_continuation(row) for row in tokens[:, start:].tolist())
    return torch.tensor(list(map(value_has_ended, values)), device=tokens.device)


def llama_cpp(
    options, network, vocabulary: Vocabulary, requests: list[TokenizedRequest]
) -> Iterator[Timing]:
    """Runs llama_cpp_sampler.py, and yields its totals once it has loaded and after each pass."""
    from gguf_model import write_gguf  # needs gguf, which nothing else here does

    first = requests[0]
    prompt = torch.tensor([first.prompt], device=network.device)
    job = {
        "threads": torch.get_num_threads(),
        "prompts": [(request.prompt, len(list(same))) for request, same in groupby(requests)],
        "prompts_together": 5 if options.gate else 1,
        "clock": options.clock.__name__,
        "temperature": first.temperature,
        "most_tokens": first.answer_cap,
        "opening": vocabulary.openings[first.opening].tolist() if first.opening else None,
        "value_end": VALUE_END.pattern,
        "enders": sorted(vocabulary.turn_enders),
        "pieces": [vocabulary.decode([token]) for token in range(network.config.vocab_size)],
        "first_probabilities": network(prompt).logits[0, -1].float().softmax(0).tolist(),
    }
    script = Path(__file__).with_name("llama_cpp_sampler.py")
    # llama.cpp's threads wait as they do by default, not as unanchor's do.
    environment = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
    with tempfile.TemporaryDirectory() as folder:
        command = [options.llama_cpp, script, write_gguf(options.model, f"{folder}/model.gguf")]
        with Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=environment) as sampler:
            print(json.dumps(job), file=sampler.stdin, flush=True)
            for line in sampler.stdout:
                yield Timing(*json.loads(line))
                print(file=sampler.stdin, flush=True)
    if sampler.returncode:
        raise CalledProcessError(sampler.returncode, command)


def best_operations_a_second(network, clock) -> float:
    """Of one of the network's own matrix products, on many rows with its weights in cache."""
    layer = network.model.layers[0].mlp.up_proj
    rows = 1024 if network.device.type == "cpu" else 16384
    inputs = torch.randn(rows, network.config.hidden_size).to(network.device, network.dtype)
    times = []
    for _ in range(10):
        start = clock()
        for _ in range(5):
            outputs = layer(inputs)
        outputs[0, 0].item()  # waits for a GPU
        times.append((clock() - start) / 5)
    return 2 * inputs.numel() * outputs.shape[1] / min(times)
