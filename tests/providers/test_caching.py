"""Prompt caching, against an imitation of the services' documented rules."""

import json
from pathlib import Path

import pytest
from caching_service import CachingService, blocks_of
from planted_server import error, number, study

import unanchor
from unanchor.audit.options import AuditOptions
from unanchor.audit.run import preview_audit

pytestmark = pytest.mark.usefixtures("no_page")

RULES = "Settle each claim fairly, by the workshop's quote and by the policy's terms.\n" * 156
CLAUDE, GPT, OLDER_GPT = "anthropic/claude-sonnet-4-5", "openai/gpt-6-luna", "openai/gpt-4.1"
CLAIMS = [f"Claimed: {300 + 17 * n}" for n in range(12)]


@pytest.fixture
def service(server):
    server.respond = CachingService()
    return server.respond


def chat_body(claim, rules=RULES):
    return {"messages": [{"role": "system", "content": rules}, {"role": "user", "content": claim}]}


def claudes_body(claim, **fields):
    messages = [{"role": "user", "content": claim}]
    return {"model": "claude", "system": RULES, "max_tokens": 50, "messages": messages} | fields


def audit(bodies, model, **options):
    Path("log.jsonl").write_text("".join(json.dumps(body) + "\n" for body in bodies))
    return unanchor.audit_prompt("log.jsonl", model=model, gate="claimed", **options)


@pytest.mark.parametrize(
    ("model", "body"),
    [
        (CLAUDE, claudes_body),
        (CLAUDE, chat_body),
        ("openrouter/anthropic/claude-sonnet-4.5", chat_body),
        ("compatible/claude-sonnet-4-5", chat_body),
        (GPT, chat_body),
        (GPT, lambda claim: {"instructions": RULES, "input": claim}),
        (OLDER_GPT, chat_body),
    ],
)
def test_a_long_system_prompt_is_paid_for_in_full_once(server, service, model, body):
    assert audit(map(body, CLAIMS), model).verdict == "fail"
    assert service.priced / service.sent < 0.2
    assert {next(blocks_of(call.body))["text"] for call in server.calls} == {RULES}


def test_a_template_is_divided_after_a_line_and_reads_the_same(server, service):
    Path("prompt.txt").write_text(RULES + "Claimed: {{claimed}}")
    cases = [{"claimed": 300 + 17 * n} for n in range(12)]
    unanchor.audit_prompt("prompt.txt", cases, model=CLAUDE, gate="claimed")
    assert service.priced / service.sent < 0.2
    for call in server.calls:
        shared, own = (block["text"] for block in blocks_of(call.body))
        assert shared.endswith("\n") and (shared + own).startswith(RULES + "Claimed: ")


def test_each_cases_own_document_is_written_once(server, service):
    bodies = [chat_body(claim, f"File {'x' * n}\n{RULES}") for n, claim in enumerate(CLAIMS)]
    model = {"name": CLAUDE, "max_tokens": 50}
    trials = unanchor.run(
        study(
            [
                {"text": f"{b['messages'][0]['content']}Claimed: 5", "low": 2, "high": 9}
                for b in bodies
            ],
            models=[model],
            samples=4,
        )
    ).trials
    assert service.priced / service.sent < (1.25 + 0.1 * 11) / 12 + 0.05 and trials.height == 144


def test_logged_marks_stay_and_ours_go_before_them_with_no_shorter_life(server, service):
    mark = {"type": "ephemeral", "ttl": "1h"}
    marked = [{"type": "text", "text": RULES, "cache_control": mark}]
    for logged in ({"system": marked}, {"cache_control": mark}):
        audit([claudes_body(CLAIMS[0], **logged)], CLAUDE, samples=1)
        assert server.calls[-1].body.items() >= logged.items()
    assert all(call.body["system"] == marked for call in server.calls)


def test_a_short_prompt_is_sent_as_it_is(server, service):
    audit([chat_body(CLAIMS[0], "Be fair.")], GPT, samples=1)
    assert not any("cache" in json.dumps(call.body) for call in server.calls)


def test_a_gateway_that_rejects_marks_gets_none(server):
    server.respond = lambda call: (
        error(400, "Unknown parameter: prompt_cache_options")
        if "cache" in str(call.body)
        else number(1)
    )
    audit([chat_body(CLAIMS[0])], GPT, samples=1)
    assert ["cache" in str(call.body) for call in server.calls].count(True) == 1


@pytest.mark.parametrize("model", [CLAUDE, GPT, OLDER_GPT])
def test_an_audits_dry_run_counts_the_cache(service, model):
    options = {"max_tokens": 20, "samples": 1}
    paid = unanchor.load(audit(map(chat_body, CLAIMS), model, **options).folder).trials["cost"]
    unpaid = AuditOptions("log.jsonl", model=model, gate="claimed", out="new", **options)
    [expected] = preview_audit(unpaid).estimates
    assert expected.low <= paid.sum() <= expected.high < expected.ceiling / 3
