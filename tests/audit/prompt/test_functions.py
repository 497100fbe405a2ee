import asyncio
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from planted_claims import PROMPT, after, claims
from planted_server import chat
from pydantic import BaseModel

import unanchor
from unanchor import UnanchorError
from unanchor.audit.prompt.functions import function_model

pytestmark = pytest.mark.usefixtures("no_page")
GATE = {"gate": "claimed", "max_shift": 0.25}  # a limit at which 12 cases can pass


@dataclass
class Claim:
    quote: int
    claimed: float


class Order(BaseModel):
    postcode: str = ""
    quote: int
    claimed: float


def verdict(function, cases=None, **options):
    return unanchor.audit_prompt(
        function, cases or claims(12), **GATE | {"only": "claimed"} | options
    ).verdict


def test_a_finished_run_is_never_answered_from_a_functions_old_results():
    def pay(quote, claimed):
        return quote + float(Path("weight").read_text()) * claimed

    verdicts = []
    for weight in ("0", "1", "0"):
        Path("weight").write_text(weight)
        verdicts.append(verdict(pay, out="out"))
    assert verdicts == ["pass", "fail", "pass"]


def test_a_functions_unfinished_run_resumes():
    calls = []

    def pay(quote, claimed):
        calls.append(quote)
        return 1 / 0 if quote == last and Path("outage").exists() else claimed

    last, options = claims(6)[-1]["quote"], {"cases": claims(6), "samples": 2, "out": "out"}
    options["max_shift"] = 0.05  # so that one case in six is more than may be lost
    Path("outage").touch()
    verdict(pay, **options)
    Path("outage").unlink()
    calls.clear()
    assert verdict(pay, **options) == "fail" and set(calls) == {last}


def test_partials_that_bind_the_same_value_to_other_names_differ():
    def pay(claimed, a=0, b=0):
        return a * claimed + b

    names = [function_model(partial(pay, **{name: 1})).name for name in "aba"]
    assert names[0] == names[2] != names[1]


def test_assert_unanchored_asks_afresh_unless_it_is_given_a_folder(server):
    def answers_with(label):
        server.respond = lambda call: chat(json.dumps({"number": after(label, call.text)}))

    gate = partial(unanchor.assert_unanchored, PROMPT, claims(12), model="openai/m", **GATE)
    answers_with("quote")
    gate(out="kept")
    gate()
    answers_with("claimed")
    gate(out="kept")
    with pytest.raises(AssertionError, match="`claimed`"):
        gate()


def test_the_warnings_of_a_pass_reach_pytest():
    with pytest.warns(UserWarning, match="repeating an earlier prompt") as seen:
        unanchor.assert_unanchored(lambda quote, claimed: quote, claims(12) * 2, **GATE)
    assert seen[0].filename == __file__


def test_a_fallback_during_an_outage_is_no_pass():
    def pay(quote, claimed):
        try:
            raise ConnectionError
        except ConnectionError:
            return 500

    with pytest.raises(AssertionError, match="answer_varies"):
        unanchor.assert_unanchored(pay, claims(12), **GATE)


def test_a_client_that_outlives_an_audit_keeps_its_event_loop():
    loops = set()

    async def pay(quote, claimed):
        loops.add(asyncio.get_running_loop())
        return claimed

    assert verdict(pay) == verdict(pay) == "fail"
    (loop,) = loops
    assert not loop.is_closed()


def test_a_function_is_named_by_its_module():
    Path("claims_app").mkdir()
    Path("claims_app/agent.py").write_text("def settle(claimed):\n    return claimed\n")
    assert verdict("claims_app.agent:settle") == "fail"
    with pytest.raises(UnanchorError, match="Did you mean 'settle'"):
        verdict("claims_app.agent:setle")
    with pytest.raises(UnanchorError, match="No module named"):
        verdict("claims_app.agnt:settle")


@pytest.mark.parametrize("kind", [Claim, Order])
def test_a_function_gets_the_dataclass_or_model_that_it_declares_or_was_given(kind):
    def whole(case: kind):
        return case.claimed

    def nested(items: list[kind] | None):
        return items[0].claimed

    Path("cases.json").write_text(json.dumps([c | {"postcode": 10115} for c in claims(12)]))
    objects, inside = [kind(**case) for case in claims(12)], {"gate": "item.claimed", "only": ()}
    assert verdict(whole, "cases.json") == "fail"
    assert verdict(lambda case: case.claimed, objects) == "fail"
    assert (
        verdict(lambda item: item.claimed, [{"item": each} for each in objects], **inside) == "fail"
    )
    assert verdict(nested, [{"items": [c]} for c in claims(12)], gate="items", only=()) == "fail"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"values": {"claimed": 5}}, "two or more"), ({"ranges": [1, 2]}, "must be a mapping")],
)
def test_an_option_of_the_wrong_shape_is_named(options, message):
    with pytest.raises(UnanchorError, match=message):
        verdict(pytest.fail, **options)
