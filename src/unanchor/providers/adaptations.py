"""The ways in which a request may bend to a model. Each is flagged in the report."""

import re
from enum import Enum

from unanchor.providers.messages import TOOLS_AS_TEXT


class Adaptation(Enum):
    NO_TEMPERATURE = "rejects the temperature, so its own default was used"
    IGNORED_TEMPERATURE = "is known to ignore temperature, so its own default was used"
    OTHER_CAP_FIELD = "rejects the usual name of the output cap, so the other name was sent"
    NO_BEGUN_REPLY = "cannot continue a begun reply, so it wrote the whole reply"
    TOOLS_AS_TEXT = TOOLS_AS_TEXT
    NO_SAMPLER_FIELDS = "rejects top_p, top_k or seed, so the server's own sampler was used"


ABOUT_MESSAGES = (Adaptation.NO_BEGUN_REPLY, Adaptation.TOOLS_AS_TEXT)
_UNSUPPORTED = r"(?=.*(unsupported|not support|unknown|unrecogni[sz]ed|unexpected|not permitted))"
_OUT_OF_BOUNDS = r"(deprecated|allowed|accept|only|must|range|invalid|cannot|param|\(temperature\))"
_COMPLAINTS = (
    (Adaptation.NO_TEMPERATURE, rf"^(?:{_UNSUPPORTED}|(?=.*{_OUT_OF_BOUNDS})).*temperature"),
    (Adaptation.OTHER_CAP_FIELD, rf"^{_UNSUPPORTED}.*max_(completion_)?tokens"),
    (
        Adaptation.NO_BEGUN_REPLY,
        r"prefill|(end|ending) with an? (user|assistant|model)|(last|final) (message|role|turn)",
    ),
    (Adaptation.TOOLS_AS_TEXT, r"tool|function.?call"),
    (Adaptation.NO_SAMPLER_FIELDS, r"top_[pk]|min_p|seed|rep(eat|etition)_penalty"),
)


def remedies(complaint: str) -> list[Adaptation]:
    """The adaptations that might answer a server's rejection."""
    return [cure for cure, sign in _COMPLAINTS if re.search(sign, complaint, re.IGNORECASE)]
