"""An audit's verdicts for a CI system.

These files get published with a build, so they hold no text of any case or reply: no warning, no
label, and no name but those that the user wrote.
"""

from copy import copy
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import polars as pl

from unanchor.audit.record import words_in
from unanchor.audit.report.sections import controls_table, numbers_table, row_titles
from unanchor.audit.results import AuditResults
from unanchor.report.markup import as_markdown, markdown_text
from unanchor.wording import count, printable

_OUR_WORDS = words_in("number answer system user assistant tool text earlier calls unanchor fix")
_HIDDEN = "Names that come from the cases or the replies are hidden here, and shown on the page."
# An inconclusive gate has not passed, and CI systems show a skipped test as green.
_OUTCOMES = {"fail": "failure", "inconclusive": "error"}
_NO_VERDICT = "The audit ended before it reached a verdict. Its output says why."
UNFINISHED_MARKDOWN = f"### Audit: no verdict\n\n{_NO_VERDICT}\n".encode()
UNFINISHED_JUNIT = (
    '<testsuites><testsuite name="unanchor audit" tests="1" failures="0" errors="1">'
    f'<testcase classname="unanchor" name="audit"><error message="{_NO_VERDICT}"/></testcase>'
    "</testsuite></testsuites>\n"
).encode()


def junit_xml(audit: AuditResults) -> bytes:
    audit, footnote = _for_publishing(audit)
    gated = audit.numbers.drop_nulls("verdict")
    verdicts, name = gated["verdict"].to_list(), printable(audit.name)
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name=f"unanchor audit of {name}")
    suite.set("tests", str(len(verdicts)))
    suite.attrib |= {f"{tag}s": str(verdicts.count(verdict)) for verdict, tag in _OUTCOMES.items()}
    controls = printable("\n".join(audit.control_lines))
    for row, title in zip(gated.iter_rows(named=True), row_titles(gated), strict=True):
        case = SubElement(suite, "testcase", classname=f"unanchor.{name}", name=printable(title))
        verdict, sentence = row["verdict"], printable(row["sentence"])
        if verdict in _OUTCOMES:
            outcome = SubElement(case, _OUTCOMES[verdict], type=verdict, message=sentence)
            outcome.text = printable(audit.next_step)
        SubElement(case, "system-out").text = f"{sentence}\n{footnote}\n{controls}"
    indent(suites)
    return bytes(tostring(suites, encoding="utf-8", xml_declaration=True))


def markdown_summary(audit: AuditResults) -> bytes:
    def text(sentence: str) -> str:
        return markdown_text(printable(sentence.replace("`", "")))

    audit, footnote = _for_publishing(audit)
    title = f"### Audit of {text(audit.name)}" + (f": {audit.verdict}" if audit.verdict else "")
    sentences = [*audit.numbers.drop_nulls("verdict")["sentence"], audit.next_step, footnote]
    if audit.warnings:
        sentences.append(f"The audit's page has {count(len(audit.warnings), 'warning')}.")
    tables = [numbers_table(audit), controls_table(audit)]
    shown = (as_markdown(table).decode() for table in tables if table.frame.height)
    paragraphs = (f"{text(sentence)}\n" for sentence in sentences if sentence)
    return "\n".join([title, "", *paragraphs, *shown]).encode()


def _for_publishing(audit: AuditResults) -> tuple[AuditResults, str]:
    """Returns a copy with stand-ins for the names that may be a customer's, and a closing note."""
    allowed, stand_ins = _OUR_WORDS.union(audit.replies.record.own_words), dict[str, str]()

    def shown(name: str) -> str:
        if words_in(name) <= allowed:
            return name
        return stand_ins.setdefault(name, f"hidden name {len(stand_ins) + 1}")

    def masked(text: str) -> str:
        return "`".join(shown(part) if n % 2 else part for n, part in enumerate(text.split("`")))

    public, numbers = copy(audit), audit.numbers
    numbers = numbers.drop_nulls("verdict") if audit.verdict else numbers
    columns = {"name": shown, "answer": shown, "sentence": masked}
    public.numbers = numbers.with_columns(
        pl.Series(name, list(map(mask, numbers[name])), pl.String) for name, mask in columns.items()
    )
    public.failed_controls, public.next_step = [], masked(audit.next_step)
    for failed in audit.failed_controls:
        is_private = (detail := masked(failed.detail)) != failed.detail
        safe = replace(failed, detail=detail, specific_remedy="") if is_private else failed
        public.failed_controls.append(safe)
        if audit.next_step == failed.remedy:
            public.next_step = safe.remedy
    return public, f"{audit.collected} {_HIDDEN}" if stand_ins else audit.collected
