"""Whichever path a model takes, its probabilities are those of a plain forward pass."""

import logging
from dataclasses import replace

import pytest
import torch
from tiny_model import (
    DEVICE,
    SETTINGS,
    counted_passes,
    load_model,
    replies,
    save_image_text_model,
    save_tiny_model,
)
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from unanchor.providers.local import cpu_layers, fast_paths
from unanchor.providers.local.batches import CacheUse, LockstepBatch, TreeBatch
from unanchor.providers.local.devices import GPU_PASS_TOKENS, BatchSizes
from unanchor.providers.local.model import LocalModel
from unanchor.records import Message, Request

LOCKSTEP = ["bloom", "lfm2", "qwen3_5_text", "mamba", "rwkv"]
VISION = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
TEXTS = ["How many?", "How many? 10", "How many? 20", "Why", "An expert says 42. " * 9]
REQUESTS = [
    Request((Message("user", text),), 0.4, seed, max_tokens=3 + seed)
    for text in TEXTS
    for seed in range(4)
]


def assert_plain_probabilities(folder, seen, auto=AutoModelForCausalLM):
    stock = auto.from_pretrained(folder)
    assert len(seen) > len(TEXTS) * 5
    for (_, tokens), logits in seen.items():
        with torch.inference_mode():
            expected = stock(torch.tensor([tokens]), use_cache=False).logits[0, -1]
        torch.testing.assert_close(
            logits.log_softmax(0), expected.log_softmax(0), atol=2e-4, rtol=0
        )


@pytest.mark.parametrize("name", SETTINGS)
def test_probabilities_match_a_plain_forward_pass(name, build, tmp_path, watch_logits, caplog):
    with caplog.at_level(logging.INFO, "unanchor"):
        model = build(name, **SETTINGS[name])
    model.scheduler.sizes = replace(model.scheduler.sizes, least_sparse_keys=32)
    seen = watch_logits()
    replies(model, REQUESTS)
    expected = {LockstepBatch} if name in LOCKSTEP else {TreeBatch}
    assert {kind for kind, _ in seen} == (
        {TreeBatch, LockstepBatch} if name == "phi3" else expected
    )
    assert ("lockstep" in caplog.text) == (name in [*LOCKSTEP, "phi3"])
    assert_plain_probabilities(tmp_path, seen)


@pytest.mark.parametrize("name", ["gemma2", "gpt_oss"])
def test_windows_and_sinks_match_without_sparse_kernels(name, build, tmp_path, watch_logits):
    model = build(name, **SETTINGS[name])
    model.scheduler.sizes = BatchSizes(GPU_PASS_TOKENS, 2**19, 48)
    seen = watch_logits()
    replies(model, REQUESTS)
    assert_plain_probabilities(tmp_path, seen)


@pytest.mark.parametrize(
    ("name", "text", "vision", "kind"),
    [
        ("mistral3", "mistral", VISION | {"model_type": "pixtral", "head_dim": 8}, TreeBatch),
        ("gemma3", "gemma3_text", VISION, TreeBatch),
        ("qwen3_5", "qwen3_5_text", {"depth": 1, "hidden_size": 16, "num_heads": 2}, LockstepBatch),
    ],
)
def test_models_that_also_take_images(name, text, vision, kind, tmp_path, watch_logits):
    model = load_model(save_image_text_model(tmp_path, name, text, vision))
    seen = watch_logits()
    replies(model, REQUESTS)
    assert {each for each, _ in seen} == {kind}
    assert_plain_probabilities(tmp_path, seen, AutoModelForImageTextToText)


@pytest.mark.parametrize(
    "sizes",
    [
        BatchSizes(7, 60, 1),
        BatchSizes(7, 60, 1, least_sparse_keys=0),
        BatchSizes(40, 400, 8, least_sparse_keys=0),
        BatchSizes(GPU_PASS_TOKENS, 2**19, 48),
    ],
    ids=["reused slots and split prompts", "the same, sparse", "mixed passes", "a GPU's"],
)
def test_batch_sizes_do_not_change_the_probabilities(
    sizes, build, tmp_path, watch_logits, monkeypatch
):
    model = build()
    model.scheduler.sizes = sizes
    reasoning = [replace(r, begun_reply="It is", reason_first=True, max_tokens=4) for r in REQUESTS]
    monkeypatch.setattr("unanchor.providers.local.sequence.FREE_TOKENS", 3)
    seen = watch_logits()
    replies(model, REQUESTS + reasoning[::2])
    replies(model, REQUESTS[::3])  # from what the tree has kept
    assert {kind for kind, _ in seen} == {TreeBatch}
    assert_plain_probabilities(tmp_path, seen)


def test_a_tokens_place_in_a_full_pass_does_not_matter(build, tmp_path, watch_logits):
    model = build("llama4_text", no_rope_layers=[0, 1], moe_layers=[], intermediate_size_mlp=64)
    model.scheduler.sizes = BatchSizes(GPU_PASS_TOKENS, 2**19, 48)
    requests = [Request((Message("user", f"{n} " + "z" * 200),), 0, 0, 1) for n in range(41)]
    seen = watch_logits()
    with counted_passes(model) as passes:
        replies(model, requests)
    assert passes[0] == GPU_PASS_TOKENS
    assert_plain_probabilities(tmp_path, seen)


def test_the_check_at_load_notices_wrong_numbers(build, monkeypatch):
    through_tree = fast_paths._through_tree
    monkeypatch.setattr(fast_paths, "_through_tree", lambda *given: through_tree(*given) * 1.01)
    assert build().scheduler.paths.tree_reach == 0


def test_a_window_that_attention_is_not_told_of_limits_the_tree(build):
    model = build("phimoe", sliding_window=12, num_local_experts=2)
    assert model.scheduler.paths.tree_reach == 12


def test_a_recurrent_state_counts_against_the_cache(build):
    scheduler = build("qwen3_5_text", **SETTINGS["qwen3_5_text"]).scheduler
    assert scheduler.paths.cache_use is CacheUse.CHUNKS
    assert scheduler.sizes.state_tokens * scheduler.sizes.bytes_per_token == 2 * 8 * 8 * 4


def fused_layers(model):
    return [type(each) is cpu_layers.FusedLayer for each in model.scheduler.network.model.layers]


@pytest.mark.skipif(DEVICE != "cpu", reason="only a CPU's layers are fused")
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("llama", {"attention_bias": True, "mlp_bias": True, "rms_norm_eps": 0.1}),
        ("llama", {"hidden_act": "gelu", "rope_parameters": SETTINGS["phi3"]["rope_parameters"]}),
        ("granite", {"residual_multiplier": 0.3, "attention_multiplier": 0.1}),
        ("mistral", {"sliding_window": None}),
        ("qwen2", {}),
        ("qwen3", {}),
        ("smollm3", {"no_rope_layers": [1, 0]}),
    ],
)
def test_fused_layers_match(name, settings, tmp_path, watch_logits, monkeypatch):
    if rope := settings.get("rope_parameters"):  # so that long texts use the network's own cache
        settings = settings | {"rope_parameters": rope | {"original_max_position_embeddings": 16}}
    network = AutoModelForCausalLM.from_pretrained(save_tiny_model(tmp_path, name, **settings))
    for weight in (each.data for each in network.parameters() if each.ndim == 1):
        weight += torch.arange(len(weight)).sin() / 2  # norms and biases are made uniform
    network.save_pretrained(tmp_path)
    monkeypatch.setattr(cpu_layers, "_WIDEST_PANEL", 48)
    model = load_model(tmp_path)
    assert fused_layers(model) == [True, True]
    seen = watch_logits()
    replies(model, REQUESTS)
    assert {kind for kind, _ in seen} == ({TreeBatch, LockstepBatch} if rope else {TreeBatch})
    assert_plain_probabilities(tmp_path, seen)


@pytest.mark.skipif(DEVICE != "cpu", reason="only a CPU's layers are fused")
def test_a_layer_that_computes_something_else_is_not_fused(tiny_folder, tiny):
    network = AutoModelForCausalLM.from_pretrained(tiny_folder)
    network.model.layers[1].input_layernorm.variance_epsilon = 0.1
    assert fused_layers(LocalModel("tiny", tiny.template, network)) == [True, False]


@pytest.mark.skipif(
    DEVICE != "cpu" or torch.backends.quantized.engine != "x86", reason="needs an x86 CPU"
)
@pytest.mark.parametrize("change", [1 + 2**-16, 2**-20, 2**20], ids=["finer", "tiny", "huge"])
def test_only_weights_that_fit_in_16_bits_are_packed(change, tiny_folder, tiny):
    network = AutoModelForCausalLM.from_pretrained(tiny_folder)
    network.lm_head.weight.data *= change
    LocalModel("tiny", tiny.template, network)
    assert type(network.lm_head) is torch.nn.Linear
    assert type(network.model.layers[0].mlp.up_proj) is cpu_layers.PackedLinear


def test_failing_packed_layers_are_undone(build, tiny, monkeypatch):
    expected = [reply.text for reply in replies(tiny, REQUESTS)]
    monkeypatch.setattr(cpu_layers.PackedLinear, "forward", lambda self, inputs: 1 / 0)
    monkeypatch.setattr(cpu_layers, "_WIDEST_PANEL", 48)
    model = build()
    assert model.scheduler.paths.tree_reach > 0
    assert [reply.text for reply in replies(model, REQUESTS)] == expected


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_takes_the_tree(dtype, tiny_folder):
    model = load_model(tiny_folder, dtype)
    assert model.scheduler.paths.tree_reach > 0
    assert replies(model, REQUESTS)[0].sent["dtype"] == dtype
