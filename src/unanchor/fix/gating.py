"""How the user runs the gate again, on a fix that has been written out."""

import shlex
from os import PathLike
from pathlib import Path
from typing import Any

from unanchor.audit.options import AuditOptions
from unanchor.audit.prompt.prompt_file import prompt_path, template_file
from unanchor.fix.revisions import Revision
from unanchor.options import default_of, flag_of

FIXED_PROMPT = "fixed-prompt"


def gate_command(options: AuditOptions, revision: Revision, folder: Path) -> str:
    """The audit that failed, with the fix applied."""
    changes: dict[str, Any] = {"fix": folder}
    if revision.is_gated_as_file and revision.template:
        file = folder / f"{FIXED_PROMPT}{template_file(revision.template)[0]}"
        changes = {"prompt": file}
    values = vars(options) | {"out": None, "max_cost": None} | changes
    values["begin_reply"] = "" if "prompt" in changes else values["begin_reply"]
    values["only"] = values["only"] or values["gate"]
    inputs = [values[name] for name in ("prompt", "cases", "model")]
    if not (prompt_path(inputs[0]) and all(isinstance(i, str | PathLike | None) for i in inputs)):
        ((name, path),) = changes.items()
        return f"unanchor.assert_unanchored({name}={str(path)!r}, …), with the same arguments"
    words = ["unanchor", "audit", str(values["prompt"])]
    for declared, how in AuditOptions.declarations():
        value, flag = values.get(declared.name), flag_of(declared, how)
        if how.is_argument or how.python_only or value in (None, default_of(declared)):
            continue
        for each in _written(value):
            words += [flag] if value is True else [flag, each]
    return shlex.join(words)


def _written(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}={':'.join(_written(each))}" for name, each in value.items()]
    return list(map(str, value)) if isinstance(value, tuple | list) else [str(value)]
