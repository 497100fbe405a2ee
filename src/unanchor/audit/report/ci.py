"""An audit's verdicts for a CI system."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from unanchor.audit.report.sections import flips_table, numbers_table
from unanchor.audit.results import AuditResults
from unanchor.report.markup import as_markdown, markdown_text
from unanchor.wording import printable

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
    if gated["answer"].n_unique() > 1:
        gated = gated.with_columns(name=gated["name"] + " on " + gated["answer"])
    for number, verdict, sentence in gated["name", "verdict", "sentence"].iter_rows():
        case = SubElement(suite, "testcase", classname=f"unanchor.{name}", name=printable(number))
        if verdict in _OUTCOMES:
            SubElement(case, _OUTCOMES[verdict], type=verdict, message=printable(sentence))
        SubElement(case, "system-out").text = printable(sentence)
    indent(suites)
    return bytes(tostring(suites, encoding="utf-8", xml_declaration=True))


def markdown_summary(audit: AuditResults) -> bytes:
    def text(sentence: str) -> str:
        return markdown_text(printable(sentence.replace("`", "")))

    title = f"### Audit of {text(audit.name)}" + (f": {audit.verdict}" if audit.verdict else "")
    tables = [numbers_table(audit), flips_table(audit)]
    shown = (as_markdown(table).decode() for table in tables if table.frame.height)
    points = (f"- {text(sentence)}" for sentence in [*audit.findings, *audit.warnings])
    return "\n".join([title, "", *shown, *points, ""]).encode()
