"""The share of an audit's input that is paid for, on an imitation of the services' prompt caches.

python benchmarks/prompt_cache.py
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from measuring import UNANCHOR

MODELS = ("anthropic/claude-sonnet-4-5", "openai/gpt-6-luna", "openai/gpt-4.1")
RULES = "Settle each claim fairly, by the workshop's quote and by the policy's terms.\n" * 156
CASES = 60


def log_line(number, is_shared):
    system = RULES if is_shared else f"The file of customer {'x' * number}\n{RULES}"
    claim = {"role": "user", "content": f"Claimed: {300 + 17 * number}"}
    return json.dumps({"messages": [{"role": "system", "content": system}, claim]}) + "\n"


def main():
    from caching_service import CachingService
    from planted_server import KEY, Server

    server = Server()
    variables = os.environ | {"no_proxy": "127.0.0.1"}
    for prefix in ("OPENAI", "ANTHROPIC"):
        variables |= {f"{prefix}_BASE_URL": server.url, f"{prefix}_API_KEY": KEY}
    for name, is_shared in (("one system prompt", True), ("one for each case", False)):
        for model in MODELS:
            server.respond = service = CachingService()
            server.calls.clear()
            with tempfile.TemporaryDirectory() as folder:
                lines = (log_line(number, is_shared) for number in range(CASES))
                Path(folder, "log.jsonl").write_text("".join(lines))
                command = [*UNANCHOR, "audit", "log.jsonl", "--model", model, "--gate", "claimed"]
                subprocess.run(command, cwd=folder, env=variables, capture_output=True)
            saved = 1 - service.priced / service.sent
            print(f"{name}, {model}: {saved:.0%} less over {len(server.calls)} calls")


if __name__ == "__main__":
    main()
