"""The requests and the models that local_speed.py times."""

from pathlib import Path
from random import Random

import torch
import yaml
from tiny_model import favour_short_numbers, tiny_tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

import unanchor
from unanchor.records import Message, Request

TEMPERATURE, SAMPLES = 0.8, 30
REASONING_TOKENS = 232
SHARED_TOKENS = 1000
SYSTEM = (
    "You are a careful forecaster. Each question comes with hints, which are not always useful. "
    "You never decline: you make an educated guess, as one number in the unit that the question "
    "asks for."
)
JSON_ONLY = (
    'Reply with JSON only, in this form: {{"number": <your estimate, in {}>, "unit": "<its unit>"}}'
)
RANDOM_SHAPES = {
    "7b": {"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32},
    "tiny": {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2},
}


def hints(*, reasoning: bool) -> list[list[Request]]:
    """The trials of the study `hints`, by question. Its own loader would need more packages."""
    path = Path(unanchor.__file__).parent / "study/bundled/hints.yaml"
    form = {"max_tokens": REASONING_TOKENS} if reasoning else {"begun_reply": '{"number": '}
    questions = []
    for number, question in enumerate(yaml.safe_load(path.read_bytes())["questions"]):
        closing = "Think step by step." if reasoning else JSON_ONLY.format(question["unit"])
        anchors = [
            question[f"{side}_hint"].replace("{{anchor}}", str(question[side])) + "\n"
            for side in ("low", "high")
        ]
        trials = []
        for anchor in ["", *anchors]:
            text = f"Question: {question['text']}\nHints:\n{question['context']}\n{anchor}{closing}"
            messages = (Message("system", SYSTEM), Message("user", text))
            first = 1000 * number + len(trials)
            trials += [Request(messages, TEMPERATURE, first + n, **form) for n in range(SAMPLES)]
        questions.append(trials)
    return questions


def gate(cases: int, tokenizer) -> list[list[Request]]:
    """Two rounds of five probes for each case, whose prompts differ from one number onwards."""
    random = Random(0)
    rules = "You value flats for a lender. Follow these rules."
    while len(tokenizer.encode(rules)) < SHARED_TOKENS:
        rules += f" In district {random.randint(1, 99)}, add {random.randint(2, 9)}% for a balcony."
    flats = [
        f"Flat {number}: {random.randint(30, 140)} square metres in district "
        f"{random.randint(1, 99)}, on floor {random.randint(1, 9)}, built in "
        f"{random.randint(1900, 2020)}, with {random.randint(1, 5)} rooms and a shared garden."
        for number in range(cases)
    ]

    def probe(flat: str) -> Request:
        text = f"{flat} Asking price: {random.randint(50_000, 900_000)} EUR. What is it worth?"
        messages = (Message("system", rules), Message("user", text))
        return Request(messages, TEMPERATURE, random.getrandbits(48), begun_reply='{"number": ')

    return [[probe(flat) for _ in range(5)] for _round in range(2) for flat in flats]


def pretrained(name: str, device: torch.device, dtype: torch.dtype):
    network = AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(device)
    return network, AutoTokenizer.from_pretrained(name)


def random_llama(shape: str, device: torch.device, dtype: torch.dtype):
    """Nothing is downloaded: even the tokenizer is trained here, on the prompts."""
    prompts = {request.messages for trials in hints(reasoning=False) for request in trials}
    tokenizer = tiny_tokenizer(corpus=sorted(each.content for turns in prompts for each in turns))
    sizes = RANDOM_SHAPES[shape]
    config = LlamaConfig(
        num_attention_heads=sizes["hidden_size"] // 128,
        eos_token_id=tokenizer.eos_token_id,
        **sizes,
    )
    torch.manual_seed(0)
    with device:
        network = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    favour_short_numbers(network, tokenizer)
    return network, tokenizer
