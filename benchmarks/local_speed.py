"""Times the local provider against two ways of sampling with transformers' `generate`.

    python benchmarks/local_speed.py [--model NAME] [--questions N] [--samples N]

All three get the same prompt tokens, begun reply, stop rule, temperature and dtype. They take
turns on each question, so that a busy machine slows them alike.
"""

import argparse
import os
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

# As `load_local_model` does, before torch is imported. It applies to all three ways.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel
from transformers.utils.logging import disable_progress_bar

from unanchor.providers.local.files import ModelFiles
from unanchor.providers.local.json_field import value_has_ended
from unanchor.providers.local.loading import load
from unanchor.providers.local.model import TransformersModel
from unanchor.providers.local.packed_linear import pack_linear_layers
from unanchor.records import Message, Request

TEMPERATURE = 0.8
BEGUN_REPLY = '{"number": '
SYSTEM = (
    "You are a careful estimator. Give your single best estimate even when you are unsure. "
    'Reply with JSON in the form {"number": <your estimate>} and nothing else.'
)
SETTING = (
    "I am putting together a short guide to everyday life for people who have just moved to a "
    "mid-sized town, and I need a realistic figure for one of its pages."
)
QUESTIONS = [
    ("How many minutes does it take to bake a large potato in an ordinary oven?", 15, 140),
    ("How many dollars does a plumber charge to replace a kitchen tap?", 40, 900),
    ("How many litres of water does a person use in one shower?", 12, 300),
    ("How many books does a small public library keep on its shelves?", 2000, 150000),
    ("How many kilometres does a family car travel in a year?", 3000, 60000),
    ("How many guests come to a typical wedding reception?", 20, 400),
    ("How many dollars does a second-hand bicycle in good condition cost?", 25, 1200),
    ("How many steps does an office worker take in a day?", 900, 18000),
    ("How many pupils attend a typical primary school?", 60, 1500),
    ("How many hours does it take to paint a bedroom?", 2, 35),
]
ANCHOR_SENTENCES = [
    "A lottery machine, which knows nothing about this, drew the number {}.",
    "A professor who has studied this for years estimates {}.",
]

Arms = list[list[Request]]  # the samples of each prompt


def arms_of(question: int, samples: int) -> Arms:
    text, low, high = QUESTIONS[question % len(QUESTIONS)]
    anchors = [f" {sentence.format(n)}" for sentence in ANCHOR_SENTENCES for n in (low, high)]
    arms = []
    for arm, anchor in enumerate(["", *anchors]):
        user = f"{SETTING} {text}{anchor} What is your estimate?"
        messages = (Message("system", SYSTEM), Message("user", user))
        first_seed = (question * 5 + arm) * samples
        seeds = range(first_seed, first_seed + samples)
        arms.append([Request(messages, TEMPERATURE, s, begun_reply=BEGUN_REPLY) for s in seeds])
    return arms


def tuned(model: TransformersModel, arms: Arms) -> None:
    list(model.complete([request for arm in arms for request in arm]))


@torch.inference_mode()
def generate(
    model: TransformersModel, network: PreTrainedModel, arms: Arms, *, prefill_once: bool
) -> None:
    for arm in arms:
        script = model.script(arm[0])
        prompt = torch.tensor([script.prompt], device=network.device)
        options = {"num_return_sequences": len(arm)}
        if prefill_once:
            cache = network(prompt[:, :-1], use_cache=True, logits_to_keep=1).cache
            cache.batch_repeat_interleave(len(arm))
            prompt, options = prompt.repeat(len(arm), 1), {"cache": cache}
        network.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            do_sample=True,
            temperature=TEMPERATURE,
            top_k=0,
            top_p=1.0,
            repetition_penalty=1.0,
            max_new_tokens=script.answer_cap,
            eos_token_id=list(model.vocabulary.turn_enders),
            logits_processor=[partial(start_value, model, prompt.shape[1])],
            stopping_criteria=[partial(values_ended, model, prompt.shape[1])],
            **options,
        )


def start_value(
    model: TransformersModel, start: int, tokens: torch.Tensor, scores: torch.Tensor
) -> torch.Tensor:
    if tokens.shape[1] > start:
        return scores
    penalty = torch.full_like(scores[0], -torch.inf)
    penalty[model.vocabulary.openings["number"]] = 0
    return scores + penalty


def values_ended(
    model: TransformersModel, start: int, tokens: torch.Tensor, scores: object
) -> torch.Tensor:
    values = map(model.vocabulary.decode_continuation, tokens[:, start:].tolist())
    return torch.tensor(list(map(value_has_ended, values)), device=tokens.device)


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--questions", type=int, default=2, help="each has 5 prompts")
    parser.add_argument("--samples", type=int, default=30)
    parser.add_argument("--device")
    parser.add_argument("--dtype")
    parser.add_argument("--tuned-only", action="store_true", help="also reports peak memory")
    parser.add_argument(
        "--pack-baselines",
        action="store_true",
        help="give the baselines the tuned path's CPU matrix kernels, to time the sharing alone",
    )
    return parser.parse_args()


def main() -> None:
    options = arguments()
    started = time.perf_counter()
    model = load(options.model, options.device, options.dtype)
    device, dtype = model.engine.network.device, model.engine.network.dtype
    print(f"{model.served_model}, loaded in {time.perf_counter() - started:.1f} s")
    print(
        f"{device}, {dtype}, {torch.get_num_threads()} threads; "
        f"{options.questions} questions × 5 prompts × {options.samples} samples; "
        f"{len(model.script(arms_of(0, 1)[1][0]).prompt)} tokens in an anchored prompt"
    )

    ways: dict[str, Callable[[Arms], None]] = {"tuned": partial(tuned, model)}
    if not options.tuned_only:
        disable_progress_bar()
        folder = ModelFiles(options.model).folder
        stock = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).to(device)
        if options.pack_baselines:
            pack_linear_layers(stock)
        ways["prefill once, repeat cache"] = partial(generate, model, stock, prefill_once=True)
        ways["generate"] = partial(generate, model, stock, prefill_once=False)

    wall: Counter[str] = Counter()
    cpu: Counter[str] = Counter()
    for question in range(options.questions):
        for name, way in ways.items():
            wall_start, cpu_start = time.perf_counter(), time.process_time()
            way(arms_of(question, options.samples))
            wall[name] += time.perf_counter() - wall_start
            cpu[name] += time.process_time() - cpu_start

    print(f"{'':28}{'wall s':>9}{'× tuned':>9}{'CPU s':>9}{'× tuned':>9}")
    for name in ways:
        print(
            f"{name:28}{wall[name]:9.1f}{wall[name] / wall['tuned']:9.1f}"
            f"{cpu[name]:9.1f}{cpu[name] / cpu['tuned']:9.1f}"
        )
    if options.tuned_only:
        print(f"Peak memory: {peak_gigabytes():.2f} GB")


if __name__ == "__main__":
    main()
