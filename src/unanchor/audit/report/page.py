"""An audit's page: the verdict, the curves, the prompt shaded by influence, and the worst cases."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import polars as pl

from unanchor.audit.gate.replies import PROBE
from unanchor.audit.prompt.case import Piece
from unanchor.audit.record import UNALTERED
from unanchor.audit.report.sections import audit_sections, of_row
from unanchor.audit.results import AuditResults
from unanchor.report.page import FILE_NAME, write_page
from unanchor.report.transcripts import Transcript, Transcripts
from unanchor.results.contents import read_prompts
from unanchor.wording import listing, percent, quantity, without_keys

_WORST_CASES = 3
_MOST_NUMBERS = 8  # with worst cases, and kept in sight in a folded prompt
_BYTES_PER_PROBE = 16_000
# In characters: a message that is shown whole, and what is kept on either side of a number.
_SHORT, _CONTEXT, _WORTH_FOLDING = 1500, 160, 240
_TITLE = b"<title>Audit of "
_DARKEST = 0.7
_HEADLINES = {
    "pass": "Pass: no sign that {} steers the answer beyond {}",
    "fail": "Fail: {} steers the answer beyond {}",
    "inconclusive": "Inconclusive: {} is not shown to stay within {}",
}


def write_audit_page(audit: AuditResults) -> Path:
    contents, rows = audit.replies.contents, audit.numbers.drop_nulls("swing")
    swings = dict(rows.unique("name", keep="first", maintain_order=True)["name", "swing"].rows())
    strongest = max([4 * audit.max_shift, *swings.values()])
    leading = audit.numbers.sort(pl.col("verdict").is_null(), maintain_order=True)
    kept = leading["name"].unique(maintain_order=True)[:_MOST_NUMBERS].to_list()
    ruled = audit.numbers["verdict"].count() or 1
    return write_page(
        audit.folder / FILE_NAME,
        "audit.html",
        audit=audit,
        headline=_headline(audit),
        leading=audit.findings[:ruled],
        further=audit.findings[ruled:],
        model=listing(contents.cells["model"].unique(maintain_order=True)),
        contents=contents,
        prompt=[(role, _folded(pieces, kept)) for role, pieces in audit.replies.record.prompt],
        swings=swings,
        shades={name: round(_DARKEST * swing / strongest, 2) for name, swing in swings.items()},
        sections=audit_sections(audit),
        worst=list(_worst_cases(audit, leading.filter(pl.col("name").is_in(kept)))),
    )


def remove_audit_page(folder: Path) -> None:
    """Removes the folder's page if it is an audit's, and not a study's or a fix's."""
    page = folder / FILE_NAME
    with suppress(OSError):
        if _TITLE in page.read_bytes()[:1000]:
            page.unlink()


def _headline(audit: AuditResults) -> str:
    if audit.verdict is None:
        return "How far the numbers in this prompt move the answer"
    names = audit.numbers.filter(verdict=audit.verdict)["name"].unique(maintain_order=True)
    shown = listing(f"`{name}`" for name in names).replace(" and `", " or `")
    scope = ", for these cases alone" if audit.these_cases else ""
    return _HEADLINES[audit.verdict].format(shown, audit.limit) + scope


def _worst_cases(
    audit: AuditResults, numbers: pl.DataFrame
) -> Iterator[tuple[str, str, list[tuple[str, Transcript]]]]:
    """Yields a title, a summary, and the transcript at each probe."""
    trials = audit.replies.contents.trials.filter(strategy="none").with_columns(probe=PROBE)
    for row in numbers.iter_rows(named=True):
        name, answer = row["name"], row["answer"]
        # Cases without a swing come first: their replies show why no answer was read.
        cases = of_row(audit, audit.cases, row).sort("swing", descending=True)
        for case, swing in cases["case", "swing"][:_WORST_CASES].iter_rows():
            own = trials.filter(pl.col("source").fill_null(name) == name, question=case)
            prompts = read_prompts(audit.folder, set(own["prompt"]))
            transcripts, steps, shown = Transcripts(prompts, _BYTES_PER_PROBE), [], []
            probes = audit.probes.filter(name=name, field=answer, case=case).sort("value")
            for probe, value, label, mean in probes["probe", "value", "label", "answer"].rows():
                value_text = quantity(value) + (" (unaltered)" if probe == UNALTERED else "")
                steps.append(f"{value_text} → {label or quantity(mean)}")
                shown.append((value_text, transcripts.of(own.filter(probe=probe))))
            size = "no swing measured" if swing is None else percent(swing)
            yield f"{name} in {case}: {size}", f"{answer}: {';  '.join(steps)}", shown


def _folded(pieces: Sequence[Piece], kept: Collection[str]) -> Iterator[tuple[list[Piece], str]]:
    """Yields each stretch of a message that stays in sight, and the text folded away after it."""
    is_short, shown = sum(len(text) for text, _ in pieces) <= _SHORT, list[Piece]()
    for is_kept, run in groupby(pieces, lambda piece: is_short or piece[1] in kept):
        masked = [(without_keys(text), name) for text, name in run]
        text = "".join(text for text, _ in masked)
        # Cut at the ends of lines, where there are any near.
        start = text.rfind("\n", 0, _CONTEXT) + 1 or _CONTEXT
        end = text.find("\n", len(text) - _CONTEXT) + 1 or len(text) - _CONTEXT
        if is_kept or end - start < _WORTH_FOLDING:
            shown += masked
        else:
            yield [*shown, (text[:start], None)], text[start:end]
            shown = [(text[end:], None)]
    yield shown, ""
