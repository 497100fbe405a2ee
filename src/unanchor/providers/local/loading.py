"""Loads a model quietly, and turns every failure into one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

from unanchor.errors import UnanchorError
from unanchor.providers.local.chat import ChatTemplate
from unanchor.providers.local.devices import (
    choose_device,
    choose_dtype,
    first_line,
    is_out_of_memory,
    quiet,
    release_freed_memory,
    weight_placement,
)
from unanchor.providers.local.files import ModelFiles
from unanchor.providers.local.model import TransformersModel


def load(name: str, device_name: str | None, dtype_name: str | None) -> TransformersModel:
    device = choose_device(device_name)
    dtype = choose_dtype(dtype_name, device)
    with quiet(), _explained(name, device):
        files = ModelFiles(name)
        config = AutoConfig.from_pretrained(files.folder, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise UnanchorError(
                f"local/{name}: this model has no chat template. "
                "Use its chat version, often named -Instruct, -Chat or -it."
            )
        template = ChatTemplate(tokenizer)
        files.fetch_weights()
        placement = weight_placement(config, device, dtype)
        network = _load_network(name, files.folder, dtype, placement)
        if not placement:
            torch.nn.Module.to(network, device)
        if any(weight.device.type != device.type for weight in network.parameters()):
            raise MemoryError  # transformers left on the disk what the GPUs could not hold
        release_freed_memory()
        return TransformersModel(files.served_model, template, network)


def _load_network(
    name: str, folder: Path, dtype: torch.dtype, placement: dict[str, Any]
) -> PreTrainedModel:
    loaded = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, trust_remote_code=False, output_loading_info=True, **placement
    )
    network, report = cast(tuple[PreTrainedModel, dict[str, set[str]]], loaded)
    # transformers fills missing weights with random numbers, and only warns.
    if missing := report["missing_keys"]:
        raise UnanchorError(
            f"local/{name}: weights are missing, such as {min(missing)}. "
            "Use a complete checkpoint of a text-generation model."
        )
    return network


@contextmanager
def _explained(name: str, device: torch.device) -> Iterator[None]:
    try:
        yield
    except UnanchorError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            problem = (
                f"it does not fit in memory on {device}. "
                "Use a smaller model, the dtype bfloat16 or another device."
            )
        elif "trust_remote_code" in str(error):
            problem = (
                "it needs its own Python code, which unanchor never runs. "
                "Use a model that transformers supports, or serve it and use openai/."
            )
        else:
            problem = (
                f"transformers cannot load it ({first_line(error)}). "
                "Check that its files are complete and that it is a text-generation model."
            )
        raise UnanchorError(f"local/{name}: {problem}") from error
