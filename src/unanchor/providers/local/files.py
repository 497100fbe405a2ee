"""Finds a model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import errno
import json
import sys
from pathlib import Path

from huggingface_hub import errors, snapshot_download, try_to_load_from_cache
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from unanchor.errors import UnanchorError
from unanchor.providers.local.devices import first_line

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
            return f"the download failed ({first_line(cause)}). Check the network and run again."
        return (
            "it is not downloaded yet, and Hugging Face could not be reached. "
            "Check the network and HF_HUB_OFFLINE, or name a folder."
        )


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
