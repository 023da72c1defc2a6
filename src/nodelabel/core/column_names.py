"""How the names of columns are compared, and what the ends of an edge are usually called."""

import re
import unicodedata
from collections.abc import Sequence

USUAL_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"), ("source", "destination"))
_USUAL_SUFFIXES = ("", "id", "node", "nodeid")


def plain(name: object) -> str:
    """A column name without regard to case, spaces and punctuation."""
    text = unicodedata.normalize("NFC", str(name)).casefold()
    bare = re.sub(r"[\s_\-.:#'\"]+", "", text)
    return bare if bare else text  # a name such as # is all punctuation


def usual_ends(header: Sequence[str]) -> tuple[int, int] | None:
    """The columns called source and target, or the like."""
    names = [plain(name) for name in header]
    for suffix in _USUAL_SUFFIXES:
        for source, target in USUAL_ENDS:
            if source + suffix in names and target + suffix in names:
                return names.index(source + suffix), names.index(target + suffix)
    return None
