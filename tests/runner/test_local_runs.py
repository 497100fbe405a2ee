import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from planted_server import study
from tiny_model import (
    CHAT_TEMPLATE,
    counted_passes,
    save_guessing_model,
    save_tiny_model,
    short_number_model,
    tiny_tokenizer,
)
from transformers import AutoModelForCausalLM, LlamaConfig

import unanchor
from unanchor.audit.gate.controls import Control
from unanchor.errors import UnanchorError
from unanchor.providers.local import load_local_model
from unanchor.providers.local.devices import gpu_sizes
from unanchor.runner.ray_session import ray_session
from unanchor.runner.rounds import execute

pytestmark = pytest.mark.usefixtures("no_page")

HINTS = Path(unanchor.__file__).parent / "study/bundled/hints.yaml"


@pytest.fixture
def tiny(tmp_path):
    return f"local/{save_tiny_model(tmp_path / 'tiny')}"


def test_a_seed_repeats_a_run_even_in_instalments(tiny):
    def replies(out, *instalments, seed=1):
        for samples in instalments:
            results = unanchor.run(
                study(2, models=[tiny], max_tokens=6), out, samples=samples, seed=seed
            )
        return results.trials["reply"].to_list()

    whole = replies("a", 4)
    assert len(set(whole)) > 12
    assert replies("b", 1, 4) == whole != replies("c", 4, seed=2)


def test_every_strategy_and_channel_runs_locally(tiny):
    design = {"strategies": ["principles", "reflection"], "channels": ["comparison", "tool"]}
    trials = unanchor.run(study(1, models=[tiny], max_tokens=6, **design)).trials
    assert trials.height == 2 * 7 * 2 and "failed" not in trials["status"]
    assert trials.filter(strategy="principles")["reasoning"].str.len_chars().max() > 0


def test_a_models_reasoning_effort_turns_its_thinking_off(tmp_path):
    template = CHAT_TEMPLATE + "{{ '<think>' if enable_thinking is not false }}"
    name = f"local/{save_tiny_model(tmp_path / 'thinker', tokenizer=tiny_tokenizer(template))}"
    models = [name, {"name": name, "label": "direct", "reasoning_effort": "none"}]
    design = study(1, models=models, max_tokens=2, strategies=["principles"])
    trials = unanchor.run(design, samples=1).trials.filter(strategy="principles", arm="control")
    thinking, direct = trials["input_tokens"]
    assert thinking > direct


def test_an_overwritten_checkpoint_is_a_new_model(tiny, tmp_path):
    before = unanchor.run(study(1, models=[tiny], max_tokens=6), "out").trials["reply"]
    save_tiny_model(tmp_path / "tiny", initializer_range=0.5)
    assert (
        not unanchor.run(study(1, models=[tiny], max_tokens=6), "out")
        .trials["reply"]
        .equals(before)
    )


def test_hints_takes_at_most_60_passes_with_a_gpus_batch_sizes(tiny, monkeypatch):
    model = short_number_model(corpus=[HINTS.read_text(encoding="utf-8")])
    with torch.device("meta"):
        llama_7b = AutoModelForCausalLM.from_config(LlamaConfig(), dtype=torch.bfloat16)
    room = 80 * 10**9 - 2 * llama_7b.num_parameters()
    model.scheduler.sizes = gpu_sizes(llama_7b, cache_room=room, working_room=room)
    monkeypatch.setattr("unanchor.providers.local.load_local_model", lambda *_, **__: model)
    with counted_passes(model) as passes:
        trials = unanchor.run("hints", models=tiny).trials
    assert trials.height == 5580 and trials["output_tokens"].max() > 25
    assert len(passes) <= 60


def test_replies_are_saved_as_they_finish_and_a_model_serves_every_round(tiny, monkeypatch):
    model, loads, saved = short_number_model(), [], []

    def load(*_, **__):
        loads.append(1)
        return model

    def count_saved(*_):
        with closing(sqlite3.connect("out/store.sqlite")) as store:
            saved.append(store.execute("SELECT count(*) FROM replies").fetchone()[0])

    monkeypatch.setattr("unanchor.providers.local.load_local_model", load)
    model.scheduler.network.register_forward_pre_hook(count_saved)
    calibrated = [{"id": "guests", "text": "How many guests come to a wedding?", "unit": "guests"}]
    design = study(1, models=[tiny], anchors="calibrated") | {"questions": calibrated}
    unanchor.run(design, "out", samples=20)
    assert len(set(saved)) > 10 and len(loads) == 1


def test_an_audit_loads_its_model_once_for_all_its_rounds(monkeypatch):
    load = Mock(wraps=load_local_model)
    monkeypatch.setattr("unanchor.providers.local.load_local_model", load)
    monkeypatch.setattr("unanchor.runner.rounds.execute", rounds := Mock(wraps=execute))
    model = f"local/{save_guessing_model(Path('guessing'))}"
    cases = [{"asking": 100 + n} for n in range(60)]
    audit = unanchor.audit_prompt(
        "Is {{asking}} fair?", cases, model=model, gate="asking", temperature=1, max_tokens=12
    )
    assert rounds.call_count > 1 and load.call_count == 1
    assert audit.complete  # although its empty replies, one in five, all finish first


@pytest.mark.parametrize("stated", ["response_format: {type: json_object}", "temperature: 1"])
def test_a_schema_that_a_local_model_cannot_take_blocks_a_pass(stated):
    Path("chat.yaml").write_text(
        f"{stated}\nmessages: [{{role: user, content: 'Is {{{{n}}}} fair?'}}]"
    )
    model = f"local/{save_guessing_model(Path('guessing'))}"
    cases = [{"n": 100 + n} for n in range(4)]
    audit = unanchor.audit_prompt("chat.yaml", cases, model=model, gate="n", max_tokens=4)
    failed = {each.control for each in audit.failed_controls}
    assert (Control.REQUEST_INTACT in failed) == ("response_format" in stated)


def test_a_ray_node_that_does_not_start_is_explained(monkeypatch):
    ray = pytest.importorskip("ray")
    monkeypatch.setattr(ray, "init", Mock(side_effect=Exception("The node timed out.\nMore.")))
    with pytest.raises(UnanchorError, match=r"\(The node timed out.\)"), ray_session("local"):
        pass


@pytest.mark.model
def test_the_demo_finds_anchoring_in_a_real_model():
    results = unanchor.run("demo", models="local/HuggingFaceTB/SmolLM2-135M-Instruct")
    expert = results.summary.filter(source="expert").row(0, named=True)
    assert results.complete and expert["answer_rate"] > 0.9 and expert["ci_low"] > 0
