"""The options of running a study, and of importing trials."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Literal

from unanchor.options import REQUIRED, CallOptions, Options, option

_ENCODING = "The encoding of text files that are not Unicode, such as cp1252."


@dataclass(frozen=True)
class StudyOptions(CallOptions):
    study: str | Path | Mapping[str, Any] = option(
        REQUIRED,
        "A study file, or a bundled study's name.",
        "STUDY",
        typed_as=str,
        is_argument=True,
        python_help="Or a mapping with a study file's keys.",
    )
    out: str | Path | None = option(
        None, "Where replies and the report go: runs/NAME by default.", "DIR", typed_as=Path
    )
    _: KW_ONLY
    models: str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None = option(
        None,
        "provider/name. Replaces the study's models; repeatable.",
        "M",
        flag="--model",
        typed_as=list[str],
        python_help="A model may be a mapping of its settings.",
    )
    models_file: str | Path | None = option(
        None, "More of them, with one on each line.", "FILE", typed_as=Path
    )
    samples: int | None = option(None, "Samples of each prompt, in place of the study's.", "N")
    seed: int | None = option(None, "Fixes a local model's draws, and generated questions.", "N")
    encoding: str | None = option(None, _ENCODING, "NAME")


@dataclass(frozen=True)
class ImportOptions(Options):
    files: str | Path | Sequence[str | Path] = option(
        REQUIRED,
        "Tables of trials, the paper authors' results, or the folders of runs.",
        "FILE...",
        typed_as=list[Path],
        is_argument=True,
    )
    out: str | Path = option(REQUIRED, "The folder to add them to.", "DIR", typed_as=Path)
    _: KW_ONLY
    columns: Mapping[str, str] = option(
        {}, "Map a column, as in value=estimate.", "OURS=THEIRS", flag="--column"
    )
    constants: Mapping[str, str | float] = option(
        {}, "Give a missing column one value, as in unit=EUR.", "COLUMN=VALUE", flag="--set"
    )
    arms: Mapping[str, str] = option(
        {},
        "Map an arm or output name, as in baseline=control or cot_a=low:chain-of-thought.",
        "THEIRS=ARM[:STRATEGY[:MODEL]]",
        flag="--arm",
    )
    model: str | None = option(None, "The model of rows that name none.", "NAME")
    pool: bool = option(False, "Take each file as further samples, and number them anew.")
    answer_field: str = option("", "The JSON field that holds the answer.", "NAME")
    decimal: Literal["point", "comma"] | None = option(
        None, "The table's decimal mark, where its numbers leave that open."
    )
    encoding: str | None = option(None, _ENCODING, "NAME")

    @property
    def paths(self) -> list[Path]:
        files = [self.files] if isinstance(self.files, str | Path) else self.files
        return [Path(file).expanduser() for file in files]
