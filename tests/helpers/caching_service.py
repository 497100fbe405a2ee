"""An imitation of prompt caching, by Anthropic's and OpenAI's documented rules."""

import asyncio
import json
import re

from planted_server import chat, error

FEWEST_TOKENS, CHARACTERS_PER_TOKEN = 1024, 4
READ, WRITE = 0.1, 1.25
MARKS = {"cache_control", "prompt_cache_breakpoint"}


def blocks_of(body):
    contents = [body.get("system"), body.get("instructions")]
    turns = body.get("messages") or body["input"]
    contents += [turns] if isinstance(turns, str) else [turn["content"] for turn in turns]
    for content in filter(None, contents):
        yield from [{"text": content}] if isinstance(content, str) else content


def pays_the_claim(text):
    return float(re.findall(r"Claimed: ([\d.]+)", text)[-1])


class CachingService:
    """`priced / sent` is the share of input that was paid for.

    An entry is written only at a breakpoint, and can be read only once its call is answered.
    GPT-5.6 and later add a breakpoint at the end, and earlier GPTs match any start, for no fee.
    """

    def __init__(self, answer=pays_the_claim):
        self.answer = answer
        self.entries, self.sent, self.priced = set(), 0, 0.0

    async def __call__(self, call):
        body, text, breakpoints = call.body, "", []
        for block in blocks_of(body):
            text += block["text"]
            breakpoints += [text] * bool(MARKS & block.keys())
        is_claude, is_older = "claude" in body["model"], body["model"].startswith("gpt-4")
        if len(breakpoints) > (0 if is_older else 4):
            return error(400, "Too many cache breakpoints")
        if is_older:
            breakpoints = [text[:end] for end in range(0, len(text), 128 * CHARACTERS_PER_TOKEN)]
        elif not is_claude and body.get("prompt_cache_options", {}).get("mode") != "explicit":
            breakpoints.append(text)
        tokens = {each: len(each) // CHARACTERS_PER_TOKEN for each in breakpoints}
        tokens = {each: count for each, count in tokens.items() if count >= FEWEST_TOKENS}
        sent = len(text) // CHARACTERS_PER_TOKEN
        read = max((count for each, count in tokens.items() if each in self.entries), default=0)
        written = 0 if is_older else max(tokens.values(), default=0) - read
        await asyncio.sleep(0.02)
        self.entries.update(tokens)
        self.sent += sent
        self.priced += sent - read - written + read * READ + written * WRITE

        answer = json.dumps({"number": self.answer(text)})
        details = {"cached_tokens": read, "cache_write_tokens": written}
        if call.path.endswith("/chat/completions"):
            return chat(answer, usage={"prompt_tokens": sent, "prompt_tokens_details": details})
        if call.path.endswith("/responses"):
            said = {"type": "message", "content": [{"type": "output_text", "text": answer}]}
            usage = {"input_tokens": sent, "input_tokens_details": details, "output_tokens": 10}
            return {"status": "completed", "output": [said], "usage": usage}
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        usage |= {"input_tokens": sent - read - written, "output_tokens": 10}
        return {"content": answer, "stop_reason": "end_turn", "usage": usage}
