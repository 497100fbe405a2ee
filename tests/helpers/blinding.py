"""Selects numbers and builds the `blind` fix as the commands do, but asks no model."""

import json
from pathlib import Path

from unanchor import Fix
from unanchor.audit.numbers.selection import Selection
from unanchor.audit.options import AuditOptions
from unanchor.audit.subject import load_subject
from unanchor.fix.revisions import Reviser


def selected(prompt, cases=None, **settings):
    """The subject, the selection of its numbers, and the options."""
    options = AuditOptions(prompt, cases, **{"model": "openai/m"} | settings)
    subject = load_subject(options)
    return subject, Selection(subject, options), options


def blind_fix(prompt, cases=None, **settings):
    """The fix as production gets it, by way of fix.json in the working folder."""
    Path("fix.json").write_text(Reviser(*selected(prompt, cases, **settings)).blind.fix.to_json())
    return Fix.load("fix.json")


def as_log(conversations):
    """Each conversation is a list of messages, or the text of one user message."""
    listed = ([{"role": "user", "content": c}] if isinstance(c, str) else c for c in conversations)
    Path("log.jsonl").write_text("\n".join(json.dumps({"messages": each}) for each in listed))
    return "log.jsonl"
