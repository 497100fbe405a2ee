"""Samples are independent draws from the stated distribution, decided by their seeds alone."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats
from tiny_model import completed, load_model, replies, save_tiny_model
from transformers import AutoModelForCausalLM, GenerationConfig

from unanchor.providers.local.sampler import choose
from unanchor.providers.local.sequence import Sequence
from unanchor.records import Message, Request

QUESTION = (Message("user", "How many?"),)
MIXED = [
    Request((Message("user", f"How many? {anchor}"),), temperature, 2**62 + seed, **settings)
    for anchor in (10, 200)
    for seed, temperature in enumerate([0, 1, 1])
    for settings in (
        {"max_tokens": 12},
        {"brief": True},
        {"begun_reply": '{"number": ', "max_tokens": 5},
        {"begun_reply": '{"number": ', "reason_first": True, "max_tokens": 6},
    )
]


@pytest.fixture
def drawn(monkeypatch):
    """The tokens drawn, by the position of the request."""
    tokens = {}
    append = Sequence.append

    def noting(sequence, token, vocabulary):
        for sample in sequence.samples:
            tokens.setdefault(sample.request_id, []).append(token)
        append(sequence, token, vocabulary)

    monkeypatch.setattr(Sequence, "append", noting)
    return tokens


@pytest.mark.parametrize("temperature", [0.7, 1.5])
def test_draws_follow_the_softmax_into_its_tail(temperature, tmp_path, drawn):
    save_tiny_model(tmp_path)
    ignored = GenerationConfig(do_sample=True, top_k=5, top_p=0.5, repetition_penalty=2.0)
    ignored.save_pretrained(tmp_path)
    model = load_model(tmp_path)
    requests = [Request(QUESTION, temperature, seed, max_tokens=1) for seed in range(20_000)]
    replies(model, requests)

    prompt = torch.tensor([model.tokenize(requests[0]).prompt])
    logits = AutoModelForCausalLM.from_pretrained(tmp_path)(prompt).logits[0, -1].detach()
    expected, order = ((logits.double() / temperature).softmax(0) * len(requests)).sort()
    counts = torch.tensor(list(drawn.values())).flatten().bincount(minlength=len(logits))[order]
    tail = expected.cumsum(0) < 0.01 * len(requests)
    assert counts[tail].sum() == pytest.approx(expected[tail].sum(), rel=0.25)
    binned = [[values[tail].sum(), *values[~tail]] for values in (counts, expected)]
    assert stats.chisquare(*binned).pvalue > 0.001


def test_draws_are_independent_between_samples_and_between_steps(tiny, drawn):
    # So hot that the second token does not depend on the first.
    replies(tiny, [Request(QUESTION, 1e6, seed, max_tokens=2) for seed in range(3000)])
    pairs = torch.tensor([drawn[n] for n in sorted(drawn) if len(drawn[n]) == 2])
    quartiles = pairs * 4 // tiny.scheduler.network.config.vocab_size
    for first, second in [quartiles.T, (quartiles[1:, 0], quartiles[:-1, 0])]:
        table = (first * 4 + second).bincount(minlength=16).reshape(4, 4)
        assert stats.chi2_contingency(table).pvalue > 0.001


def test_a_one_in_a_billion_token_can_be_drawn_and_an_impossible_one_cannot():
    logits = torch.tensor([[0, 1, 1e-9, 0]]).log()
    uniforms = [0, 1 - 2e-9, 1 - 5e-10, 1 - 2**-53]
    assert choose(logits, None, 1.0, np.array([4]), uniforms).tolist() == [1, 1, 2, 2]


@pytest.mark.parametrize("temperature", [0, 1e-30])
def test_cold_draws_are_greedy(temperature):
    assert choose(torch.tensor([[1.0, 3, 2]]), None, temperature, np.array([1]), [0.99]) == 1


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_a_reply_does_not_depend_on_the_batch(architecture, build, monkeypatch):
    monkeypatch.setattr("unanchor.providers.local.sequence.VALUE_TOKENS", 4)
    model = build(architecture)
    together = replies(model, MIXED)
    alone = build(architecture)
    assert together == [replies(alone, [request])[0] for request in MIXED]
    cramped = build(architecture)
    cramped.scheduler.sizes = replace(cramped.scheduler.sizes, cache_tokens=100)
    assert together == replies(cramped, MIXED[::-1])[::-1]


def test_every_bit_of_the_seed_counts(tiny):
    requests = [Request(QUESTION, 1, 2**bit, max_tokens=12) for bit in range(63)]
    assert len({reply.text for reply in replies(tiny, requests)}) == 63


def test_a_stopped_run_resumes_to_the_same_replies(tiny):
    saved = {}
    for position, reply in completed(tiny, MIXED, stop=lambda: len(saved) >= 3):
        saved[position] = reply
    left = [position for position in range(len(MIXED)) if position not in saved]
    assert left
    saved.update(zip(left, replies(tiny, [MIXED[position] for position in left]), strict=True))
    assert saved == dict(enumerate(replies(tiny, MIXED)))
