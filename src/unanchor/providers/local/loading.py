"""Loads a model quietly, and turns every failure into one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import safe_open
from transformers import (
    AutoConfig,
    AutoTokenizer,
    GenerationConfig,
    PreTrainedConfig,
    PreTrainedModel,
)

from unanchor.errors import UnanchorError
from unanchor.providers.local.chat import ChatTemplate
from unanchor.providers.local.devices import (
    choose_device,
    choose_dtype,
    first_line,
    is_out_of_memory,
    quiet,
    release_freed_memory,
    skeleton,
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
        source = _source(files.folder, files.fetch_weights(), device)
        placement = weight_placement(config, device, dtype)
        network = _load_network(name, config, dtype, source | placement)
        if not placement:
            torch.nn.Module.to(network, device)
        if any(weight.device.type != device.type for weight in network.parameters()):
            raise MemoryError  # transformers left on the disk what the GPUs could not hold
        release_freed_memory()
        return TransformersModel(files.served_model, template, network)


def _source(folder: Path, weights: list[Path], device: torch.device) -> dict[str, Any]:
    """The arguments that tell transformers where the weights are.

    Given the folder, it maps the files into memory, where they stay beside the float32 copy until
    all is loaded. So on a CPU it is given tensors that are read one at a time.
    """
    if device.type != "cpu" or not weights or weights[0].suffix != ".safetensors":
        return {"pretrained_model_name_or_path": folder}
    opened: list[Any] = [safe_open(path, "pt", backend="pread") for path in weights]
    has_settings = (folder / "generation_config.json").is_file()
    return {
        "pretrained_model_name_or_path": None,
        "state_dict": {
            name: file.get_slice(name) for file in opened for name in file.offset_keys()
        },
        "generation_config": GenerationConfig.from_pretrained(folder) if has_settings else None,
    }


def _load_network(
    name: str, config: PreTrainedConfig, dtype: torch.dtype, arguments: dict[str, Any]
) -> PreTrainedModel:
    empty = skeleton(config)
    loaded = type(empty).from_pretrained(
        config=empty.config,
        dtype=dtype,
        trust_remote_code=False,
        use_kernels=False,  # on a GPU it would download code and run it
        output_loading_info=True,
        **arguments,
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
