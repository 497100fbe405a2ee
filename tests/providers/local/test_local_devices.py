"""The paths that only a GPU takes, as far as they can be followed without one."""

from dataclasses import replace

import pytest
import torch
from accelerate import dispatch_model
from pretend_gpus import PretendGpus
from tiny_model import counted_passes, load_model, replies, save_tiny_model
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from unanchor.providers.local.chat import ChatTemplate
from unanchor.providers.local.devices import (
    GPU_PASS_TOKENS,
    choose_dtype,
    skeleton,
    weight_placement,
)
from unanchor.providers.local.model import LocalModel
from unanchor.records import Message, Request

GIB = 2**30
FIRST, SECOND = torch.device("cuda:0"), torch.device("cuda:1")
ONE_GPU = {"": FIRST}
TWO_GPUS = {
    **dict.fromkeys(("model.embed_tokens", "model.rotary_emb", "model.layers.0"), FIRST),
    **dict.fromkeys(("model.layers.1", "model.norm", "lm_head"), SECOND),
}
REQUESTS = [
    Request((Message("user", f"How many? {anchor}"),), temperature, seed, 6, begun_reply)
    for anchor in (10, 20)
    for seed, temperature in enumerate([0, 1, 1])
    for begun_reply in ("", '{"number": ')
]


@pytest.fixture
def gpus(monkeypatch):
    """Two, with 80 GiB free on each."""
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (80 * GIB, 80 * GIB))
    return PretendGpus()


def spread(folder, places, dtype):
    """As transformers leaves a model that it has loaded with a device map."""
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
    for name, device in places.items():
        module = network.get_submodule(name)
        for tensor in (*module.parameters(), *module.buffers()):
            tensor.data = tensor.clone()  # a checkpoint is mapped as one storage
            tensor.untyped_storage().home = device
    return network, ChatTemplate(AutoTokenizer.from_pretrained(folder))


@pytest.mark.parametrize("places", [ONE_GPU, TWO_GPUS], ids=["one GPU", "two GPUs"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_every_tensor_is_on_its_device_and_a_step_has_one_transfer(
    places, dtype, gpus, tiny, tiny_folder
):
    network, template = spread(tiny_folder, places, dtype)
    with gpus:
        if places is TWO_GPUS:
            dispatch_model(network, places)
        model = LocalModel("tiny", template, network)
        assert model.scheduler.paths.tree_reach > 0
        assert model.scheduler.sizes.pass_tokens == GPU_PASS_TOKENS
        gpus.host_reads = 0
        with counted_passes(model) as passes:
            written = replies(model, REQUESTS)
        assert {keys.device for keys, _ in model.scheduler.batch.cache} == {*places.values()}
    assert gpus.host_reads == len(passes)
    if dtype == "float32":
        assert [each.text for each in written] == [each.text for each in replies(tiny, REQUESTS)]


def test_lockstep_batches_keep_to_their_device(gpus, tmp_path):
    network, template = spread(save_tiny_model(tmp_path, "bloom"), ONE_GPU, "float32")
    with gpus:
        written = replies(LocalModel("tiny", template, network), REQUESTS)
    expected = replies(load_model(tmp_path), REQUESTS)
    assert [replace(each, sent={}, served_model="") for each in written] == [
        replace(each, sent={}, served_model="") for each in expected
    ]


def test_pretended_gpus_refuse_to_mix(gpus):
    with gpus, pytest.raises(RuntimeError, match="was given tensors on"):
        torch.ones(3, device=SECOND)[torch.tensor([0], device=FIRST)]


@pytest.mark.parametrize(
    ("layers", "device", "expected"),
    [(32, "cuda", "cuda"), (200, "cuda", "balanced"), (200, "cuda:1", "cuda:1"), (32, "cpu", None)],
)
def test_weights_are_spread_only_if_one_gpu_is_too_small(layers, device, expected, gpus):
    empty = skeleton(LlamaConfig(num_hidden_layers=layers))
    placement = weight_placement(empty, torch.device(device), torch.bfloat16)
    assert placement.get("device_map") == expected


@pytest.mark.parametrize(("capability", "dtype"), [((7, 5), "float16"), ((9, 0), "bfloat16")])
def test_a_gpu_gets_the_half_precision_that_it_has(capability, dtype, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert choose_dtype("", FIRST) == getattr(torch, dtype)
