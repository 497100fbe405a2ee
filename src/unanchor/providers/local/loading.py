"""Finds or downloads a model's files, loads it quietly, and turns every failure into one line."""

import errno
import json
import sys
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import errors, snapshot_download, try_to_load_from_cache
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]
from safetensors import safe_open
from transformers import AutoConfig, AutoTokenizer, GenerationConfig, PreTrainedModel

from unanchor.errors import UnanchorError
from unanchor.providers.local.chat import ChatTemplate
from unanchor.providers.local.devices import (
    choose_device,
    choose_dtype,
    is_out_of_memory,
    quiet,
    release_freed_memory,
    skeleton,
    weight_placement,
)
from unanchor.providers.local.model import LocalModel

_SETTINGS_FILES = ["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken"]
_WEIGHT_FORMATS = [("model", "safetensors"), ("pytorch_model", "bin")]  # the preferred one first
_NO_SUCH_MODEL = (
    "no folder or Hugging Face model that you can read has this name. "
    "Check the spelling (owner/model); for a private model, set HF_TOKEN."
)


def load(name: str, device_name: str, dtype_name: str) -> LocalModel:
    device = choose_device(device_name)
    dtype = choose_dtype(dtype_name, device)
    try:
        with quiet():
            return _load(name, device, dtype)
    except Exception as error:
        raise UnanchorError(f"local/{name}: {_load_problem(error, device)}") from error


def _load(name: str, device: torch.device, dtype: torch.dtype) -> LocalModel:
    folder = Path(name).expanduser()
    if is_from_hub := not folder.is_dir():
        folder = _hub_folder(name)
    if not (folder / "config.json").is_file():
        raise UnanchorError(
            "this has no config.json, so it is not a transformers model. "
            "Name a model's own folder or Hugging Face id (not a GGUF file or an adapter)."
        )
    empty = skeleton(AutoConfig.from_pretrained(folder, trust_remote_code=False))
    template = _chat_template(folder)
    # Weights come last, so that an unusable model is refused before a long download.
    revision = folder.name  # the cache names each snapshot's folder after its commit
    for stem, suffix in _WEIGHT_FORMATS:
        if is_from_hub and not _weight_files(folder):
            _download(name, [f"{stem}*.{suffix}"], revision)
    network = _with_weights(empty, folder, device, dtype)
    release_freed_memory()
    return LocalModel(f"{name}@{revision}" if is_from_hub else name, template, network)


def _chat_template(folder: Path) -> ChatTemplate:
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, mistral_format=False)
    # A model that also takes images may keep its template among its processor's files.
    if not tokenizer.chat_template and (path := folder / "chat_template.json").is_file():
        tokenizer.chat_template = json.loads(path.read_bytes())["chat_template"]
    if not tokenizer.chat_template:
        raise UnanchorError(
            "this model has no chat template. Use its chat version, often named -Instruct or -it."
        )
    return ChatTemplate(tokenizer)


def _with_weights(
    empty: PreTrainedModel, folder: Path, device: torch.device, dtype: torch.dtype
) -> PreTrainedModel:
    arguments = weight_placement(empty, device, dtype)
    files = [path for path in _weight_files(folder) if path.suffix == ".safetensors"]
    if is_read_by_tensor := device.type == "cpu" and bool(files):
        # Given the folder, transformers maps the files into memory, where they would stay beside
        # the float32 copy until all is loaded.
        opened: list[Any] = [safe_open(path, "pt", backend="pread") for path in files]
        arguments["state_dict"] = {n: f.get_slice(n) for f in opened for n in f.offset_keys()}
        if (folder / "generation_config.json").is_file():
            arguments["generation_config"] = GenerationConfig.from_pretrained(folder)
    loaded: Any = type(empty).from_pretrained(
        None if is_read_by_tensor else folder,
        config=empty.config,
        dtype=dtype,
        trust_remote_code=False,
        use_kernels=False,  # on a GPU it would download code and run it
        output_loading_info=True,
        **arguments,
    )
    network: PreTrainedModel = loaded[0]
    if missing := loaded[1]["missing_keys"]:  # transformers makes them up, and only warns
        raise UnanchorError(
            f"weights are missing, such as {min(missing)}. "
            "Use a complete checkpoint of a text-generation model."
        )
    if any(weight.device.type != device.type for weight in network.parameters()):
        raise MemoryError  # transformers left on the disk what the GPUs could not hold
    return network


def _weight_files(folder: Path) -> list[Path]:
    """Returns all of the model's weight files, or none if a download was cut short."""
    for stem, suffix in _WEIGHT_FORMATS:
        index = folder / f"{stem}.{suffix}.index.json"
        shards = {f"{stem}.{suffix}"}
        if index.is_file() and not (folder / f"{stem}.{suffix}").is_file():
            shards = set(json.loads(index.read_bytes())["weight_map"].values())
        if all((folder / shard).is_file() for shard in shards):
            return [folder / shard for shard in sorted(shards)]
    return []


def _hub_folder(name: str) -> Path:
    """Returns the model's folder in the cache. The network is used only if it is incomplete."""
    if Path(name).exists() or name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise UnanchorError("there is no such folder. Check the path.")
    config = try_to_load_from_cache(name, "config.json")
    if isinstance(config, str) and _weight_files(Path(config).parent):
        return Path(config).parent
    return _download(name, _SETTINGS_FILES)


def _download(name: str, patterns: list[str], revision: str | None = None) -> Path:
    if not (sys.stderr and sys.stderr.isatty()):
        disable_progress_bars()
    try:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
            )
        )
    except Exception as error:
        raise UnanchorError(_download_problem(error, name)) from error


def _download_problem(error: Exception, name: str) -> str:
    # The hub client wraps some refusals in its error for "offline and not cached".
    cause = error.__cause__ if isinstance(error.__cause__, errors.HfHubHTTPError) else error
    if isinstance(cause, errors.GatedRepoError):
        return f"it is gated. Accept its terms at https://huggingface.co/{name} and set HF_TOKEN."
    if isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code in (401, 403, 404):
        return _NO_SUCH_MODEL
    if isinstance(cause, OSError) and (cause.filename or cause.errno == errno.ENOSPC):
        return f"it could not be saved ({cause.strerror}). Set HF_HOME to a folder with room."
    if isinstance(cause, errors.LocalEntryNotFoundError):
        return (
            "it is not downloaded yet, and Hugging Face could not be reached. "
            "Check the network and HF_HUB_OFFLINE, or name a folder."
        )
    return f"the download failed ({_first_line(cause)}). Check the network and run again."


def _load_problem(error: Exception, device: torch.device) -> str:
    if isinstance(error, UnanchorError):
        return str(error)
    if isinstance(error, errors.HFValidationError):
        return _NO_SUCH_MODEL
    if is_out_of_memory(error):
        return f"it does not fit in memory on {device}. Use a smaller model or the dtype bfloat16."
    if "trust_remote_code" in str(error):  # transformers has no exception of its own for this
        return (
            "it needs its own Python code, which unanchor never runs. "
            "Use a model that transformers supports, or serve it with vLLM."
        )
    return (
        f"transformers cannot load it ({_first_line(error)}). "
        "Check that its files are complete and that it is a text-generation model."
    )


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".: ") or type(error).__name__
