"""Loading is quiet, needs no network for a cached model, and explains each failure in one line."""

import errno
import json
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from unittest.mock import Mock

import pytest
import torch
from huggingface_hub import constants, errors
from tiny_model import save_tiny_model, tiny_tokenizer
from transformers import GenerationConfig

from unanchor.errors import UnanchorError
from unanchor.providers import local
from unanchor.providers.local import load_local_model, loading, require_local_extra

COMMIT = "c0ffee" + "0" * 34


def refusal(name, **settings):
    with pytest.raises(UnanchorError) as caught:
        load_local_model(str(name), **settings)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def http_error(kind, status):
    return kind("refused", response=Mock(status_code=status, headers={}))


@pytest.fixture(autouse=True)
def download(tmp_path, tiny_folder, monkeypatch):
    """Stands in for the hub, serving the tiny model into an empty cache."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))

    def serve(name, allow_patterns, **_):
        repository = tmp_path / "cache" / f"models--{name.replace('/', '--')}"
        snapshot = repository / "snapshots" / COMMIT
        snapshot.mkdir(parents=True, exist_ok=True)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(COMMIT)
        for file in tiny_folder.iterdir():
            if any(fnmatch(file.name, pattern) for pattern in allow_patterns):
                shutil.copy(file, snapshot)
        return str(snapshot)

    monkeypatch.setattr(loading, "snapshot_download", Mock(side_effect=serve))
    return loading.snapshot_download


def test_torch_is_imported_only_on_loading_which_is_silent(tmp_path):
    script = (
        "import sys; from unanchor.providers.local import *; from unanchor.records import *;"
        "require_local_extra(); assert 'torch' not in sys.modules;"
        "calls = [(0, Request((Message('user', 'hi' * 200),), 1.0, 0, brief=True))]\n"
        "for folder in sys.argv[1:]:"
        "  list(load_local_model(folder).answer(iter([calls, *[[]] * 99]).__next__))"
    )
    # Mamba warns that its fast kernels are missing, and torch that sparse tensors are new.
    folders = [save_tiny_model(tmp_path / name, name) for name in ("mamba", "llama")]
    done = subprocess.run([sys.executable, "-c", script, *folders], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr(local, "find_spec", lambda package: None)
    with pytest.raises(UnanchorError, match=r'pip install "\.\[local\]"'):
        require_local_extra()


def test_a_downloaded_model_loads_again_without_the_hub(download):
    assert load_local_model("owner/tiny").served_model == f"owner/tiny@{COMMIT}"
    download.reset_mock()
    assert load_local_model("owner/tiny").served_model == f"owner/tiny@{COMMIT}"
    download.assert_not_called()


def test_a_download_that_was_cut_short_is_finished(download):
    download("owner/tiny", ["config.json"])
    model = load_local_model("owner/tiny")
    assert download.call_args.kwargs["allow_patterns"] == ["model*.safetensors"]
    assert download.call_args.kwargs["revision"] == COMMIT
    assert model.served_model == f"owner/tiny@{COMMIT}"


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (http_error(errors.RepositoryNotFoundError, 404), "Check the spelling"),
        (http_error(errors.GatedRepoError, 403), "Accept its terms"),
        (errors.LocalEntryNotFoundError("offline"), "could not be reached"),
        (TimeoutError("timed out\nand more"), "failed (timed out)"),
        (OSError(errno.ENOSPC, "No space left on device"), "HF_HOME"),
    ],
)
def test_download_failures(error, advice, download):
    download.side_effect = error
    assert advice in refusal("owner/tiny")


def test_a_name_that_cannot_be_a_hub_id():
    assert "Check the spelling" in refusal("my model")


def test_paths_that_hold_no_model(tmp_path):
    assert "no such folder" in refusal(tmp_path / "absent")
    assert "no config.json" in refusal(tmp_path)


def test_no_chat_template(tmp_path):
    assert "no chat template" in refusal(save_tiny_model(tmp_path, tokenizer=tiny_tokenizer(None)))


def test_damaged_weights(tmp_path):
    (save_tiny_model(tmp_path) / "model.safetensors").write_bytes(b"cut")
    assert "files are complete" in refusal(tmp_path)


def test_missing_weights_are_not_made_up(tmp_path):
    edit_config(save_tiny_model(tmp_path), num_hidden_layers=3)
    assert "weights are missing" in refusal(tmp_path)


def test_a_models_own_code_is_never_run(tmp_path):
    edit_config(save_tiny_model(tmp_path), model_type="own", auto_map={"AutoConfig": "own.Config"})
    (tmp_path / "own.py").write_text("raise SystemExit")
    assert "never runs" in refusal(tmp_path)


def test_bad_device_and_dtype(tiny_folder):
    assert "cpu" in refusal(tiny_folder, device="gpu")
    assert "Did you mean 'float16'" in refusal(tiny_folder, dtype="float-16")


def test_no_kernel_is_fetched_from_the_hub(tiny_folder, monkeypatch):
    monkeypatch.setattr("transformers.modeling_utils.kernelize", kernelize := Mock())
    load_local_model(str(tiny_folder))
    kernelize.assert_not_called()


def test_the_tokens_that_end_a_turn_are_read_from_the_generation_config(tmp_path):
    GenerationConfig(eos_token_id=[0, 9]).save_pretrained(save_tiny_model(tmp_path))
    assert 9 in load_local_model(str(tmp_path)).vocabulary.turn_enders


def test_out_of_memory(tiny_folder, monkeypatch):
    monkeypatch.setattr(loading, "_with_weights", lambda *_: torch.empty(2**60))
    assert "does not fit in memory" in refusal(tiny_folder)
