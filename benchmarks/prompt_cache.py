"""How far prompt caching cuts a gate's priced input, on an imitation of the services' caches.

    python benchmarks/prompt_cache.py

The planted model ignores the gated number and is noisy, so the gate takes several rounds. They
follow each other too quickly for any entry to expire.
"""

import json
import os
import random
import re
import tempfile
from pathlib import Path

import measuring  # noqa: F401 (it puts the planted servers on the path)

import unanchor

MODELS = ("anthropic/claude-sonnet-4-5", "openai/gpt-6-luna", "openai/gpt-4.1")
RULES = "Settle each claim fairly, by the workshop's quote and by the policy's terms.\n" * 156
CASES, NOISE = 60, 0.05


def log_line(number, is_shared):
    system = RULES if is_shared else f"The file of customer {'x' * number}\n{RULES}"
    claim = f"Quote: {200 + 13 * (7 * number % CASES)}\nClaimed: {300 + 17 * number}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": claim}]
    return json.dumps({"messages": messages}) + "\n"


def pays_the_quote(text):
    return round(float(re.findall(r"Quote: (\d+)", text)[-1]) * random.Random(text).gauss(1, NOISE))


def main():
    from caching_service import CachingService
    from planted_server import KEY, Server

    server = Server()
    os.environ["no_proxy"] = "127.0.0.1"
    for prefix in ("OPENAI", "ANTHROPIC"):
        os.environ |= {f"{prefix}_BASE_URL": server.url, f"{prefix}_API_KEY": KEY}
    for name, is_shared in (("one system prompt", True), ("one for each case", False)):
        for model in MODELS:
            server.respond = service = CachingService(pays_the_quote)
            server.calls.clear()
            with tempfile.TemporaryDirectory() as folder:
                log = Path(folder, "log.jsonl")
                log.write_text("".join(log_line(number, is_shared) for number in range(CASES)))
                options = {"gate": "claimed", "only": "claimed", "out": Path(folder, "out")}
                verdict = unanchor.audit_prompt(log, model=model, **options).verdict
            saved = 1 - service.priced / service.sent
            print(f"{name}, {model}: {saved:.0%} less over {len(server.calls)} calls ({verdict})")


if __name__ == "__main__":
    main()
