import asyncio
import json
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from planted_claims import PROMPT, after, paying
from planted_fixes import fixed, follows, honest
from planted_server import chat

from unanchor import Fix, UnanchorError
from unanchor.audit.numbers.finder import Finder
from unanchor.records import Expected

ASKED = [{"role": "user", "content": "I want $2,000."}]


def blending(**fields):
    finder = Finder("demand", pattern=r"\$([\d,]*\d)")
    return Fix("blend", number="demand", weight=0.5, finders=[finder], **fields)


def calling(arguments):
    call = {"id": "a", "function": {"name": "pay", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@pytest.mark.parametrize(
    ("answers", "said", "expected"),
    [
        (
            [],
            "After 1000 checks, my estimate is $1,000.",
            "After 1000 checks, my estimate is $1,500.",
        ),
        (["payout"], '{"payout": 1000, "cap": 1000}', '{"payout": 1500, "cap": 1000}'),
        (["payout"], {"payout": "1k", "refer": True}, {"payout": "1.5k", "refer": True}),
        (["tool:pay.sum"], calling('{"sum": 1000}'), calling('{"sum": 1500}')),
    ],
)
def test_the_whole_reply_comes_back_with_the_blend_in_it(answers, said, expected):
    async def later(_):
        return said

    fix = blending(expected=Expected(paths=tuple(answers)))
    for result in (fix.ask(lambda _: said, ASKED), asyncio.run(fix.ask(later, ASKED))):
        assert (result.reply, result.answer, result.missing) == (expected, 1500, [])


def test_a_number_that_is_not_found_is_named_and_not_blended():
    result = blending().ask(lambda _: "1000", [{"role": "user", "content": "I want a lot."}])
    assert (result.reply, result.answer, result.missing) == ("1000", 1000, ["demand"])


def test_a_second_turn_is_taken_for_a_case_and_for_messages(no_page):
    def reply(text, _):
        return {"payout": after("quote" if "critically" in text else "claimed", text)}

    async def call(messages):
        return json.dumps(reply("\n".join(each["content"] for each in messages), None))

    results = fixed(reply, strategies="reflection")
    assert results.outcome == "fixed" and results.gated().verdict == "pass"
    fix = Fix.load(results.files[1])
    assert asyncio.run(fix.wrap(call)(quote=5, claimed=9)) == 5
    messages = [{"role": "user", "content": "quote: 5, claimed: 9"}]
    assert asyncio.run(fix.ask(call, messages)).reply == '{"payout": 5.0}'


def test_the_wrapper_raises_rather_than_guess():
    fix = Fix.load(Path(__file__).parent / "released")
    with pytest.raises(UnanchorError, match="no answer"):
        fix.wrap(lambda messages: "Hard to say.")(listing=1, area=2, asking=3)
    with pytest.raises(UnanchorError, match="no 'area'"):
        fix.wrap(pytest.fail)(listing=1, asking=3)
    with pytest.raises(UnanchorError, match="needs it as a number"):
        fix.wrap(pytest.fail)(listing=1, area=2, asking="a lot")
    with pytest.raises(UnanchorError, match="rewrites no messages"):
        fix.rewrite(ASKED)


def test_production_imports_nothing_heavy():
    Path("fix.json").write_text(blending().to_json())
    program = (
        f"import sys, unanchor; print(unanchor.Fix.load('.').ask(lambda _: '1000', {ASKED}).answer,"
        "{'polars', 'torch', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1500.0 set()\n"


def test_the_command_previews_fixes_and_names_a_gate_that_passes(server, cli):
    server.respond = lambda call: chat(json.dumps(paying(follows)(call.text, None)))
    Path("p.txt").write_text(
        PROMPT.replace("claimed: ", "claimed <b>: $").replace("<b>:", "") + " <b>"
    )
    pl.DataFrame(honest(12)).write_csv("c.csv")
    given = ["fix", "p.txt", "--cases", "c.csv", "--model", "openai/m", "--strategy", "blind"]
    given += ["--find", r"sum=\$(\d+)", "--gate", "sum"]
    (planned,) = json.loads(cli(*given, "--dry-run", "--json").stdout)["models"]
    assert not server.calls and not Path("runs").exists()
    said = json.loads(cli(*given, "--json").stdout)
    assert planned["fewest_calls"] <= len(server.calls) <= planned["most_calls"]
    cli(*shlex.split(said["gate"])[1:])
    assert json.loads(cli("report", "runs/p", "--json").stdout) == said
    page = Path("runs/p/report.html").read_text()
    assert (
        "Deploy <code>blind</code>" in page and "<del>-Amount claimed" in page and "<b>" not in page
    )


def test_an_unconfirmed_fix_does_not_read_as_a_success():
    def reply(text, _):
        return {"payout": after("quote" if "influence" in text else "claimed", text)}

    fixed(reply, cases=honest(8), strategies="ignore")
    page = Path("out/report.html").read_text()
    assert "Do not deploy yet" in page and "Deploy" not in page and "works" not in page
