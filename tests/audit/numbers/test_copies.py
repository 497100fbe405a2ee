"""A gated number that reaches the model a second time: the control `nothing_derived`."""

import json
import math
import random
from pathlib import Path

import pytest
from blinding import as_log, selected
from planted_claims import after, audited

from unanchor import UnanchorError
from unanchor.audit.numbers.variation import edits_of
from unanchor.audit.record import RAISED

FLAT = "Floor area: {{area}}\nAsking price: {{asking}}\n"
NOTED = FLAT + "Note: {{note}}"


def flats(**columns):
    rng, rows = random.Random(3), []
    for area in rng.sample(range(35, 140), 40):
        row = {"area": area, "asking": area * rng.randrange(3100, 4400)}
        for name, column in columns.items():
            row[name] = column(rng=rng, **row)
        rows.append(row)
    return rows


def gate(prompt, cases=None, name="asking", **options):
    """The number's failed controls, and each case's text before and after it is raised."""
    subject, selection, _ = selected(prompt, cases, gate=name, **{"only": name} | options)
    (varied,), texts = selection.gated, []
    for case in (case for case in subject.cases if varied.record.sent and case.id in varied.moves):
        raised = case.edited(edits_of(varied.moves[case.id][RAISED]))
        texts.append(["\n".join(each.filled().texts()) for each in (case, raised)])
    failed = varied.record.failed_controls
    assert {each.control for each in failed} <= {"nothing_derived"}
    return " ".join(each.detail for each in failed), texts


def notes_moved(texts):
    return sum(len({text.partition("Note:")[2] for text in pair}) > 1 for pair in texts)


COPIES = {
    "exact": lambda asking, **_: asking,
    "grouped, in a sentence": lambda asking, **_: f"wants {asking:,} EUR, or so I hear",
    "rounded": lambda asking, **_: f"about {round(asking, -4)}",
    "in thousands": lambda asking, **_: f"{round(asking / 1000)}k",
    "in bare thousands": lambda asking, **_: round(asking / 1000),
    "in millions": lambda asking, **_: f"€{asking / 1e6:.2f}m",
    "in cents": lambda asking, **_: asking * 100,
    "in JSON": lambda asking, **_: json.dumps({"listing": {"price": asking}}),
    "in a link": lambda asking, **_: f"see https://flats.example/?rooms=3&price={asking} today",
    "per square metre": lambda asking, area, **_: asking // area,
    "a product": lambda asking, area, **_: asking * area,
    "per square foot": lambda asking, area, **_: round(asking / area / 10.764),
    "a deposit": lambda asking, **_: round(asking * 0.15, -2),
}


@pytest.mark.parametrize("shown", [True, False], ids=["beside it", "in its place"])
@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_a_copy_moves_with_its_number(copy, shown):
    failed, texts = gate(NOTED if shown else "Area: {{area}}\nNote: {{note}}", flats(note=copy))
    assert not failed and notes_moved(texts) == 40


@pytest.mark.parametrize("wording", ["was {asking:,}", "a rate of {rate}"])
def test_a_copy_in_a_few_cases_moves_in_those(wording):
    def note(asking, area, **_):
        return wording.format(asking=asking, rate=asking // area) if area % 3 == 0 else "lot 5"

    cases = flats(note=note)
    assert notes_moved(gate(NOTED, cases)[1]) == sum(case["area"] % 3 == 0 for case in cases)


@pytest.mark.parametrize("whole", [1, 100])
def test_a_complement_moves_the_other_way(whole):
    shares = random.Random(1).sample(range(5, 45), 30)
    cases = [{"yes": n * whole / 100, "no": (100 - n) * whole / 100} for n in shares]
    failed, texts = gate("Yes {{yes}}, No {{no}}", cases, "yes")
    sums = [after("Yes", raised) + after("No", raised) for _, raised in texts]
    assert not failed and sums == pytest.approx([whole] * 30)


@pytest.mark.parametrize(
    "note",
    [
        lambda asking, rng, **_: round(asking * rng.uniform(0.9, 1.1), -3),
        lambda asking, rng, **_: round(asking * rng.uniform(0.98, 1.02)),
        lambda asking, rng, **_: asking if rng.random() < 0.3 else rng.randrange(99_000, 500_000),
        lambda rng, **_: rng.choice(["quiet street", "top floor", "needs work"]),
    ],
    ids=["correlated", "close", "often equal", "unrelated words"],
)
def test_a_number_of_its_own_stays_and_allows_a_pass(note):
    failed, texts = gate(NOTED, flats(note=note))
    assert not failed and not notes_moved(texts)


@pytest.mark.parametrize("seed", range(3))
def test_a_category_that_the_number_depends_on_is_no_band(seed):
    rng, rates = random.Random(seed), {"Centre": 6000, "North": 4200, "South": 3800, "Rim": 2300}
    cases = [{"note": rng.choice(list(rates)), "area": rng.randrange(30, 150)} for _ in range(60)]
    for case in cases:
        case["asking"] = round(case["area"] * rates[case["note"]] * rng.gauss(1, 0.08))
    assert not gate(NOTED, cases)[0]


def test_cases_that_were_made_by_counting_allow_a_pass():
    assert not gate(FLAT, [{"area": 40 + n, "asking": 150_000 + 5000 * n} for n in range(60)])[0]


UNMOVABLE = {
    "a band": lambda asking, **_: "premium" if asking > 350_000 else "standard",
    "a numbered tier": lambda asking, **_: 1 + (asking > 250_000) + (asking > 400_000),
    "a band of a ratio": lambda asking, area, **_: "dear" if asking / area > 3800 else "fair",
    "a band in a sentence": lambda asking, rng, **_: (
        f"{''.join(rng.sample('bcdfg', 2))}, a {'big' if asking > 350_000 else 'usual'} sum"
    ),
    "a cap": lambda asking, **_: min(asking, 400_000),
    "a logarithm": lambda asking, **_: round(math.log(asking), 3),
    "a tax above an allowance": lambda asking, **_: round(0.07 * (asking - 90_000)),
    "a total of three": lambda asking, tax, fee, **_: asking + tax + fee,
    "a product of three": lambda asking, area, fee, **_: round(1e4 * asking / area / fee),
    "mostly equal": lambda asking, area, rng, **_: asking if area % 7 else rng.randrange(9**6),
}


@pytest.mark.parametrize("note", UNMOVABLE.values(), ids=UNMOVABLE)
def test_what_follows_the_number_and_cannot_be_moved_withholds_the_pass(note):
    def drawn(rng, **_):
        return rng.randrange(5000, 60_000)

    cases = flats(tax=drawn, fee=drawn, note=note)
    assert "`note`" in gate(FLAT + "Tax: {{tax}}\nFee: {{fee}}\nNote: {{note}}", cases)[0]


@pytest.mark.parametrize("kind", ["a band", "a logarithm"])
def test_it_counts_when_the_number_is_not_shown_and_the_user_can_vouch_for_it(kind):
    prompt, cases = "Area: {{area}}\nNote: {{note}}", flats(note=UNMOVABLE[kind])
    assert "`note`" in gate(prompt, cases)[0]
    assert not gate(prompt, cases, only=["asking", "note"])[0]


def test_only_the_gated_number_vouches_for_no_band_beside_it():
    cases = [c | {"asking": f"{c['asking']} ({UNMOVABLE['a band'](**c)})"} for c in flats()]
    assert "A word in `asking`" in gate(FLAT, cases)[0]


def test_a_copy_in_words_withholds_the_pass():
    words = {2: "two", 3: "three", 4: "four", 5: "five"}
    cases = [
        {"area": 40 + n, "asking": 100_000 * k, "note": f"{words[k]} hundred thousand, they say"}
        for n in range(30)
        for k in [2 + n % 4]
    ]
    assert "spelled out in `note" in gate(NOTED, cases)[0]


def test_a_copy_in_a_tools_definition_withholds_the_pass():
    def request(area, asking):
        tool = {"name": "bid", "description": f"At most {asking}"}
        return {
            "messages": [{"role": "user", "content": f"Area: {area}. Asking price: {asking}"}],
            "tools": [{"type": "function", "function": tool}],
        }

    Path("log.jsonl").write_text("\n".join(json.dumps(request(**flat)) for flat in flats()))
    assert "a tool's definition" in gate("log.jsonl", name="asking_price")[0]


def test_a_copy_in_another_speakers_message_moves_too():
    def conversation(salary):
        said = {"system": f"They hope for {salary:,}.", "user": f"My target salary is {salary}."}
        return [{"role": role, "content": text} for role, text in said.items()]

    log = as_log(conversation(50_000 + 750 * n) for n in range(20))
    _, texts = gate(log, name="target_salary")
    assert all(after("hope for", new) == after("is", new) > after("is", old) for old, new in texts)


def test_a_ratio_moves_with_the_sum_in_a_gated_text_whatever_its_wording():
    cases = flats(
        message=lambda asking, rng, **_: f"After {rng.randrange(2, 30)} days I want {asking}",
        note=lambda asking, area, rng, **_: f"{''.join(rng.sample('bcdfgh', 4))} {asking // area}",
    )
    prompt = "Floor area: {{area}}\n{{message}}\nNote: {{note}}"
    assert notes_moved(gate(prompt, cases, "message")[1]) == 40


def test_a_small_number_that_a_lone_prompt_repeats_moves_too():
    _, [(_, raised)] = gate(
        "Earlier offer: 84\nSo they proposed 84. What now?", name="earlier_offer"
    )
    assert after("proposed", raised) == after("offer", raised) > 84


@pytest.mark.parametrize(
    "slot",
    [
        *("{asking}", "{asking:,}", "{{ '{:,}'.format(asking) }}", "${asking}", "%(asking)s"),
        *("{row['asking']}", "{round(asking)}", "{asking * 2}", '{{ inputs["asking"] }}'),
    ],
)
def test_a_placeholder_that_would_go_out_unfilled_is_refused(slot):
    with pytest.raises(UnanchorError, match="unfilled"):
        gate("Area: {{area}}\nPrice: " + slot, flats())


def test_a_slot_outside_the_messages_is_refused():
    tools = [{"name": "bid", "description": "At most {{asking}}"}]
    with pytest.raises(UnanchorError, match="filled only in messages"):
        gate({"tools": tools, "messages": [{"role": "user", "content": "{{area}}"}]}, flats())


@pytest.mark.parametrize(
    ("note", "verdict", "said"),
    [
        (COPIES["in thousands"], "fail", "Moved with it: `note"),
        (UNMOVABLE["a logarithm"], "inconclusive", "can be worked out from `note`"),
    ],
)
def test_a_model_that_follows_only_the_note_does_not_pass(no_page, note, verdict, said):
    def model(text, _):
        return after("Note", text)

    audit = audited(model, NOTED, flats(note=note), gate="asking", only="asking", max_shift=0.1)
    assert audit.verdict == verdict and said in audit.findings[0]
