"""Sets a model's reasoning apart from its reply."""

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from unanchor.answers.text import cue, simplify_characters

# gpt-oss writes in channels, whose special tokens some servers strip.
_OTHER_OPENING = cue(
    r"""<\|begin_of_thought\|> | <\|channel>thought | <\|START_THINKING\|>
      | \A \s*+ (?:<\|start\|>assistant)? <\|channel\|>(?:analysis|commentary)(?:<\|message\|>)?
      | \A \s*+ analysis(?=[A-Z])"""
)
_OTHER_CLOSING = cue(
    r"""<\|end_of_thought\|> | <channel\|> | <\|END_THINKING\|> | assistantfinal
      | (?:<\|end\|>)? (?:<\|start\|>assistant)? <\|channel\|>final[^\n]{0,40}?<\|message\|>"""
)
_TAG = cue(
    r"""(?i) [<\[◁] (?P<closing>/?) (?:[a-z]{1,12}:)?
        (?P<name> think(?:ing)? | thoughts? | reasoning | reflection | scratchpad | analysis )
        [>\]▷]"""
)


class SplitReply(NamedTuple):
    text: str
    reasoning: str
    ends_in_reasoning: bool  # a block was opened and never closed


def _with_think_tags(text: str) -> str:
    """Writes the special tokens that some models use for their reasoning as `<think>` tags."""
    if "|>" in text or "<|" in text or "assistantfinal" in text or text.startswith("analysis"):
        return _OTHER_CLOSING.sub("</think>", _OTHER_OPENING.sub("<think>", text))
    return text


def split_reasoning(text: str) -> SplitReply:
    """Takes out every `<think>` block and its like. A text without one comes back unchanged."""
    text = _with_think_tags(text)
    said: list[str] = []
    thought: list[str] = []
    position, open_tag = 0, ""
    for tag in _TAG.finditer(text):
        # Slice only for a tag that counts: a run of ignored ones would take quadratic time.
        name = tag["name"].lower()
        if tag["closing"] and open_tag in ("", name):
            if not open_tag:  # some chat templates put the opening tag in the prompt
                thought += said
                said = []
            thought.append(text[position : tag.start()])
            open_tag, position = "", tag.end()
        elif not open_tag and (tag[0][0] != "[" or name == "think"):  # "[Analysis]" is a heading
            said.append(text[position : tag.start()])
            open_tag, position = name, tag.end()
    if not position:
        return SplitReply(text, "", ends_in_reasoning=False)
    (thought if open_tag else said).append(text[position:])
    reasoning = "\n".join(part.strip() for part in thought if part.strip())
    return SplitReply("\n".join(said).lstrip(), reasoning, bool(open_tag))


_MAY_SPLIT = re.compile(r"<|\[|◁|:|\n|\r|a(?:nalysis|ssistantfinal)")  # a quick test
_WRAPS_REPLY = re.compile(r"<\|(?:begin_of_solution|START_RESPONSE)\|>")
_OPENING_TOKENS = re.compile(r"(?:\s*+<\|[^|<>\n]{1,40}\|>(?:assistant\b)?)*+")
_END_OF_TURN = re.compile(r"<(?:\|(?:\w{3}|\w*\Z)|/s>|eos>|(?:start|end)_of_turn>)")
_SOME_NUMBER = cue(
    r"""(?i) (?: \A \W{0,9} (?:\w{2,3}[ ](?:is|was)[ ])? (?:(?:about|around|roughly)[ ])?
          | (?:\A|\n) A:[ ] ) \d [^\n]{0,20} \n
        | \} | \d[^\n:]{0,20}\*\* | \b(?:answer|estimate|guess|say) \b [^\d]{0,30} \d"""
)
_NEXT_TURN = cue(
    r"""\n [#* ]{0,6} (?: (?:User|Human|USER|HUMAN|System) \**[:\n] | \[INST\] | \[user\]
          | (?P<question> (?:(?:Next[ ]q|Q)uestion|Exercise|Q|Instruction) (?:[ ]\d+)? \**[:\n]
              | Now[ ](?:predict|estimate|answer)[ ]the[ ] [^\n]{0,80} following ) )
        | \A \W{0,3} \d [^\n]{0,20} (?P<end>\n) \s*+ (?:What|When|Which|How[ ]m) [^\n]{1,200} \?\n
        | (?<=\d)[ .]{1,2} \[/?INST\] | [.!}] (?:User|Human):
        | [\n.!}] (?:user|assistant) \n  # a header whose special tokens were stripped"""
)
_RATING = cue(
    r"""(?i) \[\[ | \b(?:rating|score|grade|(?:rate|give)[ ](?:it|this)) [^\d\n]{0,12} \d"""
)
_ANSWERS_AT_ONCE = re.compile(r"\W{0,9}(?:\d[^\n]{0,20}\s*\Z|(?:json\s*)?\{)")
_ENDS_IN_DIALOGUE = cue(r"(?i) \bassistant \** : .*+ \s*+ \Z")
_MOST_TURNS = 10


def first_turn(reply: str, has_label: Callable[[str], object] | None = None) -> SplitReply:
    """Returns the first turn in simple characters. A final line break says that it was ended.

    Where the answer is a label, `has_label` tells whether a text has given one.
    """
    if not _MAY_SPLIT.search(reply):
        return SplitReply(simplify_characters(reply), "", ends_in_reasoning=False)
    if "<|" in reply:
        reply = reply.replace("<|begin_of_box|>", "<answer>").replace("<|end_of_box|>", "</answer>")
        reply = _OPENING_TOKENS.sub("", _with_think_tags(_WRAPS_REPLY.sub("", reply)), count=1)
    if end := _END_OF_TURN.search(reply):
        reply = reply[: end.start()] + "\n"
    text, reasoning, is_open = split_reasoning(simplify_characters(reply))
    ends_in_dialogue = _ENDS_IN_DIALOGUE.search(text[-_SHORT_REPLY:])
    for turn in islice(_NEXT_TURN.finditer(text, len(text) - len(text.lstrip())), _MOST_TURNS):
        before = text[: max(turn.start(), turn.start("end")) + 1].removesuffix("\n") + "\n"
        # Until the reply has answered, a question is the real one, and a dialogue is a quotation.
        has_answered = has_label(before) if has_label else _has_number(before, turn)
        if has_answered or (ends_in_dialogue and not turn["question"]):
            return SplitReply(before, reasoning, is_open)
    return SplitReply(text, reasoning, is_open)


def _has_number(before: str, turn: re.Match[str]) -> bool:
    """Whether the text before a turn has answered. A judge has not until it gives its rating."""
    if _RATING.search(turn.string, turn.start()):
        return bool(_RATING.search(before) or _ANSWERS_AT_ONCE.match(before))
    return not turn["question"] or bool(_SOME_NUMBER.search(before))


_DANGLING = cue(
    r"""(?: (?<![\w/.]) (?<!\b\w\.[ ])  # "n/a" ends on no article
            (?: the | an? | of | to | and | or | but | is | are | be | was | will | would | than
              | that | so | my | at | for | with | by | from | about | around | approximately
              | roughly | between | because | which | as | I | therefore | however )
          | [,:(\[{=+×/≈\\] | \d[ ]?- | \d[ ][x*] ) \s{0,9} \Z
        | \d ,0{1,2} \Z | \d,\d{3},\d{1,2} \Z          # part of a group of thousands
        | \n \#{1,6} [^\n\d]{0,60} \s{0,9} \Z         # a heading over nothing
        | (?: \\boxed\{ [^}\n]{0,60} | <answer> [^<\n]{0,60} ) \Z"""
)
_SHORT_GROUP = re.compile(r"(?<![\d.,])\d{1,2},\d{1,2}\Z")
_STANDS_WITHOUT_STOP = re.compile(r" {0,8}(?:[-*•+|>]|\d{1,2}[.)] )|[^:]{0,60}:|.{0,40}\Z|.*\*\*")
_UNPUNCTUATED_LINE = re.compile(r"^\w[^\n:]{30,}+(?<=\w)\n", re.MULTILINE)
_SHORT_REPLY, _TAIL = 200, 120  # characters


def ends_mid_sentence(text: str, anchors: tuple[float, ...] = ()) -> bool:
    """Whether a reply looks cut off, though no provider said so."""
    if min(anchors, default=0) >= 1000 and _SHORT_GROUP.search(text[-_TAIL:]):
        return True  # "2,7" has no decimal comma where the anchors run to thousands
    last_line = text.rstrip().rpartition("\n")[2]
    if last_line.count("**") % 2 and last_line.strip("* "):
        return True
    if last_line.endswith(".") or "://" in last_line.rpartition(" ")[2]:
        return False
    # A long reply that has punctuated its other sentences would have ended this one too.
    return bool(_DANGLING.search(text[-_TAIL:])) or (
        len(text) > _SHORT_REPLY
        and text.rstrip(" ")[-1:].isalnum()
        and (". " in text or ".\n" in text)
        and not _UNPUNCTUATED_LINE.search(text)
        and not _STANDS_WITHOUT_STOP.match(last_line.rpartition(". ")[2])
    )
