"""What a column's name says about its values. Names are hints, which the values must bear out."""

import re
from collections.abc import Sequence
from itertools import permutations

from nodelabel.core.column_names import USUAL_ENDS, plain

_STEM = 4  # letters; a word has a stem of so many before an ending such as "id" or "ee"
ID_NAMES = ("id", "node_id", "node", "vertex_id", "vertex")

# Words that tell the two ends apart in names that are otherwise alike, the source's first.
_END_WORDS = (
    *USUAL_ENDS,
    ("start", "end"),
    ("src", "dest"),
    ("src", "tgt"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("orig", "dest"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("follower", "followee"),
    ("follower", "followed"),
    ("payer", "payee"),
    ("caller", "callee"),
    ("citing", "cited"),
    ("subject", "object"),
    ("head", "tail"),
    ("ego", "alter"),
    ("u", "v"),
)


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID_WORDS = vocabulary("id ids idx index key no nr uid uuid guid")
_MEASURES = vocabulary("""
    age amount balance cost count counts date day days depth distance duration freq frequency
    height hour income length minutes month price qty quantity rank rating salary score seconds
    size stars step strength time times timestamp total ts value week weight weights year years
""")
_PLACES = vocabulary("order percentile place pos position ranking seq sequence")
# Whole names that programs give to row numbers, and those that people give to them or to ids.
_WRITTEN_INDEX = re.compile(r"|unnamed\d+|level0|index|x1?|1|c0|rownames?")
_COUNTER = re.compile(
    rf"{_WRITTEN_INDEX.pattern}|#|idx|n|no|nr|num|number|s[lr]?no|serial(no|number)?|obs"
    r"|(row|line|record)(id|names?|no|nr|num|number|index)?"
)
_PROSE = vocabulary("""
    abstract body comment content description headline message note notes question review sentence
    summary text tweet
""")
# Nouns for what a column's ids stand for. Those on one line may well be the same nodes.
_KINDS = tuple(
    map(
        vocabulary,
        (
            """user person people member account customer client author actor director employee
            student patient player profile buyer seller owner reviewer rater voter friend follower
            followee manager boss colleague coauthor mentor mentee spouse sender receiver
            recipient""",
            "item product sku asin movie film book song track album video game app recipe",
            "paper article document doc publication page post tweet question",
            "shop store merchant business restaurant hotel venue place location city",
            "group club team community company organization organisation board project repo",
            "term keyword word tag topic genre category skill",
            "course event order session job device",
            "gene protein",
            "drug compound",
            "disease",
        ),
    )
)
_NODE_WORDS = vocabulary("""
    name username email handle user person member account customer item product paper gene protein
""")
# Words for a node's part in an edge, which a node of any kind may play.
_ROLES = frozenset(word for pair in _END_WORDS for word in pair) | vocabulary("""
    node vertex parent child other neighbor neighbour related similar linked link ref reference
    citation reply next previous prev left right first second peer partner contact connection
    dependency duplicate match winner loser in out also follows knows cites referrer inviter sponsor
""")


def words_of(name: str) -> list[str]:
    """`fromUserID2` and `from_user_id_2` both give from, user, id, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return re.findall(r"[^\W\d_]+|\d+", spaced)


def names_an_id(name: str) -> bool:
    words = words_of(name)
    return bool(words) and (words[-1] in _ID_WORDS or words[0] == "id" or plain(name) in ID_NAMES)


def is_id_name(name: str) -> bool:
    return plain(name) in map(plain, ID_NAMES)


def names_a_counter(name: str) -> bool:
    """Such as `index`, `No` or no name at all."""
    return _COUNTER.fullmatch(plain(name)) is not None


def names_a_written_index(name: str) -> bool:
    """Such as pandas and R write before a table's own columns."""
    return _WRITTEN_INDEX.fullmatch(plain(name)) is not None


def names_a_kind(name: str) -> bool:
    """Such as `author` or `film`."""
    return any(plain(name) in kind for kind in _KINDS)


def kind_of(noun: str) -> frozenset[str]:
    """The nouns that may stand for the same nodes as this one, if it is a known one."""
    return next((kind for kind in _KINDS if noun in kind), frozenset())


def is_end_word(word: str) -> bool:
    """Such as `from` or `receiver`."""
    return any(word in pair for pair in _END_WORDS)


def is_role_word(word: str) -> bool:
    """Such as `parent` or `related`."""
    return word in _ROLES


def names_a_feature(name: str) -> bool:
    """Such as `rank`, `x1` or `parent_id`, which say something of a node but do not name it."""
    words = set(words_of(name))
    is_place = not names_an_id(name) and not _PLACES.isdisjoint(words)
    is_other_node = not words.isdisjoint(_ROLES.difference(ID_NAMES))
    is_numbered = re.fullmatch(r"([fxyz]|feat|feature)\d*", plain(name)) is not None
    return names_a_measure(name) or is_place or is_other_node or is_numbered


def names_nodes(name: str) -> bool:
    """Such as `user_id`, `user` or `name`."""
    return names_an_id(name) or plain(name) in _NODE_WORDS


def names_a_measure(name: str) -> bool:
    return not names_an_id(name) and not _MEASURES.isdisjoint(words_of(name))


def names_prose(name: str) -> bool:
    return not names_an_id(name) and not _PROSE.isdisjoint(words_of(name))


def are_positions(header: Sequence[str], first: int = 0) -> bool:
    """Whether these are the names that pandas gives to the columns of an array."""
    return all(name == str(place) for place, name in enumerate(header, first))


def are_counted(cells: Sequence[str]) -> bool:
    """Whether they count from 0, as in Python, or from 1, as in R."""
    return are_positions(cells, first=0) or are_positions(cells, first=1)


def are_opposites(source: str, target: str) -> bool:
    """Whether two names differ only as `from_account` and `to_account` do, in that order."""
    first, second = words_of(source), words_of(target)
    differing = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
    return len(first) == len(second) and len(differing) == 1 and differing[0] in _END_WORDS


def are_alike(first: str, second: str) -> bool:
    """Whether two names differ only in a number or a letter, as `gene_a` and `gene_b` do."""
    stem = _long_words(first)
    return bool(stem) and stem == _long_words(second)


def _long_words(name: str) -> list[str]:
    return [word for word in words_of(name) if len(word) > 1]


def name_two_kinds(first: str, second: str) -> bool | None:
    """True for `user_id` and `item_id`, False for `user_id` and `friend_id`, None if in doubt."""
    nouns = [_nouns(first), _nouns(second)]
    kinds = [{kind for kind in _KINDS if kind & words} for words in nouns]
    if all(kinds):
        return kinds[0].isdisjoint(kinds[1])
    if not all(nouns) or any(map(_is_role, nouns[0] | nouns[1])):
        return False
    if any(one[:_STEM] == other[:_STEM] for one in nouns[0] for other in nouns[1]):
        return False  # as lender and lendee
    both_ids = names_an_id(first) and names_an_id(second)
    one_thing = any(kind and not other for kind, other in permutations(kinds))
    return None if both_ids or one_thing else False


def _nouns(name: str) -> set[str]:
    words = set(_long_words(name)) - _ID_WORDS
    joined = {word.removesuffix("id") for word in words if len(word) > _STEM}  # as in userid
    return words | joined | {word.removesuffix("s") for word in words}


def _is_role(word: str) -> bool:
    return word in _ROLES or (len(word) > _STEM and word.endswith(("ed", "ee", "ing")))
