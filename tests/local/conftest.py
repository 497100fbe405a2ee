import pytest
from tiny_model import save_tiny_model

from unanchor.providers.local import load_local_model


@pytest.fixture(scope="package")
def tiny_folder(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="package")
def tiny(tiny_folder):
    return load_local_model(str(tiny_folder), device="cpu")


@pytest.fixture
def build(tmp_path):
    """Loads a tiny model made to order."""

    def load(*arguments, **settings):
        return load_local_model(
            str(save_tiny_model(tmp_path, *arguments, **settings)), device="cpu"
        )

    return load


@pytest.fixture
def replies():
    """The replies to some requests, in the order of the requests."""

    def complete(model, requests):
        finished = sorted(model.complete(requests), key=lambda pair: pair[0])
        assert [position for position, _ in finished] == list(range(len(requests)))
        return [reply for _, reply in finished]

    return complete


@pytest.fixture
def watch_logits(monkeypatch):
    """Records the logits behind every draw, by the tokens that the model had read."""
    from unanchor.providers.local import decoding

    seen = {}
    decode = decoding.decode

    class Watched:
        def __init__(self, batch):
            self.batch, self.prompts, self.room = batch, batch.prompts, batch.room
            self.rows = []

        def prefill(self):
            unseen = iter(self.prompts)
            for logits in self.batch.prefill():
                seen.update({next(unseen): row.clone() for row in logits})
                yield logits

        def advance(self, parents, tokens):
            known = [*self.prompts, *self.rows]
            self.rows = [(*known[p], token) for p, token in zip(parents, tokens, strict=True)]
            logits = self.batch.advance(parents, tokens)
            seen.update(zip(self.rows, logits.clone(), strict=True))
            return logits

    monkeypatch.setattr(
        "unanchor.providers.local.model.decode", lambda batch, *rest: decode(Watched(batch), *rest)
    )
    return seen
