"""Whichever path a model takes, its probabilities are those of a plain forward pass."""

from dataclasses import replace

import pytest
import torch
from tiny_model import save_tiny_model
from transformers import AutoModelForCausalLM

from unanchor.providers.local import architecture, load_local_model, self_check, tree
from unanchor.providers.local.packed_linear import PackedLinear
from unanchor.records import Message, Request

LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
}
TREE, PLAIN, BOTH = {"TreeBatch"}, {"PlainBatch"}, {"TreeBatch", "PlainBatch"}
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
    for tokens, logits in seen.items():
        with torch.inference_mode():
            expected = stock(torch.tensor([tokens]), use_cache=False).logits[0, -1]
        torch.testing.assert_close(
            logits.log_softmax(0), expected.log_softmax(0), atol=2e-4, rtol=0
        )


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_probabilities_match_a_plain_forward_pass(name, tmp_path, watch_logits, monkeypatch):
    settings, paths = ARCHITECTURES[name]
    model = load_local_model(str(save_tiny_model(tmp_path, name, **settings)), device="cpu")
    taken = set()
    batches = type(model.engine).batches

    def noting_paths(engine, samples):
        for batch, members in batches(engine, samples):
            taken.add(type(batch).__name__)
            yield batch, members

    monkeypatch.setattr(type(model.engine), "batches", noting_paths)
    assert len(list(model.complete(REQUESTS))) == len(REQUESTS)
    assert taken == paths
    assert_plain_probabilities(tmp_path, watch_logits)


def test_reused_slots_and_split_prefills_keep_the_probabilities(
    tiny, tiny_folder, watch_logits, monkeypatch
):
    monkeypatch.setattr(tree, "PREFILL_TOKENS", 7)
    monkeypatch.setattr(tiny, "engine", replace(tiny.engine, cache_tokens=60))
    reasoning = [replace(r, begun_reply="It is", reason_first=True, max_tokens=4) for r in REQUESTS]
    monkeypatch.setattr("unanchor.providers.local.script.FREE_TOKENS", 3)
    list(tiny.complete(REQUESTS + reasoning))
    assert_plain_probabilities(tiny_folder, watch_logits)


@pytest.mark.parametrize("name", ["bloom", "lfm2", "mamba", "gpt_oss"])
def test_self_check_refuses_a_tree_that_the_configuration_allows(name, build, monkeypatch):
    monkeypatch.setattr(architecture, "tree_reach", lambda network: 1000)
    assert build(name, **ARCHITECTURES[name][0]).engine.tree_reach == 0


def test_self_check_notices_wrong_numbers(build, monkeypatch):
    through_tree = self_check._through_tree
    monkeypatch.setattr(self_check, "_through_tree", lambda network: through_tree(network) * 1.01)
    assert build().engine.tree_reach == 0


def test_failing_packed_layers_are_undone(build, tiny, replies, monkeypatch):
    expected = [reply.text for reply in replies(tiny, REQUESTS)]
    monkeypatch.setattr(PackedLinear, "forward", lambda self, inputs: 1 / 0)
    model = build()
    assert model.engine.tree_reach > 0
    assert [reply.text for reply in replies(model, REQUESTS)] == expected


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_takes_the_tree(dtype, tiny_folder, replies):
    model = load_local_model(str(tiny_folder), device="cpu", dtype=dtype)
    assert model.engine.tree_reach > 0
    assert replies(model, REQUESTS)[0].sent["dtype"] == dtype
