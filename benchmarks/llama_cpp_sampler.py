"""llama.cpp's side of local_speed.py. It runs in a Python that has llama-cpp-python.

It uses llama.cpp at its best: a prompt keeps what it shares with the one before, and is read once
for all its samples. These, or the probes of one case, are decoded as parallel sequences.

It reads its job from one line. Before each pass it prints its figures so far and waits for another
line, so that local_speed.py can give it turns.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

import llama_cpp as llama
import numpy as np

CONTEXT = 8192


class Sampler:
    def __init__(self, path: Path, job: dict) -> None:
        self.job = job
        self.clock = getattr(time, job["clock"])
        self.passes: list[int] = []
        self.seconds, self.turn_start = 0.0, None  # None while it warms up
        self.cached: list[int] = []  # the tokens of sequence 0
        self.random = np.random.default_rng(0)
        llama.llama_backend_init()
        model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
        settings = llama.llama_context_default_params()
        settings.n_ctx, settings.kv_unified = CONTEXT, True
        settings.n_seq_max = 1 + job["prompts_together"] * max(
            samples for _, samples in job["prompts"]
        )
        settings.n_threads = settings.n_threads_batch = job["threads"]
        self.context = llama.llama_init_from_model(model, settings)
        self.memory = llama.llama_get_memory(self.context)
        self.batch = llama.llama_batch_init(CONTEXT, 0, 1)

    def end_turn(self) -> None:
        self.seconds += self.clock() - self.turn_start
        print(json.dumps([self.seconds, len(self.passes), sum(self.passes)]), flush=True)
        sys.stdin.readline()
        self.turn_start = self.clock()

    def decode(self, rows: list[tuple[int, int, int]], wanted: int) -> np.ndarray:
        """Reads (sequence, position, token) rows, and returns the logits of the last `wanted`."""
        if self.turn_start is not None:
            self.end_turn()
        batch = self.batch
        batch.n_tokens = len(rows)
        for n, (sequence, position, token) in enumerate(rows):
            batch.token[n], batch.pos[n], batch.logits[n] = token, position, n >= len(rows) - wanted
            batch.n_seq_id[n], batch.seq_id[n][0] = 1, sequence
        if llama.llama_decode(self.context, batch):
            sys.exit("llama.cpp could not decode a batch")
        self.passes.append(len(rows))
        shape = (wanted, len(self.job["pieces"]))
        return np.ctypeslib.as_array(llama.llama_get_logits(self.context), shape)

    def read_prompt(self, prompt: list[int]) -> np.ndarray:
        kept = len(os.path.commonprefix([self.cached, prompt[:-1]]))  # noqa: RUF071 (of tokens)
        llama.llama_memory_seq_rm(self.memory, 0, kept, -1)
        self.cached = prompt
        return self.decode([(0, n, prompt[n]) for n in range(kept, len(prompt))], 1)[0]

    def draw(self, logits: np.ndarray, count: int = 1) -> list[int]:
        cumulative = np.exp((logits - logits.max()) / self.job["temperature"]).cumsum(dtype=float)
        return cumulative.searchsorted(self.random.random(count) * cumulative[-1]).tolist()

    def has_ended(self, reply: list[int]) -> bool:
        if reply[-1] in self.job["enders"] or len(reply) == self.job["most_tokens"]:
            return True
        pieces = self.job["pieces"]
        text = "".join(pieces[n] for n in reply).lstrip()
        return bool(self.job["opening"] and re.search(self.job["value_end"], text))

    def sample(self, prompts: list[tuple[list[int], int]]) -> None:
        replies, lengths = {}, {}
        for prompt, samples in prompts:
            logits = self.read_prompt(prompt)
            allowed = self.job["opening"] or range(len(logits))
            for drawn in self.draw(logits[allowed], samples):
                sequence = len(replies) + 1
                replies[sequence], lengths[sequence] = [allowed[drawn]], len(prompt)
                llama.llama_memory_seq_cp(self.memory, 0, sequence, -1, -1)
        while going := {n: reply for n, reply in replies.items() if not self.has_ended(reply)}:
            rows = [(n, lengths[n] + len(reply) - 1, reply[-1]) for n, reply in going.items()]
            for reply, logits in zip(going.values(), self.decode(rows, len(rows)), strict=True):
                reply += self.draw(logits)
        for sequence in replies:
            llama.llama_memory_seq_rm(self.memory, sequence, -1, -1)


@llama.llama_log_callback
def unlogged(*_) -> None:
    pass


def main() -> None:
    job = json.loads(sys.stdin.readline())
    llama.llama_log_set(unlogged, None)
    sampler = Sampler(Path(sys.argv[1]), job)
    # A build without the processor's vector instructions would make any ratio meaningless.
    print("llama.cpp uses", llama.llama_print_system_info().decode(), file=sys.stderr)

    weights = np.exp(sampler.read_prompt(job["prompts"][0][0]).astype(float))
    if np.abs(weights / weights.sum() - job["first_probabilities"]).sum() > 0.05:
        sys.exit("llama.cpp gives other probabilities, so this model was not converted correctly")
    sampler.cached, sampler.passes = [], []

    sampler.turn_start, together = sampler.clock(), job["prompts_together"]
    for first in range(0, len(job["prompts"]), together):
        sampler.sample(job["prompts"][first : first + together])
    sampler.end_turn()


if __name__ == "__main__":
    main()
