"""Turns a fix.json of an earlier release into today's format."""

import re
from dataclasses import asdict
from typing import Any

from unanchor.audit.numbers.finder import Finder, Label, Role
from unanchor.audit.numbers.sites import lead_of, literal_sites
from unanchor.audit.prompt.prompt_file import chat_template
from unanchor.inputs.yaml_file import Document
from unanchor.store.migrations import with_expected

Stored = dict[str, Any]


def upgraded(stored: Stored) -> Stored:
    """Returns the fields of format 3, given those of format 1 or 2."""
    fields = with_expected(stored)
    prompt, redactions = fields.pop("prompt"), fields.pop("redactions", [])
    fields["template" if fields.pop("is_revised", True) else "prompt"] = prompt
    fields["finders"] = [asdict(_finder(redaction, prompt)) for redaction in redactions]
    fields["drops_lines"] = any(p["holds"] == "line" for r in redactions for p in r["places"])
    if redactions and fields["decimal"] == "point":  # it was written whether or not cases showed it
        fields["decimal"] = None
    return fields


def _finder(redaction: Stored, prompt: Stored) -> Finder:
    """Format 2 knew a number's place by patterns, which were made from the template's words."""
    if redaction["finder"] not in ("", "path", "key", "words"):
        raise ValueError(f"its finder '{redaction['finder']}' is unknown")
    name, labels = redaction["name"], dict[tuple[str, tuple[str, ...]], Role]()
    patterns = [place["pattern"] for place in redaction["places"] if not place["speaker"]]
    places = [place for place in redaction["places"] if place["speaker"]]
    texts = [place for place in places if place["holds"] == "text"]
    speakers = [n.removesuffix("_text") for n in redaction["labels"] if n.endswith("_text")]
    speakers += [place["speaker"] for place in texts] or ["user"] * bool(redaction["column"])
    if prompt:
        template = chat_template(Document("fix.json", prompt))
        for site in literal_sites(template, None):
            labels[template.speakers()[int(site.holder)], site.lead[-2:]] = "other"
    named: dict[Role, list[str]] = {
        "other": redaction["kept_labels"],
        "copy": redaction["copy_labels"],
        "own": [*redaction["labels"], *[name] * bool(redaction["finder"])],
    }
    placed: dict[Role, list[Stored]] = {"copy": redaction["copy_places"], "own": places}
    for role, names in named.items():
        leads = [lead_of(label.rpartition(":")[2]) for label in names]
        leads += [lead_of(_sides(place)[0])[-2:] for place in placed.get(role, ())]
        labels = {key: was for key, was in labels.items() if key[1] not in leads}
        labels |= {("", lead): role for lead in leads}
    opening, closing = (
        (re.findall(r"\w+", side) for side in _sides(texts[0])) if texts else ([], [])
    )
    is_sum = any(sign in pattern for pattern in patterns for sign in (r"\$", "[$", "€", "£"))
    return Finder(
        name,
        tuple(speakers or {place["speaker"] for place in places}),
        units=("money",) if is_sum else (),
        least=10 * is_sum,
        rivals=None,
        labels=tuple(Label(*key, (role,)) for key, role in labels.items() if key[1]),
        pattern="".join(patterns),
        is_free=bool(speakers),
        between=(" ".join(opening[-3:]), " ".join(closing[:3])),
        has_loose_copies=redaction["has_loose_copies"],
    )


def _sides(place: Stored) -> list[str]:
    """Returns the template's text before and after a place's group."""
    pattern = re.sub(r"^\(\?\w\)(?:\^|\\A)?", "", place["pattern"])
    return [re.sub(r"(?s)\\(.)", r"\1", side) for side in re.split(r"\(\.[^)]*\)", pattern)[:2]]
