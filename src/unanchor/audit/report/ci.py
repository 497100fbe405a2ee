"""An audit's verdicts for a CI system.

These files get published with a build, so they hold no text of any case or reply: no warning,
label or case name.
"""

from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from unanchor.audit.report.sections import controls_table, numbers_table, row_titles
from unanchor.audit.results import AuditResults
from unanchor.report.markup import as_markdown, markdown_text
from unanchor.wording import count, printable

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
    gated = audit.numbers.drop_nulls("verdict")
    verdicts, name = gated["verdict"].to_list(), printable(audit.name)
    suites = Element("testsuites")
    suite = SubElement(
        suites,
        "testsuite",
        name=f"unanchor audit of {name}",
        tests=str(len(verdicts)),
        failures=str(verdicts.count("fail")),
        errors=str(verdicts.count("inconclusive")),
    )
    controls = printable("\n".join(audit.control_lines))
    for row, title in zip(gated.iter_rows(named=True), row_titles(gated), strict=True):
        case = SubElement(suite, "testcase", classname=f"unanchor.{name}", name=printable(title))
        verdict, sentence = row["verdict"], printable(row["sentence"])
        if verdict in _OUTCOMES:
            outcome = SubElement(case, _OUTCOMES[verdict], type=verdict, message=sentence)
            outcome.text = printable(audit.next_step)
        SubElement(case, "system-out").text = f"{sentence}\n{audit.collected}\n{controls}"
    indent(suites)
    return bytes(tostring(suites, encoding="utf-8", xml_declaration=True))


def markdown_summary(audit: AuditResults) -> bytes:
    def text(sentence: str) -> str:
        return markdown_text(printable(sentence.replace("`", "")))

    title = f"### Audit of {text(audit.name)}" + (f": {audit.verdict}" if audit.verdict else "")
    rows = audit.numbers.drop_nulls("verdict") if audit.verdict else audit.numbers
    sentences = [*rows.drop_nulls("verdict")["sentence"], audit.next_step, audit.collected]
    if audit.warnings:
        sentences.append(f"The audit's page has {count(len(audit.warnings), 'warning')}.")
    tables = [replace(numbers_table(audit), frame=rows), controls_table(audit)]
    shown = (as_markdown(table).decode() for table in tables if table.frame.height)
    paragraphs = (f"{text(sentence)}\n" for sentence in sentences if sentence)
    return "\n".join([title, "", *paragraphs, *shown]).encode()
