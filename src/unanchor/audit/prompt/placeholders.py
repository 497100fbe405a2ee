"""Refuses a prompt in which a column's placeholder would go out unfilled."""

import re
from collections.abc import Collection, Iterator

from unanchor.audit.prompt.syntaxes import PLAIN
from unanchor.audit.prompt.template import Template
from unanchor.errors import UnanchorError
from unanchor.inputs import column_key
from unanchor.wording import shortened

_NAME = r"[^\W\d][\w -]{0,60}?"
_FORMAT_FIELD = re.compile(
    rf"\{{\s*({_NAME})(?:[.\[][\w.\[\]]{{1,60}})?(?:![rsa])?(?::\S{{0,12}})?\s*\}}"
)
_OTHER_STYLES = re.compile(r"%\((\w+)\)|\[\[\s*(\w+)\s*\]\]|<%=?\s*(\w+)\s*%>")
# These are also money, XML and prose, so they count only if the column is shown in no other way.
_DOUBTFUL_STYLES = re.compile(r"\$([^\W\d]\w*)|<(\w+)>(?!.*</\2>)|\[([A-Z_]{3,})\]", re.DOTALL)
_IN_BRACES = re.compile(r"\{[^{}\n]{0,60}[^\w\s{}:,][^{}\n]{0,60}\}")  # as in an f-string
_EXPRESSION = re.compile(r"\{\{.{1,300}?\}\}|\{%.{1,300}?%\}", re.DOTALL)
_QUOTED_OR_NAME = re.compile(r"'[^']*'|\"[^\"]*\"|(\w+)")


def refuse_unfilled(
    template: Template, columns: Collection[str], gate: Collection[str], place: object
) -> None:
    unshown = {*map(column_key, gate)} - {*map(column_key, template.slots())}
    suspects = [each for text in template.texts() for each in _suspects(template, text, columns)]
    tools = (f"{tool.description} {tool.parameters}" for tool in template.tools)
    for found in _FORMAT_FIELD.finditer(
        " ".join([template.begun_reply, template.follow_up, *tools])
    ):
        suspects.append((found[0], found[1], False, "Slots are filled only in messages."))
    for placeholder, name, is_doubtful, advice in suspects:
        if column_key(name) in columns and (not is_doubtful or column_key(name) in unshown):
            raise UnanchorError(
                f"{place}: {shortened(placeholder, 60)} is not a slot, so it would be sent "
                f"unfilled, though {name} is a column. {advice}"
            )


def _suspects(
    template: Template, text: str, columns: Collection[str]
) -> Iterator[tuple[str, str, bool, str]]:
    """Each thing that looks like a placeholder, with the name in it, any doubt, and the fix."""
    syntax, parts = template.syntax, template.syntax.split(text)
    if syntax.name == "format":
        for found in re.finditer(rf"\{{\{{\s*({_NAME})\s*\}}\}}", text):
            yield found[0], found[1], False, f"With --template format, write {{{found[1]}}}."
    if syntax is PLAIN:
        # A slot that is a column or a path is filled. Any other stays in the text to search.
        rest = (p if n % 2 == 0 or not _is_filled(p, columns) else "" for n, p in enumerate(parts))
        for expression in _EXPRESSION.findall("".join(rest)):
            for name in filter(None, _QUOTED_OR_NAME.findall(expression)):
                yield expression, name, False, "If it is Jinja, add --template jinja."
    for literal in parts[::2]:
        for expression in (each for each in _IN_BRACES.findall(literal) if ": " not in each):
            for name in re.findall(r"\w+\b(?![\"']:)", expression):
                yield expression, name, True, "Write it as a slot, or use --template jinja."
        for style in (_FORMAT_FIELD, _OTHER_STYLES, _DOUBTFUL_STYLES):
            for found in style.finditer(literal):
                name = "".join(found.groups(""))
                advice = f"Write {{{{{name}}}}}" if syntax.name != "format" else f"Write {{{name}}}"
                if style is _FORMAT_FIELD and syntax is PLAIN:
                    advice += ', or add --template format. For a literal brace, write {{"{"}}'
                yield found[0], name, style is _DOUBTFUL_STYLES, f"{advice}."


def _is_filled(slot: str, columns: Collection[str]) -> bool:
    name = slot[2:-2].strip()
    return column_key(name) in columns or bool(re.fullmatch(r'[\w.\[\] -]+|"[{}]+"', name))
