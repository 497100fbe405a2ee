"""Whichever path a model takes, its probabilities are those of a plain forward pass."""

from dataclasses import replace

import pytest
import torch
from tiny_model import counted_passes, load_model, replies
from transformers import AutoModelForCausalLM

from unanchor.providers.local import self_check
from unanchor.providers.local import sizes as architecture
from unanchor.providers.local.batches import PlainBatch, TreeBatch
from unanchor.providers.local.linear import PackedLinear
from unanchor.providers.local.sizes import GPU_PASS_TOKENS, BatchSizes
from unanchor.records import Message, Request

LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
}
TREE, PLAIN, BOTH = {TreeBatch}, {PlainBatch}, {TreeBatch, PlainBatch}
ARCHITECTURES = {
    "llama": ({}, TREE),
    "qwen3": ({}, TREE),
    "gpt2": ({}, TREE),
    "mixtral": ({"num_local_experts": 4}, TREE),
    "mistral": ({"sliding_window": 48}, BOTH),
    "gemma2": ({"sliding_window": 48, "attn_logit_softcapping": 1.0}, BOTH),
    "gemma4_text": ({"sliding_window": 48, "vocab_size_per_layer_input": 400}, BOTH),
    "phi3": ({"rope_parameters": LONGROPE, "original_max_position_embeddings": 48}, BOTH),
    "bloom": ({}, PLAIN),
    "gpt_oss": ({"num_local_experts": 4}, PLAIN),
    "lfm2": ({"layer_types": ["conv", "full_attention"]}, PLAIN),
    "mamba": ({}, PLAIN),
    "rwkv": ({}, PLAIN),
}
TEXTS = ["How many?", "How many? 10", "How many? 20", "Why", "An expert says 42. " * 9]
REQUESTS = [
    Request((Message("user", text),), 0.4, seed, max_tokens=3 + seed)
    for text in TEXTS
    for seed in range(4)
]


def assert_plain_probabilities(folder, seen):
    stock = AutoModelForCausalLM.from_pretrained(folder)
    assert len(seen) > len(TEXTS) * 5
    for (_, tokens), logits in seen.items():
        with torch.inference_mode():
            expected = stock(torch.tensor([tokens]), use_cache=False).logits[0, -1]
        torch.testing.assert_close(
            logits.log_softmax(0), expected.log_softmax(0), atol=2e-4, rtol=0
        )


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_probabilities_match_a_plain_forward_pass(name, build, tmp_path, watch_logits):
    settings, kinds_of_batch = ARCHITECTURES[name]
    model = build(name, **settings)
    seen = watch_logits()
    replies(model, REQUESTS)
    assert {kind for kind, _ in seen} == kinds_of_batch
    assert_plain_probabilities(tmp_path, seen)


@pytest.mark.parametrize(
    "sizes",
    [BatchSizes(7, 60, 1), BatchSizes(40, 400, 8), BatchSizes(GPU_PASS_TOKENS, 2**19, 48)],
    ids=["reused slots and split prompts", "mixed passes", "a GPU's"],
)
def test_batch_sizes_do_not_change_the_probabilities(
    sizes, build, tmp_path, watch_logits, monkeypatch
):
    model = build()
    model.engine.sizes = sizes
    reasoning = [replace(r, begun_reply="It is", reason_first=True, max_tokens=4) for r in REQUESTS]
    monkeypatch.setattr("unanchor.providers.local.sequence.FREE_TOKENS", 3)
    seen = watch_logits()
    replies(model, REQUESTS + reasoning[::2])
    replies(model, REQUESTS[::3])  # from what the tree has kept
    assert_plain_probabilities(tmp_path, seen)


def test_a_tokens_place_in_a_full_pass_does_not_matter(build, tmp_path, watch_logits):
    model = build("llama4_text", no_rope_layers=[0, 1], moe_layers=[], intermediate_size_mlp=64)
    model.engine.sizes = BatchSizes(GPU_PASS_TOKENS, 2**19, 48)
    requests = [Request((Message("user", f"{n} " + "z" * 200),), 0, 0, 1) for n in range(41)]
    seen = watch_logits()
    with counted_passes(model) as passes:
        replies(model, requests)
    assert passes[0] == GPU_PASS_TOKENS
    assert_plain_probabilities(tmp_path, seen)


@pytest.mark.parametrize("name", ["bloom", "lfm2", "mamba", "gpt_oss"])
def test_self_check_refuses_a_tree_that_the_configuration_allows(name, build, monkeypatch):
    monkeypatch.setattr(architecture, "tree_reach", lambda network: 1000)
    assert build(name, **ARCHITECTURES[name][0]).engine.paths.tree_reach == 0


def test_self_check_notices_wrong_numbers(build, monkeypatch):
    through_tree = self_check._through_tree
    monkeypatch.setattr(self_check, "_through_tree", lambda network: through_tree(network) * 1.01)
    assert build().engine.paths.tree_reach == 0


def test_failing_packed_layers_are_undone(build, tiny, monkeypatch):
    expected = [reply.text for reply in replies(tiny, REQUESTS)]
    monkeypatch.setattr(PackedLinear, "forward", lambda self, inputs: 1 / 0)
    model = build()
    assert model.engine.paths.tree_reach > 0
    assert [reply.text for reply in replies(model, REQUESTS)] == expected


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_takes_the_tree(dtype, tiny_folder):
    model = load_model(tiny_folder, dtype)
    assert model.engine.paths.tree_reach > 0
    assert replies(model, REQUESTS)[0].sent["dtype"] == dtype
