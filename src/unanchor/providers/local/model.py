"""A loaded model: requests in, replies out."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from transformers import PreTrainedModel

from unanchor.errors import UnanchorError
from unanchor.providers.local import RequestId, Step, gc_paused
from unanchor.providers.local.chat import ChatTemplate, RefusedRequestError
from unanchor.providers.local.devices import context_length, is_out_of_memory
from unanchor.providers.local.fast_paths import find_fast_paths
from unanchor.providers.local.scheduler import Scheduler
from unanchor.providers.local.sequence import Sample, Sequence, TokenizedRequest, tokenize
from unanchor.providers.local.vocabulary import Vocabulary
from unanchor.records import Reply, Request

log = logging.getLogger("unanchor")


class LocalModel:
    def __init__(self, served_model: str, template: ChatTemplate, network: PreTrainedModel) -> None:
        self.served_model = served_model
        self.template = template
        self.vocabulary = Vocabulary(template.tokenizer, network, template.end_of_turn)
        self.scheduler = Scheduler(network, self.vocabulary, *find_fast_paths(network))
        self._context = context_length(network)
        self._setup = {"dtype": str(network.dtype).split(".")[1], "device": str(network.device)}
        # A later round's greedy samples would only write the same again.
        self._greedy_replies: dict[bytes, Reply] = {}
        if (reach := self.scheduler.paths.tree_reach) < self._context:
            log.info(
                "local/%s runs %sin lockstep batches, which are slower than the prefix tree.",
                served_model,
                f"texts of over {reach:,} tokens " if reach else "",
            )

    def answer(
        self,
        take: Callable[[], list[tuple[RequestId, Request]]],
        stop: Callable[[], bool] = lambda: False,
    ) -> Iterator[Step[RequestId]]:
        """Yields each step until `stop()` is true, or all is answered and `take` returns nothing.

        `take` is called whenever there is room for more requests, so replies may lead to others.
        """
        self.scheduler.start(stop)
        while not stop():
            if self.scheduler.admit_waiting() and (calls := take()):
                yield Step(self._submit(calls), 0)
            elif self.scheduler.waiting or self.scheduler.running:
                yield self._step()
            else:
                return

    def tokenize(self, request: Request) -> TokenizedRequest:
        return tokenize(request, self.template, self.vocabulary, self._context)

    def _submit(self, calls: Iterable[tuple[RequestId, Request]]) -> list[tuple[RequestId, Reply]]:
        """Returns the replies that need no computing."""
        alike: dict[Request, list[Sample]] = defaultdict(list)
        for request_id, request in calls:
            alike[replace(request, seed=0)].append(Sample(request_id, request.seed))
        sequences, settled = [], []
        for request, samples in alike.items():
            reply: Reply | None
            try:
                asked = self.tokenize(request)
                reply = None if asked.temperature else self._greedy_replies.get(_digest(asked))
            except RefusedRequestError as error:
                reply = self._stamped(Reply(str(error), "error"), request, None)
            if reply:
                settled += [(sample.request_id, reply) for sample in samples]
            else:
                sequences.append(Sequence(asked, samples))
        self.scheduler.add(sequences)
        return settled

    @gc_paused()
    def _step(self) -> Step[RequestId]:
        try:
            finished, tokens = self.scheduler.step()
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise UnanchorError(
                f"local/{self.served_model}: ran out of memory on {self._setup['device']}, even in "
                "small batches. Free some, or use shorter prompts or a smaller model."
            ) from error
        return Step([pair for sequence in finished for pair in self._replies(sequence)], tokens)

    def _replies(self, sequence: Sequence) -> list[tuple[Any, Reply]]:
        asked = sequence.request
        reply = self.template.parsed(sequence.reply(self.vocabulary), asked.prompt, asked.tools)
        reply = self._stamped(reply, asked, asked.reasoning_cap or asked.answer_cap)
        if not asked.temperature and reply.finish != "error":
            self._greedy_replies[_digest(asked)] = reply
        return [(sample.request_id, reply) for sample in sequence.samples]

    def _stamped(self, reply: Reply, asked: Request | TokenizedRequest, cap: int | None) -> Reply:
        sent: dict[str, Any] = {"temperature": asked.temperature, "max_tokens": cap}
        sent |= {"begun_reply": asked.begun_reply, **self._setup}
        return replace(reply, cost=0.0, served_model=self.served_model, sent=sent)


def _digest(request: TokenizedRequest) -> bytes:
    return hashlib.sha256(repr(request).encode()).digest()
