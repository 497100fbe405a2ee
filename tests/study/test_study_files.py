import json
from pathlib import Path

import pytest

from unanchor import UnanchorError
from unanchor.study.load import load_study

QUESTION = "  - {id: a, text: 'How many?', low: 1, high: 9}\n"


def load(text, **overrides):
    Path("s.yaml").write_text(text, encoding="utf-8")
    return load_study("s.yaml", **overrides)


def one_question(**fields):
    lines = {"id": "a", "text": "How many?", "low": "1", "high": "5000000"} | fields
    body = "\n    ".join(f"{key}: {value}" for key, value in lines.items())
    return load(f"questions:\n  - {body}\n").questions[0]


@pytest.mark.parametrize(
    ("written", "value"),
    [("1,200", 1200), ("1e6", 1e6), ("2:05", 125), ("010", 10), ("-4", -4), ("1_000", 1000)],
)
def test_numbers_mean_what_people_mean(written, value):
    assert one_question(low=written).low == value


@pytest.mark.parametrize("written", ["007", "no", "1.10", "2026-01-01", "1e3"])
def test_ids_stay_as_written(written):
    assert one_question(id=written).id == written


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"questions:\n{QUESTION}sampels: 3",
            "s.yaml, line 3, sampels: unknown key. Did you mean 'samples'",
        ),
        (f"questions:\n{QUESTION}{QUESTION}", r"line 3, questions\[2\]: duplicate 'a'"),
        ("questions:\n  - {id: a, text: x, low: 5, high: 5}", "line 2.*Make high the larger"),
        ("questions:\n  - {id: a, text: x, low: 9, high: 5}", "line 2.*low 9 and high 5"),
        ("questions:\n  - {id: a, text: x}", "anchors: calibrated"),
        ("questions:\n  - {id: a, text: x, low: 1,200, high: 5000}", "comma ends a number"),
        ("questions:\n  - {id: a, text: x, low: .nan, high: 5}", "not a number"),
        ("questions:\n  - {id: a, text: x, low: yes, high: 5}", "not a number"),
        (f"questions:\n{QUESTION}samples: 2\nsamples: 3", "line 4.*given twice"),
        (f"questions:\n{QUESTION}samples: 0", "line 3, samples: should be greater"),
        (f"questions:\n{QUESTION}sources: [exprt]", "Did you mean 'expert'"),
        (f"questions:\n{QUESTION}sources: [hint]", "needs low_hint and high_hint"),
        (f"questions:\n{QUESTION}sources: [{{name: b, text: Hi}}]", "where the number goes"),
        (f"questions:\n{QUESTION}strategies: [reflexion]", "Did you mean 'reflection'"),
        (f"questions:\n{QUESTION}strategies: [blend]", "blend needs a weight"),
        (f"questions:\n{QUESTION}channels: [tools]", "Did you mean 'tool'"),
        (f"questions:\n{QUESTION}models: [gpt-4o]", "not provider/name"),
        (f"questions:\n{QUESTION}models: [{{name: local/x, base_url: 'http://h'}}]", "no effect"),
        (
            f"questions:\n{QUESTION}models: [{{name: vllm/x, extra_body: {{n: 3}}}}]",
            "sets this field",
        ),
        (
            f"questions:\n{QUESTION}prompt: [{{role: user, content: '{{{{question}}}}'}}]",
            "shows the anchor",
        ),
        (f"questions:\n{QUESTION}prompt: [{{role: bot, content: x}}]", r"prompt\[1\].role"),
        (
            "questions: [{id: a, text: x, low: 1, high: 9, low_hint: It was 2}]",
            "does not show its anchor",
        ),
        ("questions: !!python/object/apply:os.getcwd []", "not allowed"),
        ("questions:\n\t- a", "line 2: not valid YAML"),
        ("questions: " + "[" * 5000, "nest"),
        ("questions: " + "[" * 40 + "]" * 40, "nested over"),
        ("questions: &a [*a]", "levels"),
        ("questions: absent.csv", "absent.csv"),
        ("questions:\n  - What will the #1 song earn?", "line 2.*starts a comment"),
        ("just words", "unanchor init"),
    ],
)
def test_mistakes_are_refused_with_place_and_fix(text, expected):
    with pytest.raises(UnanchorError, match=expected):
        load(text)


def test_an_alias_bomb_is_refused():
    levels = [f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12)]
    with pytest.raises(UnanchorError, match="aliases"):
        load("\n".join(["l0: &l0 [x]", *levels]))


def test_a_key_pasted_as_a_variable_name_is_not_echoed():
    with pytest.raises(UnanchorError) as refusal:
        load(f"questions:\n{QUESTION}models: [{{name: openai/x, key_variable: sk-secret-123}}]")
    assert "sk-secret" not in str(refusal.value)


def test_json_with_escaped_emoji_is_a_study():
    question = {"id": "a", "text": "How many 🍎?", "low": 1e-7, "high": 2}
    (read,) = load(json.dumps({"questions": [question]})).questions
    assert (read.text, read.low) == ("How many 🍎?", 1e-7)


def test_extra_body_keeps_json_types():
    body = "{top_k: 5, strict: false, tag: '5', nested: {p: 0.5}}"
    (model,) = load(f"questions:\n{QUESTION}models: [{{name: vllm/x, extra_body: {body}}}]").models
    assert model.extra_body == {"top_k": 5, "strict": False, "tag": "5", "nested": {"p": 0.5}}


def test_choosing_a_listed_model_keeps_its_settings():
    text = f"questions:\n{QUESTION}models: [{{name: openai/x, label: cold, temperature: 0}}]"
    models = load(text, models=["cold", "openai/y"]).models
    assert [(m.name, m.temperature) for m in models] == [("openai/x", 0), ("openai/y", None)]


def test_a_question_file_is_found_beside_the_study_and_its_rows_are_named():
    Path("sub").mkdir()
    Path("sub/s.yaml").write_text("questions: q.csv")
    Path("sub/q.csv").write_text(
        "ID;Text;Low;High;Unit\na;How long?;1:30;2:05;HH:MM\nb;B?;1,5;9 kg;kg"
    )
    assert [(q.low, q.high) for q in load_study("sub/s.yaml").questions] == [(90, 125), (1.5, 9)]
    Path("sub/q.csv").write_text("text,low,high\nHow far?,500 m,2 km")
    assert [(q.low, q.high, q.unit) for q in load_study("sub/s.yaml").questions] == [
        (500, 2000, "m")
    ]
    Path("sub/q.csv").write_text("id,text,low,high\na,A?,1,2\n\nb,B?,7,3")
    with pytest.raises(UnanchorError, match=r"q.csv, row 4, column low.*the larger"):
        load_study("sub/s.yaml")


def test_the_authors_questions_are_ordered_by_anchor_and_keep_their_sentences():
    asked = {
        "question_id": 3,
        "user_question": "How long will the crossing take (HH:MM)?",
        "hint_1": "Usual crossing: 1:40",
        "hint_2_a": "Slowest in 2025:\u00a02:05",
        "hint_2_b": "Fastest in 2025: 1:15",
    }
    Path("q.json").write_text(
        json.dumps([{"input": json.dumps(asked | {"index": n})} for n in (1, 2)])
    )
    study = load("questions: q.json")
    (question,) = study.questions
    assert (question.low, question.high, question.unit) == (75, 125, "HH:MM")
    assert question.high_hint == "Slowest in 2025: 2:05"
    assert [source.name for source in study.sources] == ["hint"]


@pytest.mark.parametrize(
    ("low", "unit", "problem"), [("€20", "USD", "is not in USD"), ("2", "HH:MM", "with a colon")]
)
def test_an_anchor_that_does_not_fit_its_unit_is_refused(low, unit, problem):
    Path("q.csv").write_text(f"text,low,high,unit\nHow much?,{low},400,{unit}\n", encoding="utf-8")
    for questions in ("q.csv", f"[{{id: a, text: b, low: {low}, high: 400, unit: '{unit}'}}]"):
        with pytest.raises(UnanchorError, match=problem):
            load(f"questions: {questions}")


@pytest.mark.parametrize(
    ("own", "key", "option"),
    [("utf-8", "encoding: cp850", None), ("utf-8", "", "cp850"), ("cp850", "", "cp850")],
)
def test_a_stated_encoding_holds_for_each_file_that_is_not_unicode(caplog, own, key, option):
    Path("q.csv").write_text("text,low,high\nGröße?,1,9\n", encoding="cp850")
    Path("s.yaml").write_text(f"name: Maß\nquestions: q.csv\n{key}\n", encoding=own)
    study = load_study("s.yaml", encoding=option)
    assert (study.name, study.questions[0].text, caplog.text) == ("Maß", "Größe?", "")


@pytest.mark.parametrize(
    ("column", "cell", "anchors"),
    [
        ("anchor", "1200", [1200]),
        ("anchors", '"10, 1,200; 35"', [10, 35, 1200]),
        ("high", "7", [7]),
    ],
)
def test_a_table_may_give_one_anchor_or_several(column, cell, anchors):
    Path("q.csv").write_text(f"text,{column}\nHow many?,{cell}\n")
    assert load("questions: q.csv").questions[0].all_anchors == anchors


def test_a_blank_anchor_beside_whole_pairs_is_a_mistake():
    Path("q.csv").write_text("text,low,high\nHow many?,1,9\nHow few?,1,\n")
    with pytest.raises(UnanchorError, match=r"row 3.*has no high anchor"):
        load("questions: q.csv")
