"""Passes are kept full, shared work is done once, and a lack of memory only slows a run."""

from dataclasses import replace
from functools import partial

import pytest
import torch
from tiny_model import SETTINGS, completed, counted_passes, replies, short_number_model

from unanchor.errors import UnanchorError
from unanchor.providers.local import scheduler
from unanchor.providers.local.attention import PassLayout
from unanchor.providers.local.devices import GPU_PASS_TOKENS, BatchSizes, gpu_sizes
from unanchor.providers.local.sequence import ReplyLengths
from unanchor.records import Message, Request

GPU_SIZES = BatchSizes(GPU_PASS_TOKENS, 2**19, 48)
SYSTEM = Message("system", "Follow each of these rules. " * 30)


def asking(text, temperature=1.0, seed=0, max_tokens=5):
    return Request((Message("user", text),), temperature, seed, max_tokens)


def probe(number, seed=0):
    return Request((SYSTEM, Message("user", f"Claim {number}")), 0, seed, max_tokens=3)


MANY = [asking(f"{n} is how many?", seed=seed) for n in range(12) for seed in range(4)]


def test_shared_tokens_are_read_once(build):
    model = build()
    requests = [asking("How many?", 0, seed) for seed in range(50)]
    with counted_passes(model) as passes:
        replies(model, requests)
    assert passes == [len(model.tokenize(requests[0]).prompt), 1, 1, 1, 1]


def test_a_later_round_rereads_no_system_prompt_and_repeats_no_greedy_reply(build):
    model = build()
    first = replies(model, [probe(1), probe(2)])
    with counted_passes(model) as passes:
        assert replies(model, [probe(1, seed=1), probe(2, seed=1)]) == first
        assert passes == []
        assert replies(model, [probe(3)]) == replies(build(), [probe(3)])
    assert sum(passes) < 20 < len(model.tokenize(probe(3)).prompt) / 10


def test_new_prompts_fill_the_passes_of_a_straggler(build):
    model = build()
    model.scheduler.sizes = BatchSizes(32, 4000, 8, least_sparse_keys=0)
    questions = [[(n, asking(f"{n}: how many?", max_tokens=1))] for n in range(30)]
    questions.append([("straggler", asking("Why?", max_tokens=40))])
    with counted_passes(model) as passes:
        finished = list(model.answer(lambda: questions.pop() if questions else []))
    assert (len(passes), finished[-1].replies[0][0]) == (40, "straggler")
    assert set(passes[:10]) == {32}


def test_a_reply_can_lead_to_a_request_that_joins_the_running_batch(build):
    model = build()
    ready = [("long", asking("Why?", max_tokens=20)), ("first turn", asking("How?", max_tokens=1))]
    order = []
    for finished, _tokens in model.answer(lambda: [ready.pop() for _ in ready[:]]):
        order += [request_id for request_id, _ in finished]
        if finished and order == ["first turn"]:
            ready.append(("second turn", asking("And?", max_tokens=1)))
    assert order == ["first turn", "second turn", "long"]


def test_a_generous_limit_on_short_replies_does_not_empty_the_batch():
    model = short_number_model()
    model.scheduler.sizes = BatchSizes(256, 2000, 8)
    requests = [
        replace(asking(f"{n}?", seed=n, max_tokens=1900), begun_reply='{"number":')
        for n in range(200)
    ]
    with counted_passes(model) as passes:
        written = replies(model, requests)
    assert len(passes) < sum(reply.output_tokens for reply in written) / 10


def test_replies_that_outgrow_the_room_wait_and_end_the_same(build, monkeypatch):
    requests = [asking(f"{n % 3}?", seed=n, max_tokens=30) for n in range(24)]
    roomy, cramped = build(), build()
    cramped.scheduler.sizes = BatchSizes(64, 150, 8)
    monkeypatch.setattr(ReplyLengths, "tokens_to_come", lambda *_: 0)
    with counted_passes(roomy) as once, counted_passes(cramped) as with_rereading:
        assert replies(cramped, requests) == replies(roomy, requests)
    assert sum(once) < sum(with_rereading) < 3 * sum(once)


def test_attention_skips_most_of_what_a_row_cannot_see(build, monkeypatch):
    model = build()
    model.scheduler.sizes = GPU_SIZES
    scored = []
    blocks = PassLayout.blocks

    def counting(layout, query, group, window):
        made = list(blocks(layout, query, group, window))
        keys = torch.cat([each.keys for each in made]).unique()
        scored.append(sum(each.mask.numel() for each in made) / (group * len(query) * len(keys)))
        return made

    monkeypatch.setattr(PassLayout, "blocks", counting)
    replies(model, [asking(f"{n % 20}?", seed=n, max_tokens=12) for n in range(400)])
    assert scored[-1] < 0.1


def test_what_a_cases_probes_share_outlasts_the_rounds(build):
    """Six cases fit in the cache, and the three rounds of their probes do not."""
    model = build()
    model.scheduler.sizes = BatchSizes(64, 1200, 8, least_sparse_keys=0)

    def case(number, round_):
        texts = [f"Case {number} {'x' * 80} asks {round_}{n} {'y' * 20}" for n in range(5)]
        return [(0, asking(text, max_tokens=2)) for text in texts]

    read = []
    for round_ in range(4):
        cases = iter([case(number, round_) for number in range(6)])
        read.append(sum(step.tokens for step in model.answer(partial(next, cases, []))))
    assert sum(read) > 3 * 1200
    assert max(read[1:]) <= read[0] - 6 * 80


def test_cases_finish_in_turn_and_the_first_is_not_kept_waiting(build):
    model = build()
    model.scheduler.sizes = BatchSizes(64, 4000, 8, least_sparse_keys=0)
    cases = iter([[(n, asking(f"{n} {'x' * 40}", 0, max_tokens=6))] for n in range(12)])
    read, finished = 0, {}
    for step in model.answer(partial(next, cases, [])):
        read += step.tokens
        finished |= {number: read for number, _ in step.replies}
    assert list(finished) == list(range(12))
    assert finished[0] < 2 * 64


@pytest.mark.parametrize("name", ["gemma3_text", "gpt_oss", "qwen3_5_text", "lfm2"])
def test_windows_and_hybrids_take_many_prompts_in_a_pass(name, build):
    model = build(name, **SETTINGS[name])
    texts = [f"{n}: how many {'more ' * (n % 5)}are there?" for n in range(100)]
    cases = iter([[(0, asking(text, seed=n, max_tokens=16)) for n in (1, 2)] for text in texts])
    with counted_passes(model) as passes:
        assert sum(len(step.replies) for step in model.answer(partial(next, cases, []))) == 200
    assert len(passes) <= 100


def test_a_lockstep_batch_reads_a_shared_prompt_once_and_leaves_out_a_far_longer_one(build):
    model = build("lfm2", **SETTINGS["lfm2"])
    requests = [*map(probe, range(20)), probe("z" * 500)]
    with counted_passes(model) as passes:
        replies(model, requests)
    assert len(passes) < 20
    assert sum(passes) < 4 * len(model.tokenize(probe(0)).prompt)


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
@pytest.mark.parametrize("where", ["forward pass", "draws"])
def test_batches_shrink_on_running_out_of_memory(where, architecture, build, monkeypatch):
    expected = replies(build(architecture), MANY)
    model = build(architecture)
    model.scheduler.sizes = GPU_SIZES

    def fail_in_the_third_pass(*_):
        if len(passes) > 2 and model.scheduler.sizes.pass_tokens > 64:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    if where == "draws":
        draw = scheduler.draw_tokens
        monkeypatch.setattr(
            scheduler, "draw_tokens", lambda *a: fail_in_the_third_pass() or draw(*a)
        )
    else:
        model.scheduler.network.get_output_embeddings().register_forward_hook(
            fail_in_the_third_pass
        )
    with counted_passes(model) as passes:
        assert replies(model, MANY) == expected
    assert model.scheduler.sizes == replace(GPU_SIZES, pass_tokens=63, cache_tokens=4096)
    assert max(passes[9:]) <= 4 * 63


def test_running_out_of_memory_in_the_smallest_batch_is_explained(build, monkeypatch):
    model = build()
    monkeypatch.setattr(model.scheduler.network, "forward", lambda **_: torch.empty(2**60))
    with pytest.raises(UnanchorError, match="ran out of memory on c"):
        replies(model, MANY)


def test_sizes_follow_a_gpus_free_memory(tiny):
    small, large = (
        gpu_sizes(tiny.scheduler.network, cache_room=room, working_room=room)
        for room in (2**24, 2**34)
    )
    assert large == replace(GPU_SIZES, bytes_per_token=256)
    assert small.pass_tokens < 1000 and small.cache_tokens * 256 == pytest.approx(0.7 * 2**24, 0.01)


@pytest.mark.parametrize("passes_allowed", [0, 1, 5])
def test_no_forward_pass_starts_after_a_stop(passes_allowed, tiny):
    with counted_passes(tiny) as passes:
        requests = [asking("x" * 600, max_tokens=20), *MANY]
        list(completed(tiny, requests, stop=lambda: len(passes) >= passes_allowed))
    assert len(passes) == passes_allowed


def test_a_stop_ends_a_pass_between_two_layers(build):
    model = build()
    done = []
    for layer in model.scheduler.network.model.layers:
        layer.register_forward_hook(lambda *_: done.append(1))
    assert list(completed(model, MANY, stop=lambda: bool(done))) == []
    assert len(done) == 1
    assert replies(model, MANY) == replies(build(), MANY)
