"""Passes are kept full, shared work is done once, and a lack of memory only slows a run."""

from dataclasses import replace

import pytest
import torch
from tiny_model import completed, counted_passes, replies, short_number_model

from unanchor.errors import UnanchorError
from unanchor.providers.local import scheduler as engine
from unanchor.providers.local import sequence as reply_lengths
from unanchor.providers.local.prefix_tree import PassLayout
from unanchor.providers.local.sizes import GPU_PASS_TOKENS, BatchSizes, gpu_sizes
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
    assert passes == [len(model.script(requests[0]).prompt), 1, 1, 1, 1]


def test_a_later_round_rereads_no_system_prompt_and_repeats_no_greedy_reply(build):
    model = build()
    first = replies(model, [probe(1), probe(2)])
    with counted_passes(model) as passes:
        assert replies(model, [probe(1, seed=1), probe(2, seed=1)]) == first
        assert passes == []
        assert replies(model, [probe(3)]) == replies(build(), [probe(3)])
    assert sum(passes) < 20 < len(model.script(probe(3)).prompt) / 10


def test_new_prompts_fill_the_passes_of_a_straggler(build):
    model = build()
    model.engine.sizes = BatchSizes(32, 4000, 8)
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
    model.engine.sizes = BatchSizes(256, 2000, 8)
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
    cramped.engine.sizes = BatchSizes(64, 150, 8)
    monkeypatch.setattr(reply_lengths, "_MARGIN", 0.01)
    with counted_passes(roomy) as once, counted_passes(cramped) as with_rereading:
        assert replies(cramped, requests) == replies(roomy, requests)
    assert sum(once) < sum(with_rereading) < 3 * sum(once)


def test_attention_skips_most_of_what_a_row_cannot_see(build, monkeypatch):
    model = build()
    model.engine.sizes = GPU_SIZES
    scored = []
    blocks = PassLayout.blocks

    def counting(layout, *arguments):
        made = blocks(layout, *arguments)
        keys = torch.cat([each.keys.flatten() for each in made]).unique()
        scored.append(sum(each.sees.numel() for each in made) / (len(layout.slots) * len(keys)))
        return made

    monkeypatch.setattr(PassLayout, "blocks", counting)
    replies(model, [asking(f"{n % 20}?", seed=n, max_tokens=12) for n in range(400)])
    assert scored[-1] < 0.1


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
@pytest.mark.parametrize("where", ["forward pass", "draws"])
def test_batches_shrink_on_running_out_of_memory(where, architecture, build, monkeypatch):
    expected = replies(build(architecture), MANY)
    model = build(architecture)
    model.engine.sizes = GPU_SIZES

    def fail_in_the_third_pass(*_):
        if len(passes) > 2 and model.engine.sizes.pass_tokens > 64:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    if where == "draws":
        draw = engine.draw_tokens
        monkeypatch.setattr(engine, "draw_tokens", lambda *a: fail_in_the_third_pass() or draw(*a))
    else:
        model.engine.network.get_output_embeddings().register_forward_hook(fail_in_the_third_pass)
    with counted_passes(model) as passes:
        assert replies(model, MANY) == expected
    assert model.engine.sizes == replace(GPU_SIZES, pass_tokens=63, cache_tokens=4096)
    assert max(passes[9:]) <= 64


def test_running_out_of_memory_in_the_smallest_batch_is_explained(build, monkeypatch):
    model = build()
    monkeypatch.setattr(model.engine.network, "forward", lambda **_: torch.empty(2**60))
    with pytest.raises(UnanchorError, match="ran out of memory on c"):
        replies(model, MANY)


def test_sizes_follow_a_gpus_free_memory(tiny):
    small, large = (
        gpu_sizes(tiny.engine.network, cache_room=room, working_room=room)
        for room in (2**24, 2**34)
    )
    assert large == GPU_SIZES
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
    for layer in model.engine.network.model.layers:
        layer.register_forward_hook(lambda *_: done.append(1))
    assert list(completed(model, MANY, stop=lambda: bool(done))) == []
    assert len(done) == 1
    assert replies(model, MANY) == replies(build(), MANY)
