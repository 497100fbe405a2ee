"""Times the local engine against padded `generate` and llama.cpp, beside the arithmetic floor.

All get the same weights, prompt tokens, begun reply, stop rule and temperature. With --random it
needs only torch and transformers: unanchor itself need not be installed.
"""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

sys.path += [str(Path(__file__).parent.parent / folder) for folder in ("src", "tests/helpers")]
os.environ.setdefault("GOMP_SPINCOUNT", "1000")  # as unanchor does before it imports torch

import torch
from local_baselines import (
    Timing,
    best_operations_a_second,
    in_turns,
    llama_cpp,
    padded_generate,
    timed,
)
from local_workloads import RANDOM_SHAPES, gate, hints, pretrained, random_llama

from unanchor.providers.local.chat import ChatTemplate
from unanchor.providers.local.devices import (
    choose_device,
    choose_dtype,
    context_length,
    quiet,
    release_freed_memory,
)
from unanchor.providers.local.model import LocalModel
from unanchor.providers.local.sequence import tokenize
from unanchor.providers.local.vocabulary import Vocabulary


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="a Llama")
    parser.add_argument("--random", choices=RANDOM_SHAPES, help="random weights in its place")
    parser.add_argument("--reasoning", action="store_true", help="free replies of up to 232 tokens")
    parser.add_argument("--questions", type=int, help="of 90 trials each; a GPU: 62, reasoning 8")
    parser.add_argument(
        "--gate", type=int, metavar="CASES", help="a gate's probes in place of hints"
    )
    parser.add_argument(
        "--cpu-time", action="store_true", help="one thread each, for a busy machine"
    )
    parser.add_argument("--batch", type=int, help="generate's; default 512, reasoning 720; 0: skip")
    parser.add_argument("--llama-cpp", metavar="PYTHON", help="one that has llama-cpp-python")
    parser.add_argument("--device", default="")
    parser.add_argument("--dtype", default="")
    options = parser.parse_args()
    if options.llama_cpp and options.random:
        parser.error("--llama-cpp needs a downloaded SmolLM2, not --random")
    options.clock = time.process_time if options.cpu_time else time.perf_counter
    if options.cpu_time:
        torch.set_num_threads(1)
    options.device = choose_device(options.device)
    on_gpu = 8 if options.reasoning else 62
    options.questions = options.questions or (on_gpu if options.device.type == "cuda" else 1)
    if options.batch is None:
        options.batch = 720 if options.reasoning else 512
    return options


def time_generate(options, network, vocabulary, tokenized) -> dict[str, Timing]:
    network(torch.tensor([tokenized[0].prompt], device=network.device))  # to warm the device up
    timings, size = {}, options.batch
    while size:
        try:
            work = partial(padded_generate, network, vocabulary, tokenized, size)
            timings[f"padded generate, batches of {size}"] = timed(network, work, options.clock)
            size = 0
        except torch.OutOfMemoryError:
            size //= 2  # the failed attempt is not counted against it
        release_freed_memory()
    return timings


def engine_steps(model, questions, clock) -> Iterator[Timing]:
    waiting = (list(enumerate(trials)) for trials in questions)  # as the runner hands them out
    total, start = Timing(0, 0, 0), clock()
    for _, tokens in model.answer(lambda: next(waiting, [])):
        seconds = total.seconds + clock() - start
        yield (total := Timing(seconds, total.passes + bool(tokens), total.tokens + tokens))
        start = clock()


def time_engine(network, template, questions, clock, rivals) -> dict[str, Timing]:
    """The floor is the matrix products for the tokens that the engine read, and nothing else."""
    head_size = network.get_output_embeddings().weight.numel()
    layers_size = sum(weight.numel() for weight in network.model.layers.parameters())
    steps = engine_steps(LocalModel("", template, network), questions, clock)
    logit_rows = []
    head = network.get_output_embeddings()
    with head.register_forward_hook(lambda _, __, logits: logit_rows.append(logits.shape[1])):
        timings = in_turns(rivals | {"unanchor": steps})
    ours = timings["unanchor"]
    operations = 2 * (ours.tokens * layers_size + sum(logit_rows) * head_size)
    rate = best_operations_a_second(network, clock)
    floor = Timing(operations / rate, 0, ours.tokens)
    return timings | {f"arithmetic at {rate / 1e12:.3g} TFLOP/s": floor}


@torch.no_grad()
def main() -> None:
    options = arguments()
    device = options.device
    dtype = choose_dtype(options.dtype, device)
    build = random_llama if options.random else pretrained
    network, tokenizer = build(options.random or options.model, device, dtype)
    template = ChatTemplate(tokenizer)
    questions = hints(reasoning=options.reasoning)[: options.questions]
    if options.gate:
        questions = gate(options.gate, tokenizer)
    requests = [request for trials in questions for request in trials]
    where = f"{torch.get_num_threads()} threads"
    if device.type == "cuda":
        where = torch.cuda.get_device_name(device)
    print(f"{options.random or options.model}, {dtype}, {where}: {len(requests):,} trials")

    vocabulary = Vocabulary(template.tokenizer, network, template.end_of_turn)
    context = context_length(network)
    tokenized = [tokenize(request, template, vocabulary, context) for request in requests]
    # The baselines start first, since the engine changes the network's attention and layers.
    timings, rivals = time_generate(options, network, vocabulary, tokenized), {}
    if options.llama_cpp:
        rivals["llama.cpp, F16"] = passes = llama_cpp(options, network, vocabulary, tokenized)
        next(passes)  # it has loaded
    timings |= time_engine(network, template, questions, options.clock, rivals)
    unit = "CPU s" if options.cpu_time else "seconds"
    print(f"{'':34}{unit:>9}{'× unanchor':>12}{'passes':>8}{'tokens read':>13}")
    for name, (seconds, passes, tokens) in timings.items():
        ratio = seconds / timings["unanchor"].seconds
        print(f"{name:34}{seconds:9.2f}{ratio:12.2f}{passes or '':>8}{tokens:13,}")


if __name__ == "__main__":
    with quiet():
        main()
