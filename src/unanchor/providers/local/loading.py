"""Loads a model quietly, and turns every failure into one line."""

import errno
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from huggingface_hub import errors, snapshot_download, try_to_load_from_cache
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]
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
    is_out_of_memory,
    quiet,
    release_freed_memory,
    skeleton,
    weight_placement,
)
from unanchor.providers.local.model import TransformersModel


def load(name: str, device_name: str | None, dtype_name: str | None) -> TransformersModel:
    device = choose_device(device_name)
    dtype = choose_dtype(dtype_name, device)
    with quiet(), _explained(name, device):
        files = ModelFiles(name)
        config = AutoConfig.from_pretrained(files.folder, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(
            files.folder, trust_remote_code=False, mistral_format=False
        )
        # A model that also takes images may keep its template among its processor's files.
        if not tokenizer.chat_template and (path := files.folder / "chat_template.json").is_file():
            tokenizer.chat_template = json.loads(path.read_bytes())["chat_template"]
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
                f"transformers cannot load it ({_first_line(error)}). "
                "Check that its files are complete and that it is a text-generation model."
            )
        raise UnanchorError(f"local/{name}: {problem}") from error


SETTINGS_FILES = ["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken"]
WEIGHT_FORMATS = [("model", "safetensors"), ("pytorch_model", "bin")]  # the preferred one first


class ModelFiles:
    """Weights are fetched last, so that an unusable model is refused before a long download."""

    def __init__(self, name: str) -> None:
        self._name = name
        path = Path(name).expanduser()
        self._from_hub = not path.is_dir()
        if not self._from_hub:
            self.folder = path
        elif path.exists() or name.startswith((".", "/", "~")) or name.count("/") > 1:
            raise UnanchorError(f"local/{name}: there is no such folder. Check the path.")
        else:
            self.folder = self._cached() or self._download(SETTINGS_FILES)
        if not (self.folder / "config.json").is_file():
            raise UnanchorError(
                f"local/{name}: this has no config.json, so it is not a transformers model. "
                "Name a model's own folder or Hugging Face id (not a GGUF file or an adapter)."
            )

    @property
    def served_model(self) -> str:
        # The cache names each snapshot's folder after its commit.
        return f"{self._name}@{self.folder.name}" if self._from_hub else self._name

    def fetch_weights(self) -> list[Path]:
        for stem, suffix in WEIGHT_FORMATS:
            if self._from_hub and not _weight_files(self.folder):
                self._download([f"{stem}*.{suffix}"], revision=self.folder.name)
        return _weight_files(self.folder)

    def _cached(self) -> Path | None:
        try:
            config = try_to_load_from_cache(self._name, "config.json")
        except errors.HFValidationError:
            return None
        if isinstance(config, str) and _weight_files(Path(config).parent):
            return Path(config).parent
        return None

    def _download(self, patterns: list[str], revision: str | None = None) -> Path:
        if not (sys.stderr and sys.stderr.isatty()):
            disable_progress_bars()
        try:
            return Path(
                snapshot_download(
                    self._name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
                )
            )
        except Exception as error:
            raise UnanchorError(f"local/{self._name}: {self._explain(error)}") from error

    def _explain(self, error: Exception) -> str:
        # The hub client wraps some refusals in its error for "offline and not cached".
        cause = error.__cause__ if isinstance(error.__cause__, errors.HfHubHTTPError) else error
        if isinstance(cause, errors.GatedRepoError):
            return (
                f"this model is gated. Accept its terms at https://huggingface.co/{self._name} "
                "and set HF_TOKEN."
            )
        if isinstance(cause, errors.RepositoryNotFoundError | errors.HFValidationError) or (
            isinstance(cause, errors.HfHubHTTPError)
            and cause.response.status_code in (401, 403, 404)
        ):
            return (
                "no folder or Hugging Face model that you can read has this name. "
                "Check the spelling (owner/model); for a private model, set HF_TOKEN."
            )
        if isinstance(cause, OSError) and (cause.filename or cause.errno == errno.ENOSPC):
            return (
                f"the download could not be saved ({cause.strerror}). "
                "Set HF_HOME to a writable folder with enough room."
            )
        if not isinstance(cause, errors.LocalEntryNotFoundError):
            return f"the download failed ({_first_line(cause)}). Check the network and run again."
        return (
            "it is not downloaded yet, and Hugging Face could not be reached. "
            "Check the network and HF_HUB_OFFLINE, or name a folder."
        )


def _first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".: ") if lines else type(error).__name__


def _weight_files(folder: Path) -> list[Path]:
    """All of the model's weight files, or none if a download was cut short."""
    for stem, suffix in WEIGHT_FORMATS:
        index = folder / f"{stem}.{suffix}.index.json"
        shards = {f"{stem}.{suffix}"}
        if index.is_file() and not (folder / f"{stem}.{suffix}").is_file():
            shards = set(json.loads(index.read_bytes())["weight_map"].values())
        if all((folder / shard).is_file() for shard in shards):
            return [folder / shard for shard in sorted(shards)]
    return []
