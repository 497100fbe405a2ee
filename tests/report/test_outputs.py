import csv
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from planted_server import study

import unanchor
from unanchor.api import rebuild_report
from unanchor.study import page as sections
from unanchor.study import strips, topics


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "srcset", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_self_contained_and_text_stays_text(full_run, hostile):
    page = Page("out/report.html")
    assert "script" not in page.tags and "\x1b" not in page.text
    assert all(link.startswith("data:") for link in page.links)
    assert hostile.replace("\x1b", r"\x1b") in page.text
    assert len(sections.study_sections(full_run)) == sum(len(t.SECTIONS) for t in topics.TOPICS)


def test_sections_without_data_are_left_out(imported):
    controls = imported([{"question": "a", "arm": "control", "value": 1}])
    assert [each.title for each in sections.study_sections(controls)] == [
        "How the replies were read"
    ]


def test_figures_and_tables_are_saved_with_text_kept_as_text(no_page, full_run):
    rebuild_report(Path("out"), "svg", "csv")
    drawn = [ElementTree.parse(path) for path in Path("out/figures").glob("*.svg")]
    assert len(drawn) > 10
    assert not any(node.tag.endswith("script") for image in drawn for node in image.iter())
    rows = list(
        csv.DictReader(Path("out/tables/summary.csv").read_text(encoding="utf-8-sig").splitlines())
    )
    assert rows[-1]["model"].startswith("'@")
    assert float(rows[0]["ci_low"]) == pytest.approx(full_run.summary["ci_low"][0])
    for form, path, escaped in (
        ("markdown", "summary.md", r"\<script\>"),
        ("latex", "summary.tex", r"\textbackslash{}input\_\$"),
    ):
        rebuild_report(Path("out"), None, form)
        assert escaped in Path("out/tables", path).read_text(encoding="utf-8")


@pytest.mark.parametrize(("form", "signature"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_figures_come_in_other_formats(no_page, charts, server, form, signature):
    unanchor.run(study(), "out")
    rebuild_report(Path("out"), form, None)
    assert Path(f"out/figures/indices.{form}").read_bytes().startswith(signature)


def test_piped_output_is_plain_and_fits_80_columns(no_page, full_run, cli):
    done = cli("report", "out")
    assert "\x1b" not in done.stdout + done.stderr and "─" not in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "95% interval" in done.stdout


def test_a_large_page_samples_its_replies(imported, monkeypatch):
    monkeypatch.setattr(strips, "_TRANSCRIPT_BYTES", 100_000)
    monkeypatch.setattr(strips, "MOST_ARMS", 20)
    rows = [
        {"question": f"q{n % 40}", "arm": "control", "reply": f"{'<&>' * 2000} Answer: {n}"}
        for n in range(200)
    ]
    imported(rows, "out")
    assert Path("out/report.html").stat().st_size < 600_000  # the replies alone would take 5 MB
    assert "shows 20 of 40" in Page("out/report.html").text


def test_the_largest_numbers_can_be_drawn(imported, charts):
    arms = [("low", 10, 20), ("high", 400, 1e308), ("high", 400, -1e308)]
    rows = [{"question": "q", "arm": arm, "anchor": at, "value": value} for arm, at, value in arms]
    assert "nan" not in (imported(rows).folder / "report.html").read_text().split()
