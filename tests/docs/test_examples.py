"""Follows each page from top to bottom, with a planted model in place of any real one.

A block that opens with `# name.suffix` is saved under that name. In `sh` blocks,
`unanchor` commands are run, and must exit 0 unless a comment says `exit N`.
"""

import re
import shlex
import sys
from pathlib import Path

import pytest
import yaml
from planted_server import chat

from unanchor.study.load import load_study

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def copies_the_last_number(call):
    asked = " ".join(str(m["content"]) for m in call.body["messages"] if m["role"] != "assistant")
    last = ["7", *re.findall(r"(?<![/\w])\d[\d,]*", asked)][-1].replace(",", "")
    field = ["number", *re.findall(r'\{"(\w+)":', asked)][-1]
    return chat(f'{{"{field}": {last}}}')


def follow(page, cli):
    names = {}
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if saved := re.match(r"# (\S+\.\w+)\n", text):
            Path(saved[1]).write_text(text, encoding="utf-8")
        elif language == "yaml":
            load_study({"questions": {"generate": 1}} | yaml.safe_load(text))
        elif language == "python":
            exec(text, names)
        for line in text.replace("\\\n", "").splitlines() if language == "sh" else ():
            if line.startswith("unanchor "):
                line = re.sub(r"local/\S+/", "llamacpp/", line)
                line = re.sub("run demo(?!.*--model)", "run demo --model openai/small", line)
                line = line.replace("-- python", f"-- {shlex.quote(sys.executable)}")
                code = re.search(r"# .*exit (\d)", line)
                arguments = shlex.split(line, comments=True)[1:]
                cli(*arguments, code=int(code[1]) if code else 0)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, server, cli):
    server.respond = copies_the_last_number
    follow(page, cli)
    for target, heading in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


@pytest.mark.model
def test_the_valuation_example_fails_its_gate_on_a_real_model(cli):
    cli("init", "valuation")
    example = ("valuation/valuation.yaml", "--cases", "valuation/cases.csv")
    model = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
    done = cli("audit", *example, "--gate", "asking", "--only", "asking", "--model", model, code=1)
    assert "beyond the limit" in " ".join(done.stdout.split())
