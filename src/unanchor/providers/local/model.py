"""A loaded model: requests in, replies out."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from transformers import PreTrainedModel

from unanchor.errors import UnanchorError
from unanchor.providers.local import RequestId, Step, garbage_left_alone
from unanchor.providers.local.chat import ChatTemplate, with_tool_calls
from unanchor.providers.local.devices import is_out_of_memory
from unanchor.providers.local.scheduler import Engine
from unanchor.providers.local.self_check import find_fast_paths
from unanchor.providers.local.sequence import Branch, Sample, Script, UnaskableError, write_script
from unanchor.providers.local.sizes import batch_sizes, context_length
from unanchor.providers.local.vocabulary import Vocabulary
from unanchor.records import Reply, Request


class TransformersModel:
    def __init__(self, served_model: str, template: ChatTemplate, network: PreTrainedModel) -> None:
        self.served_model = served_model
        self.template = template
        self.vocabulary = Vocabulary(template.tokenizer, network, template.end_of_turn)
        sizes = batch_sizes(network)  # before packing hides the weights
        self.engine = Engine(network, self.vocabulary, find_fast_paths(network), sizes)
        self._context = context_length(network)
        self._device = str(network.device)
        self._dtype = str(network.dtype).removeprefix("torch.")
        # A later round's greedy samples would only write the same again.
        self._greedy_replies: dict[bytes, Reply] = {}

    def answer(
        self,
        take: Callable[[], Sequence[tuple[RequestId, Request]]],
        stop: Callable[[], bool] = lambda: False,
    ) -> Iterator[Step[RequestId]]:
        self.engine.abandon()
        while not stop():
            if self.engine.admit_waiting() and (calls := take()):
                yield Step(self._submit(calls), 0)
            elif self.engine.is_busy:
                finished = self._step(stop)
                yield Step(finished, self.engine.batch.tokens_read if self.engine.batch else 0)
            else:
                return

    def script(self, request: Request) -> Script:
        return write_script(request, self.template, self.vocabulary, self._context)

    def _submit(self, calls: Sequence[tuple[RequestId, Request]]) -> list[tuple[RequestId, Reply]]:
        """Returns the replies that need no computing."""
        alike: dict[Request, list[Sample]] = defaultdict(list)
        for request_id, request in calls:
            alike[replace(request, seed=0)].append(Sample(request_id, request.seed))
        branches, settled = [], []
        for request, samples in alike.items():
            reply: Reply | None
            try:
                script = self.script(request)
                reply = None if script.temperature else self._greedy_replies.get(_digest(script))
            except UnaskableError as error:
                reply = self._stamped(Reply(str(error), "error"), request, None)
            if reply:
                settled += [(sample.request_id, reply) for sample in samples]
            else:
                branches.append(Branch(script, samples))
        self.engine.submit(branches)
        return settled

    @garbage_left_alone()
    def _step(self, stop: Callable[[], bool]) -> list[tuple[RequestId, Reply]]:
        try:
            replies = {branch: self._reply(branch) for branch in self.engine.step(stop)}
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise UnanchorError(
                f"local/{self.served_model}: ran out of memory on {self._device}, even in small "
                "batches. Free some and run again, or use shorter prompts or a smaller model."
            ) from error
        return [
            (each.request_id, reply) for branch, reply in replies.items() for each in branch.samples
        ]

    def _reply(self, branch: Branch) -> Reply:
        script = branch.script
        cap = script.reasoning_cap or script.answer_cap
        reply = self._stamped(branch.reply(self.vocabulary), script, cap)
        if script.tools:
            reply = with_tool_calls(reply, self.template.tokenizer, script.prompt, script.tools)
        if not script.temperature and reply.finish != "error":
            self._greedy_replies[_digest(script)] = reply
        return reply

    def _stamped(self, reply: Reply, asked: Request | Script, max_tokens: int | None) -> Reply:
        sent = {
            "temperature": asked.temperature,
            "max_tokens": max_tokens,
            "begun_reply": asked.begun_reply,
            "dtype": self._dtype,
            "device": self._device,
        }
        return replace(reply, cost=0.0, served_model=self.served_model, sent=sent)


def _digest(script: Script) -> bytes:
    return hashlib.sha256(repr(script).encode()).digest()
