"""Finds the part of a reply that is the model's own first turn, outside its reasoning."""

import re
from typing import NamedTuple

_CHANNEL = "<|channel|>"
_FINAL_CHANNEL = re.compile(r"<\|channel\|>final[^\n]{0,40}?<\|message\|>")
_TOKENS_AS_TAGS = {
    "<|begin_of_thought|>": "<think>",
    "<|end_of_thought|>": "</think>",
    "<|begin_of_solution|>": "",
    "<|begin_of_box|>": "<answer>",
    "<|end_of_box|>": "</answer>",
}
_OPENING_TOKENS = re.compile(r"(?:\s*+<\|[^|<>\n]{1,40}\|>(?:assistant\b)?)*+")
_END_OF_TURN = re.compile(r"<(?:\|(?:\w|\Z)|/s>|eos>|(?:start|end)_of_turn>)")
_REASONING_TAG = re.compile(
    r"""[<\[◁] (?P<closing>/?) (?:[a-z]{1,12}:)?
        (?P<name> think(?:ing)? | thoughts? | reasoning | reflection | scratchpad | analysis )
        [>\]▷]""",
    re.VERBOSE | re.IGNORECASE,
)
_SOME_ANSWER = re.compile(
    r"""(?: \A \W{0,9} (?:\w{2,3}[ ](?:is|was)[ ])? (?:(?:about|around|roughly)[ ])?
          | (?:\A|\n) A:[ ] ) \d [^\n]{0,20} \n
        | \} | \d[^\n]{0,20}\*\*
        | \b(?:answer|estimate|guess|say) \b [^\d]{0,30} \d""",
    re.VERBOSE | re.IGNORECASE,
)
_SPEAKER = re.compile(
    r"""\n [#* ]{0,6} (?: (?:User|Human|USER|HUMAN|System) \**[:\n] | \[INST\] | \[user\] )
        | (?<=\d)[ .]{1,2} \[/?INST\]
        | [.!}] (?:User|Human):
        | [\n.!}] (?:user|assistant) \n  # a header whose special tokens were stripped""",
    re.VERBOSE,
)
_ANSWER_THEN_QUESTION = re.compile(
    r"\s*+\W{0,3}\d[^\n]{0,20}\n\s*+(?=(?:What|When|Which|How m)[^\n]{1,200}\?\n)"
)
_NEXT_QUESTION = re.compile(
    r"""\n [#* ]{0,6} (?: (?:(?:Next[ ]q|Q)uestion|Exercise|Q|Instruction) (?:[ ]\d+)? \**[:\n]
                       | Now[ ](?:predict|estimate|answer)[ ]the[ ] [^\n]{0,80} following )""",
    re.VERBOSE,
)


class Turn(NamedTuple):
    text: str
    ends_in_reasoning: bool


def first_turn(reply: str) -> Turn:
    if _CHANNEL in reply:
        final = _FINAL_CHANNEL.search(reply)
        if final is None:
            return Turn("", ends_in_reasoning=True)
        reply = reply[final.end() :]
    turn = _without_reasoning(_before_end_token(reply))
    return Turn(_before_invented_turn(turn.text), turn.ends_in_reasoning)


def _before_end_token(text: str) -> str:
    if "<|" in text:
        for token, tag in _TOKENS_AS_TAGS.items():
            text = text.replace(token, tag)
        text = _OPENING_TOKENS.sub("", text, count=1)
    end = _END_OF_TURN.search(text)
    # The line break records that whatever came last was finished.
    return text[: end.start()] + "\n" if end else text


def _without_reasoning(text: str) -> Turn:
    kept: list[str] = []
    position = 0
    open_tag = ""
    for tag in _REASONING_TAG.finditer(text):
        name = tag["name"].lower()
        if tag["closing"]:
            if not open_tag:  # some chat templates put the opening tag in the prompt
                kept.clear()
            if open_tag in ("", name):
                open_tag, position = "", tag.end()
        elif not open_tag and (tag[0][0] != "[" or name == "think"):  # "[Analysis]" is a heading
            kept.append(text[position : tag.start()])
            open_tag = name
    if not open_tag:
        kept.append(text[position:])
    return Turn("\n".join(kept), ends_in_reasoning=bool(open_tag))


def _before_invented_turn(text: str) -> str:
    if speaker := _SPEAKER.search(text, len(text) - len(text.lstrip())):
        text = text[: speaker.start() + 1].removesuffix("\n") + "\n"
    if first := _ANSWER_THEN_QUESTION.match(text):
        return first[0]
    # A question before any answer is only the real one, restated.
    if _NEXT_QUESTION.search(text) and (answer := _SOME_ANSWER.search(text)):
        question = _NEXT_QUESTION.search(text, answer.end() - 1)
        return text[: question.start() + 1] if question else text
    return text
