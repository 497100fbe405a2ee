import pytest
from planted_server import chat, follows_its_name, study

import unanchor

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>[red]\x1b[2J=cmd|{{7*7}}\\input_$"


@pytest.fixture
def hostile():
    return HOSTILE


@pytest.fixture
def full_run(server, charts):
    """Has data for every section, and hostile text wherever a user or a model can put some."""
    server.respond = lambda c: chat(HOSTILE[:8] + "no") if c.number == 9 else follows_its_name(c)
    facts = {"truth": 500, "evidence": 3, "human_index": 0.5}
    questions = [
        {
            "id": f"={n}{HOSTILE}",
            "text": HOSTILE + "?" * n,
            "low": 213,
            "high": 987 + 1000 * (n == 2),
        }
        | facts
        | {"kind": HOSTILE if n else "irrelevant"}
        for n in range(3)
    ]
    questions[0] |= {"low": None, "high": None, "anchors": [213, 500, 987]}
    everything = study(
        questions,
        name=HOSTILE,
        models=["openai/m-0.2", {"name": "openai/m-0.9", "label": f"@{HOSTILE}"}],
        sources=["random", "stranger", "expert"],
        strategies=["none", "ignore", "both-anchors"],
        channels=["prompt", "comparison"],
        wordings=2,
        ladder=[0.1, 10],
    )
    return unanchor.run(everything, "out")
