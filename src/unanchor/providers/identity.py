"""What makes a model the same model from one run to the next."""

import hashlib
from pathlib import Path
from typing import Any

from unanchor.providers.access import Environment
from unanchor.providers.model import Model
from unanchor.providers.services import service_of

_SLICE_BYTES = 65_536
_SLICES = 16
# Keeps out stored replies that came through Ollama's OpenAI endpoint, with its repetition penalty.
_SAMPLERS = {"ollama": "neutral"}


def model_identity(model: Model, environment: Environment, seed: int) -> dict[str, Any]:
    """Labels, keys, prices and devices are left out: they do not change what is asked of whom."""
    if model.is_local:
        folder = Path(model.served_name).expanduser()
        endpoint = f"folder {_fingerprint(folder)}" if folder.is_dir() else "hub"
    else:
        endpoint = environment.base_url(model)
    identity = {
        "name": model.name,
        "endpoint": endpoint,
        "reasoning_effort": model.reasoning_effort,
        "upstream": model.upstream,
        "extra_body": model.extra_body,
        "dtype": model.dtype,
        "seed": seed if model.is_local or service_of(model).seeded else 0,
        "sampler": _SAMPLERS.get(model.provider),
    }
    return {key: value for key, value in identity.items() if value}


def _fingerprint(folder: Path) -> str:
    """Changes when a checkpoint is overwritten, without reading gigabytes."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in (".safetensors", ".bin", ".json", ".jinja") and path.is_file():
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, max(size // _SLICES, _SLICE_BYTES)):
                    file.seek(offset)
                    digest.update(file.read(_SLICE_BYTES))
    return digest.hexdigest()[:16]
