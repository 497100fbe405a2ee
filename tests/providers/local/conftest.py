import pytest
from tiny_model import load_model, save_tiny_model

from unanchor.providers.local.batches import LockstepBatch, TreeBatch


@pytest.fixture(scope="package")
def tiny_folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="package")
def tiny(tiny_folder):
    """Shared between tests, so its tree holds their tokens. Use `build` to count or change."""
    return load_model(tiny_folder)


@pytest.fixture
def build(tmp_path):
    """Loads a tiny model made to order."""
    return lambda *arguments, **settings: load_model(
        save_tiny_model(tmp_path, *arguments, **settings)
    )


@pytest.fixture
def watch_logits(monkeypatch):
    """Call it once the model is loaded. It records the logits behind every draw.

    They are listed by the kind of batch and the tokens that the model had read.
    """
    seen = {}

    def watched(forward):
        def read_and_record(batch, most_tokens):
            ready, logits, count = forward(batch, most_tokens)
            for sequence, row in zip(ready, logits, strict=True):
                seen[type(batch), sequence.text] = row.cpu().clone()
            return ready, logits, count

        return read_and_record

    def start():
        for kind in (TreeBatch, LockstepBatch):
            monkeypatch.setattr(kind, "forward", watched(kind.forward))
        return seen

    return start
