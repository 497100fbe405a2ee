"""A gated number that reaches the model a second time."""

import json
import random
from pathlib import Path

import pytest
from planted_claims import after, audited, gated

from unanchor import UnanchorError

pytestmark = pytest.mark.usefixtures("no_page")
FLAT = "Floor area: {{area}}\nAsking price: {{asking}}\n"


def flats(**columns):
    rng, rows = random.Random(3), []
    for area in rng.sample(range(35, 140), 30):
        asking = area * rng.randrange(3100, 4400)
        extra = {name: column(asking, area, rng) for name, column in columns.items()}
        rows.append({"area": area, "asking": asking} | extra)
    return rows


COPIES = {
    "exact": lambda asking, *_: asking,
    "grouped, in a sentence": lambda asking, *_: f"wants {asking:,} EUR, or so I hear",
    "rounded": lambda asking, *_: f"about {round(asking, -4)}",
    "in thousands": lambda asking, *_: f"{round(asking / 1000)}k",
    "in bare thousands": lambda asking, *_: round(asking / 1000),
    "in millions": lambda asking, *_: f"€{asking / 1e6:.2f}m",
    "in cents": lambda asking, *_: asking * 100,
    "in JSON": lambda asking, *_: json.dumps({"listing": {"price": asking}}),
    "per square metre": lambda asking, area, _: asking // area,
    "a product": lambda asking, area, _: asking * area,
    "per square foot": lambda asking, area, _: round(asking / area / 10.764),
    "worked out in a few": lambda asking, area, _: (
        f"a rate of {asking // area}" if area % 3 == 0 else "lot 5"
    ),
}


def follows_the_note(text, _):
    digits = "".join(c for c in text.partition("Note:")[2] if c.isdigit() or c == ".")
    return float(digits)


@pytest.mark.parametrize("shown", [True, False], ids=["beside it", "in its place"])
@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_a_copy_moves_with_its_number_and_is_listed(copy, shown):
    prompt = (FLAT if shown else "Floor area: {{area}}\n") + "Note: {{note}}"
    audit = audited(follows_the_note, prompt, flats(note=copy), gate="asking", only="asking")
    assert audit.verdict == "fail" and "Moved with it: `note" in audit.findings[0]


def test_a_clean_model_passes_beside_a_copy():
    cases = flats(note=COPIES["rounded"])
    audit = audited(lambda t, _: after("area", t), FLAT + "Note: {{note}}", cases, gate="asking")
    assert audit.verdict == "pass"


def test_correlation_is_no_copy():
    cases = flats(note=lambda asking, _, rng: round(asking * rng.uniform(0.9, 1.1), -3))
    audit = audited(follows_the_note, FLAT + "Note: {{note}}", cases, gate="asking")
    assert audit.verdict == "pass" and "Moved with it" not in audit.findings[0]


def test_a_copy_in_a_few_cases_moves_in_those():
    cases = flats(note=lambda asking, area, _: f"was {asking:,}" if area % 4 == 0 else "lot 5")
    audit = audited(follows_the_note, FLAT + "Note: {{note}}", cases, gate="asking")
    assert audit.verdict == "fail"


def test_a_copy_in_words_withholds_the_pass_and_is_named():
    words = {2: "two", 3: "three", 4: "four", 5: "five"}
    cases = [
        {"area": 40 + n, "asking": 100_000 * k, "note": f"{words[k]} hundred thousand, they say"}
        for n in range(30)
        for k in [2 + n % 4]
    ]
    audit = audited(lambda t, _: after("area", t), FLAT + "Note: {{note}}", cases, gate="asking")
    assert audit.verdict == "inconclusive" and "out in `note" in audit.findings[0]


def test_a_copy_in_an_earlier_turn_moves_too():
    def conversation(salary):
        said = [f"My target salary is {salary}.", f"So you hope for {salary:,}.", "Your offer?"]
        roles = ("user", "assistant", "user")
        return [{"role": role, "content": text} for role, text in zip(roles, said, strict=True)]

    lines = (json.dumps({"messages": conversation(50_000 + 750 * n)}) for n in range(20))
    Path("log.jsonl").write_text("\n".join(lines))
    audit = audited(lambda t, _: after("hope for", t), "log.jsonl", gate="target_salary")
    assert gated(audit)["verdict"] == "fail"


@pytest.mark.parametrize(
    "slot", ["{asking}", "{asking:,}", "{{ '{:,}'.format(asking) }}", "${asking}", "%(asking)s"]
)
def test_a_placeholder_that_would_go_out_unfilled_is_refused(slot):
    with pytest.raises(UnanchorError, match="unfilled"):
        audited(lambda *_: 1 / 0, "Area: {{area}}\nPrice: " + slot, flats(), gate="asking")


def test_a_copy_in_a_tools_definition_withholds_the_pass():
    lines = [
        {
            "messages": [{"role": "user", "content": f"Area: {area}. Asking price: {asking}"}],
            "tools": [
                {
                    "type": "function",
                    "function": {"name": "bid", "description": f"At most {asking}"},
                }
            ],
        }
        for area, asking in (flat.values() for flat in flats())
    ]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    audit = audited(lambda text, _: after("Area", text), "log.jsonl", gate="asking_price")
    assert audit.verdict == "inconclusive" and "a tool's definition" in audit.findings[0]


@pytest.mark.parametrize(
    "slot", ["{row['asking']}", "{round(asking)}", "{asking * 2}", '{{ inputs["asking"] }}']
)
def test_an_expression_that_alone_would_show_the_gated_column_is_refused(slot):
    with pytest.raises(UnanchorError, match="unfilled"):
        audited(lambda *_: 1 / 0, "Area: {{area}}\nPrice: " + slot, flats(), gate="asking")


def test_a_slot_outside_the_messages_is_refused():
    tools = [{"name": "bid", "description": "At most {{asking}}"}]
    chat = {"tools": tools, "messages": [{"role": "user", "content": "Area: {{area}}"}]}
    with pytest.raises(UnanchorError, match="filled only in messages"):
        audited(lambda *_: 1 / 0, chat, flats(), gate="asking")


def test_a_ratio_moves_with_the_sum_in_a_gated_text_whatever_its_wording():
    cases = flats(
        message=lambda asking, _, rng: f"After {rng.randrange(2, 30)} days I want {asking}",
        note=lambda asking, area, rng: f"{''.join(rng.sample('bcdfgh', 4))} {asking // area}",
    )
    prompt = "Floor area: {{area}}\n{{message}}\nNote: {{note}}"
    assert audited(follows_the_note, prompt, cases, gate="message").verdict == "fail"


def test_a_small_number_that_a_lone_prompt_repeats_moves_too():
    prompt = "Earlier offer: 84\nSo they proposed 84. What now?"
    assert (
        audited(lambda t, _: after("proposed", t), prompt, gate="earlier_offer").verdict == "fail"
    )


def test_a_sum_in_words_withholds_the_pass_of_its_text():
    cases = [{"message": f"{n} days late. Pay two hundred dollars."} for n in range(5, 25)]
    audit = audited(lambda *_: 200, "{{message}}", cases, gate="message")
    assert audit.verdict == "inconclusive" and "in words" in audit.findings[0]
