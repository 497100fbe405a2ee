"""Measure how far numbers in a prompt steer a language model, and stop it.

The names in `__all__` are the public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unanchor.api import compare, import_trials, load
    from unanchor.audit.results import AuditResults
    from unanchor.audit.rewrite.wrapper import Fix, FixedReply, Rewritten
    from unanchor.audit.run import assert_unanchored, audit_prompt
    from unanchor.errors import UnanchorError
    from unanchor.fix.results import FixResults
    from unanchor.fix.run import fix_prompt
    from unanchor.study.compare import Comparison
    from unanchor.study.results import Results
    from unanchor.study.run import run

__all__ = [
    "AuditResults",
    "Comparison",
    "Fix",
    "FixResults",
    "FixedReply",
    "Results",
    "Rewritten",
    "UnanchorError",
    "assert_unanchored",
    "audit_prompt",
    "compare",
    "fix_prompt",
    "import_trials",
    "load",
    "run",
]

# Loaded on first use, so that `unanchor --help` imports nothing heavy.
_HOMES = {
    "AuditResults": "audit.results",
    "Comparison": "study.compare",
    "Fix": "audit.rewrite.wrapper",
    "FixResults": "fix.results",
    "FixedReply": "audit.rewrite.wrapper",
    "Rewritten": "audit.rewrite.wrapper",
    "Results": "study.results",
    "UnanchorError": "errors",
    "assert_unanchored": "audit.run",
    "audit_prompt": "audit.run",
    "compare": "api",
    "fix_prompt": "fix.run",
    "import_trials": "api",
    "load": "api",
    "run": "study.run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
