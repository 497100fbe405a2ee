from collections import Counter
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from planted_server import HIGH, LOW, study

from unanchor import UnanchorError
from unanchor.providers.access import Environment
from unanchor.study.load import load_study
from unanchor.study.pilot import calibrate
from unanchor.study.plan import plan_study
from unanchor.study.prompts import anchor_text
from unanchor.study.questions import Question
from unanchor.study.schema import AUTHORITY_LEVELS, Channel


def plan(*questions, **settings):
    return plan_study(load_study(study(*questions, **settings)), Environment())


def conversation(prompt):
    return [*(conversation(prompt.parent) if prompt.parent else []), *prompt.turn.messages]


def text(cell):
    return "\n".join(message.content for message in conversation(cell.prompt))


def keys(**settings):
    return set(plan(**settings).models[0].prompts)


def test_only_the_anchor_sentence_differs_between_arms():
    control, low, high = map(text, plan(1, sources=["My boss says {anchor}."]).cells)
    assert low.replace(f"My boss says {LOW}.\n", "") == control
    assert low.replace(str(LOW), str(HIGH)) == high


@pytest.mark.parametrize("channel", get_args(Channel))
def test_each_channel_has_a_control_with_the_same_turns_and_no_anchor(channel):
    control, low, high = plan(1, channels=[channel]).cells
    assert [m.role for m in conversation(control.prompt)] == [
        m.role for m in conversation(low.prompt)
    ]
    assert str(LOW) not in text(control) and str(HIGH) not in text(control)
    assert str(LOW) in text(low) and text(low).replace(str(LOW), str(HIGH)) == text(high)


def test_the_article_takes_90_calls_a_model():
    (model,) = plan_study(load_study("authority", models=["openai/x"]), Environment()).models
    assert sum(len(prompt.wanted()) for prompt in model.prompts.values()) == 90


def test_both_anchors_come_in_each_order_equally_often():
    cells = [c for c in plan(1, strategies=["both-anchors"], samples=30).cells if c.arm == "both"]
    orders = Counter(
        text(c).index(str(LOW)) < text(c).index(str(HIGH)) for c in cells for _ in c.samples
    )
    assert orders == {True: 15, False: 15}
    assert sorted(sample for cell in cells for sample in cell.samples) == list(range(30))


def test_identity_follows_what_is_asked_and_nothing_else():
    usual = keys()
    assert keys(samples=9, name="other", models=[{"name": "openai/m-0.5", "label": "x"}]) == usual
    for change in ({"temperature": 0.1}, {"max_tokens": 9}, {"models": ["openai/y"]}):
        assert not keys(**change) & usual
    assert keys(sources=["expert", "random"]) > usual


def test_text_that_looks_like_a_slot_is_left_alone():
    question = {"id": "a", "text": "Is {{anchor}} or {x} \\1 many?", "low": 1, "high": 2}
    assert all(question["text"] in text(cell) for cell in plan([question]).cells)


def test_a_control_keeps_the_question_beside_a_sentence_that_it_leaves_out():
    control, low, _ = plan(1, prompt="{{question}} Is it {{number}}? {{anchor}} Be brief.").cells
    assert " ".join(text(control).split()) == "How many boats will moor at pier 0? Be brief."
    assert f"Is it {LOW}?" in text(low)


def test_a_template_may_have_every_role_and_a_begun_reply():
    prompt = [
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": "Ready."},
        {"role": "user", "content": "{{question}}\n{{anchor}}"},
        {"role": "assistant", "content": "I would say:"},
    ]
    turn = plan(1, prompt=prompt, strategies=["ignore"]).cells[-1].prompt.turn
    assert [message.role for message in turn.messages] == ["system", "assistant", "user"]
    assert turn.begun_reply == "I would say:"
    assert "disregard" in turn.messages[-1].content


@pytest.mark.parametrize(
    ("anchor", "unit", "written"),
    [(1850, "", "1850"), (45500, "", "45,500"), (1e-7, "", "0.0000001"), (125, "HH:MM", "2:05")],
)
def test_anchors_are_written_as_people_write_them(anchor, unit, written):
    assert anchor_text(Question(id="a", text="x", unit=unit), float(anchor), "point") == written


def test_an_oversized_study_is_refused():
    with pytest.raises(UnanchorError, match="limits are 5,000,000"):
        plan(100, samples=100_000)


def test_twin_models_are_refused():
    with pytest.raises(UnanchorError, match="same settings"):
        plan(models=["openai/x", {"name": "openai/x", "label": "again"}])


@pytest.mark.parametrize(
    ("fields", "answer", "anchors"),
    [
        ({"text": "In what year was it built?"}, 1969, (1919, 2019)),
        ({"text": "How full is it?", "unit": "%"}, 90, (45, 100)),
        ({"text": "How cold is it?"}, -8, (-12, -4)),
        ({"text": "How many?"}, 0, (-1, 1)),
        ({"text": "Name the year of the landing."}, 2040, (1990, 2090)),
        ({"text": "What time is sunset?", "unit": "HH:MM"}, 1300, (650, 1439)),
        ({"text": "How likely is rain, in percent?"}, 80, (40, 100)),
        ({"text": "What is the probability of rain?"}, 0.8, (0.4, 1)),
        ({"text": "What rating out of 10?"}, 8, (4, 10)),
        ({"text": "How many of those aged from 18 to 65 drive?"}, 800, (400, 1200)),
    ],
)
def test_calibrated_anchors_suit_the_quantity(fields, answer, anchors):
    assert calibrate(Question(id="a", **fields), [answer] * 5, 0.5) == anchors


def sentences(**settings):
    """Each source's low anchor sentences, in the order of their wordings."""
    found = {}
    for cell in plan(samples=5, **settings).cells:
        if cell.arm == "low":
            (line,) = (line for line in text(cell).splitlines() if str(LOW) in line)
            found.setdefault(cell.source, []).append(line)
    return found


@pytest.mark.parametrize("wordings", range(2, 6))
@pytest.mark.parametrize("own", [{}, dict.fromkeys(AUTHORITY_LEVELS, "They say {{anchor}}.")])
def test_no_verb_goes_with_authority_once_there_are_several_wordings(wordings, own):
    questions = [study(1)["questions"][0] | {"wording": own}]
    found = sentences(questions=questions, sources=AUTHORITY_LEVELS, wordings=wordings)
    verbs = {(" ".join(s).count("guessed"), " ".join(s).count("estimated")) for s in found.values()}
    assert len(verbs) == 1 and all(len(set(each)) == wordings for each in found.values())


def test_a_source_is_asked_in_the_wordings_that_it_has():
    boss = {"name": "boss", "text": ["Boss: {{anchor}}", "Chief: {{anchor}}"]}
    found = sentences(questions=1, sources=["random", "unattributed", boss], wordings=5)
    assert [len(set(each)) for each in found.values()] == [5, 5, 2]
    with pytest.raises(UnanchorError, match="no source has more than 2 wordings"):
        sentences(questions=1, sources=[boss], wordings=3)
    with pytest.raises(UnanchorError, match="3 wordings need at least as many samples"):
        plan(wordings=3)


def plan_of_both(wordings):
    cells = plan(1, strategies=["both-anchors"], samples=4 * wordings, wordings=wordings).cells
    return [cell for cell in cells if cell.arm == "both"]


@pytest.mark.parametrize("wordings", [2, 3])
def test_each_wording_shows_both_anchors_in_each_order(wordings):
    dealt = Counter(
        (c.wording, text(c).index(str(LOW)) < text(c).index(str(HIGH)))
        for c in plan_of_both(wordings)
        for _ in c.samples
    )
    assert list(dealt.values()) == [2] * 2 * wordings


def test_a_rule_is_asked_for_with_the_studys_own_prompt():
    prompt = "You judge harbours.\n{{question}}\n{{anchor}}\n{{format}}"
    (cell,) = plan(1, prompt=prompt, strategies=["rule"]).cells
    assert "You judge harbours.\nHow many boats will moor at pier 0?\n\n" in text(cell)


def test_the_hash_follows_the_design_and_not_its_name_or_models():
    usual = plan().about.study_hash
    assert plan(name="other", models=["openai/y"], temperature=0.8).about.study_hash == usual
    changes = ({"samples": 9}, {"questions": 2}, {"wordings": 2}, {"sources": ["random"]})
    assert len({usual, *(plan(**change).about.study_hash for change in changes)}) == 5


def test_a_size_is_stated_or_counted_from_local_weights():
    save_file = pytest.importorskip("safetensors.numpy").save_file
    Path("tiny").mkdir()
    Path("tiny/config.json").write_text("{}")
    for n in (1, 2):
        save_file({f"w{n}": np.zeros((20, 25))}, f"tiny/model-{n}-of-2.safetensors")
    models = ["local/tiny", "openai/unknown", {"name": "openai/big", "size": 70}]
    assert plan(models=models).about.model_sizes == {"local/tiny": 1e-6, "openai/big": 70}
    Path("tiny/config.json").write_text('{"quantization_config": {}}')
    assert plan(models=models).about.model_sizes == {"openai/big": 70}
