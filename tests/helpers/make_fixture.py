"""Writes tests/fixtures/format-N for the current store format, from a planted model.

Run `python tests/helpers/make_fixture.py` until the format is released, and never after. The stored
address is OpenAI's, so that the tests can resume the folders with nothing set.
"""

import json
import os
import shutil
from pathlib import Path
from typing import get_args
from unittest.mock import patch

import polars as pl
from planted_server import KEY, Server, study
from planted_valuer import PROMPT, cases

import unanchor
from unanchor.providers.access import Access, Environment
from unanchor.store.migrations import STEPS
from unanchor.strategies import STRATEGIES
from unanchor.study.schema import SOURCES, Channel

folder = Path(__file__).parent.parent / "fixtures" / f"format-{len(STEPS)}"
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir()
os.chdir(folder)
server = Server()
with patch.object(Environment, "access", lambda *_: Access(server.url, "OPENAI_API_KEY", KEY)):
    strategies = [
        {"name": s.name, "weight": 0.2} if s.blends else s.name for s in STRATEGIES.values()
    ]
    design = study(
        1, sources=["expert"], strategies=strategies, channels=get_args(Channel), samples=1
    )
    Path("study.yaml").write_text(json.dumps(design, indent=1))
    unanchor.run("study.yaml", "run").trials.write_parquet("trials.parquet")
    unanchor.import_trials("trials.parquet", "import")
    bare = study(["How many?"], sources=SOURCES[:-1], prompt="guess", samples=5, wordings=5)
    bare |= {"anchors": "calibrated", "calibration": {"samples": 5}, "ladder": [4]}
    Path("calibrated.yaml").write_text(json.dumps(bare, indent=1))
    unanchor.run("calibrated.yaml", "calibrated")
    Path("prompt.txt").write_text(PROMPT)
    pl.DataFrame(cases(3)).write_csv("cases.csv")
    unanchor.audit_prompt("prompt.txt", "cases.csv", model="openai/m", out="audit")
for spare in [Path("trials.parquet"), *Path().glob("*/report.html"), *Path().glob("*/.*")]:
    spare.unlink()
