"""Finds a study, applies the caller's overrides and validates the whole."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from unanchor.errors import UnanchorError, suggest
from unanchor.inputs import open_file, read_text
from unanchor.inputs.fields import Place, validate
from unanchor.inputs.yaml_file import MAX_BYTES, Document, read_yaml
from unanchor.providers.model import ModelLike
from unanchor.study.questions import Generated, generate_questions, read_questions
from unanchor.study.schema import Study

_MAX_LIST_BYTES = 1_000_000
_ENCODING_KEY = re.compile(rb"""^encoding: +["']?([\w-]+)""", re.MULTILINE)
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
        document = read_yaml(path, encoding=_own_encoding(path, overrides.get("encoding")))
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


def _own_encoding(path: Path, stated: str | None) -> str | None:
    """A study in UTF-8 stays so, since the encoding may be stated for its question table."""
    with open_file(path, limit=MAX_BYTES) as file:
        content = file.read()
    with suppress(UnicodeDecodeError):
        content.decode()
        return None
    key = _ENCODING_KEY.search(content)
    return stated or (key[1].decode() if key else None)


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
    questions, place = data.get("questions"), None
    if isinstance(questions, str | Path):
        decimal = data.get("decimal")
        known = decimal if decimal in ("point", "comma") else None
        path = folder / Path(questions).expanduser()
        questions, place = read_questions(path, known, str(data.get("encoding") or "") or None)
    elif isinstance(questions, dict) and "from" in questions and folder == BUNDLED:
        bank = read_yaml(BUNDLED / f"{questions['from']}.yaml").data["questions"]
        questions = [question for question in bank if question["kind"] == questions["kind"]]
    elif isinstance(questions, dict):
        wanted = validate(Generated, questions, lambda at: document.place(("questions", *at)))
        seed = str(data.get("seed") or 0)
        questions = generate_questions(wanted.generate, int(seed) if seed.isdecimal() else 0)
    if isinstance(questions, list):
        questions = [{"text": q} if isinstance(q, str) else q for q in questions]
        data["questions"] = [
            {"id": f"q{n}"} | q if isinstance(q, dict) else q for n, q in enumerate(questions, 1)
        ]
        if all(isinstance(q, dict) and q.get("low_hint") for q in questions):
            data.setdefault("sources", ["hint"])
    return place
