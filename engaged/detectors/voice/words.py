"""What a recognizer's words add to what the sound says (after Lala et al. 2017)."""

import math
import re

from engaged.detectors.voice.labeller import Label

# In log odds. Words tip a doubtful case; recognizers err too often to overrule a clear one.
WEIGHT = 2.5

_LAUGHTER = r"a?(?:h[aei]){2,}h?|ha|heh|laugh\w*|chuckl\w*|giggl\w*|あ?[はハふフへ]{2,}っ?|笑い?"
_FILLER = r"u+[hm]+|e+r+m?|えー?っ?と|あのー?"
_BACKCHANNEL = (
    r"m+|h+m+|m+h+m+|u+h ?huh|huh|aha|o+h+|a+h+|yeah?|ye[sp]|yup|ok|o?kay|(?:al)?right|all right|"
    r"sure|wow|really|i see|un|hai|e{2,}|he{2,}|sou?|desu|ne|naruhodo|"
    r"うー?ん|はい|え[えー]|へ[えぇー]+|ふー?ん|あ[あー]|お[おー]|そう(?:です[ねか])?|なるほど"
)
_WORDS = {"laughter": _LAUGHTER, "backchannel": _BACKCHANNEL, "filler": _FILLER}
_TOKEN = re.compile(
    "".join(rf"(?P<{label}>(?:{words})(?![a-z']))|" for label, words in _WORDS.items())
    + r"(?P<speech>[a-z']+|\w)"
)


def labels_in(text: str) -> set[str]:
    """A response word followed by more to say is no backchannel."""
    found = {str(token.lastgroup) for token in _TOKEN.finditer(text.lower().replace("-", " "))}
    return found - {"backchannel"} if "speech" in found else found


def sharpened(p: dict[Label, float], text: str) -> dict[Label, float]:
    found = labels_in(text)

    def moved(label: Label) -> float:
        # Recognizers leave laughter out, so its absence from the words says nothing.
        sign = 1 if label in found else 0 if label == "laughter" or not found else -1
        raised = p[label] * math.exp(sign * WEIGHT)
        return raised / (raised + 1 - p[label])

    return {label: moved(label) for label in p}
