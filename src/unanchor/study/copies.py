"""Editable copies of the bundled studies and audit examples."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from unanchor.errors import UnanchorError, suggest
from unanchor.files import replacing
from unanchor.inputs.yaml_file import read_yaml
from unanchor.study.load import BUNDLED, bundled_studies
from unanchor.study.questions import Generated
from unanchor.study.schema import Study

SCHEMA_NAME = "unanchor.schema.json"
_EXAMPLES = BUNDLED / "examples"


def write_copy(name: str, out: Path | None) -> list[Path]:
    studies = bundled_studies()
    examples = sorted(path.name for path in _EXAMPLES.iterdir())
    if name in studies:
        target = out / f"{name}.yaml" if out and out.is_dir() else out or Path(f"{name}.yaml")
        files = {target: _commented(studies[name])}
    elif name in examples:
        sources = sorted((_EXAMPLES / name).iterdir())
        files = {(out or Path(name)) / p.name: p.read_text(encoding="utf-8") for p in sources}
    else:
        raise UnanchorError(
            f"nothing bundled is called '{name}'. {suggest(name, [*studies, *examples])}"
        )
    for path in files:
        if path.exists():
            raise UnanchorError(f"{path}: already exists. Move it, or choose another with --out.")
    if name in studies:
        files[target.with_name(SCHEMA_NAME)] = json.dumps(_study_schema(), indent=2) + "\n"
    for path, text in files.items():
        with replacing(path) as file:
            file.write(text.encode())
    return list(files)


def _study_schema() -> dict[str, Any]:
    """The schema of a study as it is written, before files are read and defaults filled in."""
    schema = Study.model_json_schema()
    schema["$defs"]["Question"]["required"].remove("id")
    schema["required"].remove("name")
    item = {"anyOf": [{"$ref": "#/$defs/Question"}, {"type": "string"}]}
    file_name = {"type": "string", "description": "A CSV, TSV, XLSX, JSON or JSONL file."}
    forms = [{"type": "array", "items": item}, file_name, Generated.model_json_schema()]
    schema["properties"]["questions"] = {"anyOf": forms}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _commented(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    questions = read_yaml(path).data["questions"]
    if isinstance(questions, dict) and "from" in questions:
        # Questions borrowed from another study are spelled out, so that they can be edited.
        bank = yaml.safe_load((BUNDLED / f"{questions['from']}.yaml").read_text(encoding="utf-8"))
        chosen = [each for each in bank["questions"] if each["kind"] == questions["kind"]]
        listed = yaml.safe_dump(
            {"questions": chosen}, sort_keys=False, allow_unicode=True, width=100
        )
        text = re.sub(r"(?m)^questions:.*\n", lambda _: listed, text)
    guide = (BUNDLED / "guide.txt").read_text(encoding="utf-8")
    return f"# yaml-language-server: $schema={SCHEMA_NAME}\n{text}\n{guide}"
