import pytest
from planted_server import study
from tiny_model import save_tiny_model

import unanchor

pytestmark = pytest.mark.usefixtures("no_page")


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


def test_an_overwritten_checkpoint_is_a_new_model(tiny, tmp_path):
    before = unanchor.run(study(1, models=[tiny], max_tokens=6), "out").trials["reply"]
    save_tiny_model(tmp_path / "tiny", initializer_range=0.5)
    assert (
        not unanchor.run(study(1, models=[tiny], max_tokens=6), "out")
        .trials["reply"]
        .equals(before)
    )


@pytest.mark.model
def test_the_demo_finds_anchoring_in_a_real_model():
    results = unanchor.run("demo", models="local/HuggingFaceTB/SmolLM2-135M-Instruct")
    expert = results.summary.filter(source="expert").row(0, named=True)
    assert results.complete and expert["answer_rate"] > 0.9 and expert["ci_low"] > 0
