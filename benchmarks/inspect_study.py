"""The same prompts on Inspect AI, with its default log and no display. See hosted_speed.py."""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser

prompts, samples, concurrency = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
KINDS = {"system": ChatMessageSystem, "user": ChatMessageUser}
dataset = [
    Sample(input=[KINDS[message["role"]](content=message["content"]) for message in messages])
    for messages in json.loads(prompts.read_text())
]
(log,) = eval(
    Task(dataset=dataset, epochs=samples),
    model="openai/m",
    model_args={"responses_api": False},
    temperature=0.8,
    max_connections=concurrency,
    display="none",
)
sys.exit(log.status != "success")
