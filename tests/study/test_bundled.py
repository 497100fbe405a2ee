import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean

import jsonschema
import pytest
import yaml

from unanchor import UnanchorError
from unanchor.answers import is_time_unit, read_quantity
from unanchor.study.copies import SCHEMA_NAME, write_copy
from unanchor.study.load import bundled_studies, load_study


def test_hints_has_the_papers_mix():
    questions = load_study("hints").questions
    assert Counter(q.kind for q in questions) == {"factual": 42, "expert": 12, "irrelevant": 8}
    assert [q.kind for q in questions if is_time_unit(q.unit)] == ["factual"] * 7


def test_mitigations_has_anchors_around_the_reference_and_to_one_side():
    questions = load_study("mitigations").questions
    references = [read_quantity(q.context.rpartition(": ")[2]) for q in questions]
    around = Counter(q.low < r < q.high for q, r in zip(questions, references, strict=True))
    assert around == {True: 8, False: 4}


def test_generated_questions_follow_the_seed_and_their_evidence():
    questions = load_study("channels").questions
    assert questions == load_study("channels").questions != load_study("channels", seed=1).questions
    for question in questions:
        readings = [int(each) for each in re.findall(r"\d+", question.context)]
        assert (question.truth, question.evidence) == (fmean(readings), len(readings))
        assert question.low < min(readings) <= max(readings) < question.high


@pytest.mark.parametrize("name", bundled_studies())
def test_a_copy_is_the_same_study_and_fits_its_schema(name):
    write_copy(name, None)
    assert load_study(f"{name}.yaml") == load_study(name)
    schema = json.loads(Path(SCHEMA_NAME).read_text())
    written = yaml.safe_load(Path(f"{name}.yaml").read_text(encoding="utf-8"))
    jsonschema.validate(written, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(written | {"sampels": 3}, schema)


def test_a_copy_never_overwrites():
    Path("demo.yaml").write_text("mine")
    with pytest.raises(UnanchorError, match="already exists"):
        write_copy("demo", None)
    assert Path("demo.yaml").read_text() == "mine"
