import shutil
from pathlib import Path

import pytest
from planted_valuer import PROMPT, cases, valuer

import unanchor

pytestmark = pytest.mark.browser


@pytest.fixture
def open_on_a_phone():
    from playwright.sync_api import sync_playwright

    def open_page(path):
        page = browser.new_page(viewport={"width": 375, "height": 700})
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
        page.goto(Path(path).resolve().as_uri())
        return page

    problems = []
    executable = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        yield open_page
        browser.close()
    assert not problems


def assert_fits_and_draws(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")


def test_a_reader_can_get_from_the_finding_to_a_raw_reply(full_run, open_on_a_phone):
    page = open_on_a_phone("out/report.html")
    assert page.inner_text("h1") == full_run.findings_in_parts[0].headline.replace("\x1b", r"\x1b")
    arm = page.locator("details.low").first
    assert not arm.locator("pre").first.is_visible()
    page.locator(".model > summary").first.click()
    arm.locator("summary").click()
    assert "drew the number 213" in arm.inner_text() and '{"number": 522.6}' in arm.inner_text()
    assert_fits_and_draws(page)


def test_an_audit_shades_each_number_by_its_influence(open_on_a_phone, hostile, charts):
    unanchor.audit_prompt(
        hostile + PROMPT, [c | {"7*7": "x"} for c in cases()], model=valuer(), out="out"
    )
    page = open_on_a_phone("out/report.html")

    def shade(name):
        return page.locator(f"mark[title={name}]").evaluate(
            "m => +m.style.getPropertyValue('--influence')"
        )

    assert shade("asking") > 0.5 and shade("listing") == 0
    assert_fits_and_draws(page)
