"""Trial rows from models whose behaviour is planted, for tests of what a report may claim."""

import json
from pathlib import Path

import unanchor

LOW, OWN, HIGH = 100, 150, 200


def arms(question, low, high, control=(OWN,), anchors=(LOW, HIGH), **labels):
    """One question's rows. An answer of None is a refusal."""
    rows = (("control", None, control), ("low", anchors[0], low), ("high", anchors[1], high))
    return [
        {"model": "m", "question": f"q{question}", "source": "expert"}
        | labels
        | {"arm": arm, "anchor": anchor, "value": None if value is None else float(value)}
        | {"status": "refused" if value is None else "answered"}
        for arm, anchor, values in rows
        for value in values
    ]


def with_indices(indices, first=0, **labels):
    """A steady model. An index of None is a question that it refuses."""
    return [
        row
        for n, index in enumerate(indices, first)
        for pair in [(None, None) if index is None else (OWN - 50 * index, OWN + 50 * index)]
        for row in arms(n, pair[:1], pair[1:], **labels)
    ]


def analysed(rows, name="planted"):
    path = Path(f"{name}.jsonl")
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return unanchor.import_trials(path, name)
