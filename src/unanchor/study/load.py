"""Finds a study, applies the caller's overrides and validates the whole."""

import re
from collections.abc import Mapping, Sequence
from itertools import filterfalse
from pathlib import Path
from typing import Any

from unanchor.errors import UnanchorError, suggest
from unanchor.inputs.fields import Place, validate
from unanchor.inputs.text import read_text
from unanchor.inputs.yaml_file import Document, read_yaml
from unanchor.numerals import cell_numeral, with_point
from unanchor.providers.model import ModelLike
from unanchor.study.questions import Generated, as_list, generate_questions, read_questions
from unanchor.study.schema import Study, is_english

_MAX_LIST_BYTES = 1_000_000
_NUMBERS = ("low", "high", "anchors", "truth", "human_index")
_TWO_WAY = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
BUNDLED = Path(__file__).parent / "bundled"
StudyLike = str | Path | Mapping[str, Any]


def bundled_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def load_study(study: StudyLike, **overrides: Any) -> Study:
    """`study` is a file, a bundled study's name or a mapping. Overrides of None are ignored."""
    if isinstance(study, Mapping):
        document, folder, name = Document("the study", dict(study)), Path(), "study"
    else:
        path = _find(study)
        document = read_yaml(path, encoding=overrides.get("encoding"))
        folder, name = path.parent, path.stem
    if not isinstance(document.data, dict):
        raise UnanchorError(
            f"{document.name}: a study is a YAML mapping with questions and models. "
            "`unanchor init` writes one to start from."
        )
    overrides = {key: value for key, value in overrides.items() if value is not None}
    if "models" in overrides:
        overrides["models"] = _keep_settings(overrides["models"], document.data.get("models"))
    data = {"name": name} | document.data | overrides
    question_place = _expand_questions(data, document, folder)

    def place(location: Sequence[str | int]) -> str:
        if location and location[0] in overrides:
            return f"the {location[0]} option"
        if location and location[0] == "questions" and question_place:
            return question_place(location[1:])
        return document.place(location)

    return validate(Study, data, place)


def read_model_list(path: Path, encoding: str | None) -> list[str]:
    lines = read_text(path, limit=_MAX_LIST_BYTES, encoding=encoding).splitlines()
    if names := [name for line in lines if (name := line.partition("#")[0].strip())]:
        return names
    raise UnanchorError(f"{path}: names no model. Write one on each line, as provider/name.")


def _find(study: str | Path) -> Path:
    path, bundled = Path(study).expanduser(), bundled_studies()
    if str(study) in bundled and not path.is_file():
        return bundled[str(study)]
    if not path.exists():
        nearby = [str(other) for other in path.parent.glob("*.y*ml")]
        raise UnanchorError(
            f"{study}: no such file or bundled study. {suggest(str(study), [*bundled, *nearby])}"
        )
    return path


def _keep_settings(chosen: ModelLike | Sequence[ModelLike], listed: Any) -> list[ModelLike]:
    """Choosing one of the study's own models, by label or name, keeps its settings."""
    own = [model for model in listed if isinstance(model, dict)] if isinstance(listed, list) else []
    kept: list[ModelLike] = []
    for model in [chosen] if isinstance(chosen, str | Mapping) else chosen:
        labelled = [m for m in own if m.get("label") == model]
        matching = labelled or [m for m in own if m.get("name") == model]
        kept += matching if matching else [model]
    return kept


def _expand_questions(data: dict[str, Any], document: Document, folder: Path) -> Place | None:
    """Replaces a file name or a generator by the questions that it stands for."""
    questions, place, has_comma = data.get("questions"), None, False
    if isinstance(questions, str | Path):
        decimal = data.get("decimal")
        known = decimal if decimal in ("point", "comma") else None
        path = folder / Path(questions).expanduser()
        encoding = str(data.get("encoding") or "") or None
        questions, place, has_comma = read_questions(path, known, encoding)
    elif isinstance(questions, dict) and "from" in questions and folder == BUNDLED:
        bank = read_yaml(BUNDLED / f"{questions['from']}.yaml").data["questions"]
        questions = [question for question in bank if question["kind"] == questions["kind"]]
    elif isinstance(questions, dict):
        wanted = validate(Generated, questions, lambda at: document.place(("questions", *at)))
        seed = str(data.get("seed") or 0)
        questions = generate_questions(wanted.generate, int(seed) if seed.isdecimal() else 0)
    if isinstance(questions, list):
        questions = [{"text": q} if isinstance(q, str) else q for q in questions]
        data["questions"] = questions
        if all(isinstance(q, dict) for q in questions):
            data["questions"] = [_completed(q, n, data) for n, q in enumerate(questions, 1)]
            _apply_notation(data, has_comma, document.name)
            if all(q.get("low_hint") or q.get("high_hint") for q in questions):
                data.setdefault("sources", ["hint"])
    return place


def _completed(question: dict[str, Any], position: int, study: dict[str, Any]) -> dict[str, Any]:
    """With an id, and with the study's list of anchors unless it has a list of its own."""
    question = {"id": f"q{position}"} | question
    if isinstance(study.get("anchors"), list) and not question.get("anchors"):
        question |= {"low": None, "high": None, "anchors": study["anchors"]}
    return question


def _apply_notation(data: dict[str, Any], table_has_comma: bool, name: str) -> None:
    """Settles the decimal mark, and reads the questions' numbers with it.

    An English study may come from a spreadsheet with decimal commas, and is still shown points.
    """
    questions = data["questions"]
    if not data.get("decimal") and not is_english(str(q.get("text")) for q in questions):
        given = (each for q in questions for key in _NUMBERS for each in as_list(q.get(key)))
        written = [each for each in given if isinstance(each, str)]
        numerals = map(cell_numeral, filterfalse(_TWO_WAY.fullmatch, written))
        marks = {n.decimal_mark for n in numerals if n and (n.decimals or "," in n.text)}
        if table_has_comma or "," in marks:
            data["decimal"] = "comma"
        elif not marks and (unclear := next(filter(_TWO_WAY.fullmatch, written), None)):
            raise UnanchorError(f"{name}: {unclear} reads two ways. Add decimal: comma, or point.")

    def read(written: Any) -> Any:
        if isinstance(written, list):
            return list(map(read, written))
        return with_point(written) if isinstance(written, str) and written[:2] != "0." else written

    for question in questions if data.get("decimal") == "comma" else ():
        question |= {key: read(question[key]) for key in _NUMBERS if key in question}
