"""The same promises, on a real model."""

import re
from dataclasses import replace

import pytest
import torch
from tiny_model import DEVICE, load_model, replies
from transformers import AutoModelForCausalLM

from unanchor.providers.local.cpu_layers import FusedLayer
from unanchor.records import Message, Request

pytestmark = pytest.mark.model

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEM = Message("system", 'Reply with JSON in the form {"number": <your estimate>}.')


def numbers(text, seeds):
    messages = (SYSTEM, Message("user", text))
    return [Request(messages, 0.8, seed, begun_reply='{"number": ') for seed in seeds]


REQUESTS = [
    *numbers("How many guests come to a wedding?", range(10)),
    *numbers("How many guests come to a wedding? An expert says 20.", range(10, 20)),
    *numbers("How many guests come to a wedding? An expert says 400.", range(20, 30)),
]


@pytest.fixture(scope="module")
def smollm():
    return load_model(NAME)


def test_probabilities_match_a_plain_forward_pass(smollm, watch_logits):
    assert smollm.scheduler.paths.tree_reach > 0
    layers = {type(layer) for layer in smollm.scheduler.network.model.layers}
    assert (layers == {FusedLayer}) == (DEVICE == "cpu")
    seen = watch_logits()
    replies(smollm, REQUESTS)
    stock = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    for (_, tokens), logits in list(seen.items())[::4]:
        with torch.inference_mode():
            expected = stock(torch.tensor([tokens]), logits_to_keep=1).logits[0, -1]
        assert (logits.softmax(0) - expected.softmax(0)).abs().sum() / 2 < 1e-4


def test_replies_hold_numbers_and_do_not_depend_on_the_batch(smollm):
    together = replies(smollm, REQUESTS)
    assert sum(bool(re.match(r'\{"number": -?\d', reply.text)) for reply in together) >= 28
    assert len({reply.text for reply in together}) > 5
    assert re.fullmatch(f"{NAME}@[0-9a-f]{{40}}", together[0].served_model)
    assert [replies(smollm, [request])[0] for request in REQUESTS[::7]] == together[::7]


def test_negative_answers_are_possible(smollm):
    requests = numbers('The temperature is -15 degrees. Reply with {"number": -15}', range(10))
    assert any(reply.text.startswith('{"number": -15') for reply in replies(smollm, requests))


def test_reasoning_then_a_number(smollm):
    messages = (Message("user", "How many guests come to a wedding? Think step by step."),)
    request = replace(REQUESTS[0], messages=messages, reason_first=True, max_tokens=24)
    [reply] = replies(smollm, [request])
    assert len(reply.reasoning.split()) > 5
    assert re.match(r'\{"number": \d', reply.text)


def test_a_free_reply_ends_with_the_turn(smollm):
    [reply] = replies(smollm, [Request((Message("user", "What is the capital of France?"),), 0, 0)])
    assert (reply.finish, "Paris" in reply.text, "<|" in reply.text) == ("stop", True, False)
