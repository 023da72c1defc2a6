"""What the name of a column says about the table that it may refer to."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from nodelabel.tables import names
from nodelabel.tables.names import vocabulary, words_of

TYPE_WORDS = vocabulary("type kind")
_SURE_ID_WORDS = vocabulary("id ids uid uuid guid fk pk sk key keys")
# `order_number` may hold ids, and `house_number` none.
_ID_WORDS = _SURE_ID_WORDS | vocabulary("idx index no nr nbr num number code codes cd ref")
_GLUED_ID = re.compile(r"(.{3,}?)(ids?|key|no|code|num|number)")  # as in userid and custkey
_OTHER_KEYS = vocabulary("name email mail username login handle slug sku isbn asin symbol title")
_TABLE_NOISE = vocabulary("""
    tbl tb table dim fact fct raw stg df data dataset info list master export clean all public dbo
""")
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman"}
_IRREGULAR |= {"indices": "index", "vertices": "vertex", "criteria": "criterion", "media": "medium"}
_PLURAL_ENDINGS = (("ies", "y"), ("ves", "f"), ("ves", "fe"), ("ses", "sis"), ("es", ""), ("s", ""))
_SHORTEST_ABBREVIATION = 3  # letters, as in emp
_SHORTEST_GLUED = 4  # letters of a table's name at the end of a word, as in owneruser
_FEWEST_ALIKE = 3  # names that share a word, for it to be a habit
_LONGEST_PREFIX = 3  # letters that all of a table's columns start with, as in c_name

# Nouns on one line nearly always mean the same table.
_SYNONYMS = tuple(
    map(
        vocabulary,
        (
            "customer client buyer shopper purchaser",
            "employee staff manager boss supervisor rep salesperson salesman worker clerk reports",
            "seller vendor merchant supplier",
            "product item sku",
            "movie film",
            "store shop",
            "post question answer",
            "paper article publication",
            "teacher instructor professor",
            "doctor physician",
            "company firm organization organisation employer",
        ),
    )
)
_PEOPLE = names.kind_of("person")
# A person's part in a row. Any table of people may play it.
_PERSON_ROLES = vocabulary("""
    buyer seller owner author reviewer rater voter friend follower followee manager boss supervisor
    colleague coauthor mentor mentee spouse sender receiver recipient payer payee caller callee
    referrer inviter sponsor creator editor assignee approver reporter lender borrower beneficiary
    counterparty guarantor host guest mother father reports by assigned
""")
# Roles that a row of the same table usually plays.
_OWN_ROLES = vocabulary("""
    parent reply previous prev next duplicate manager boss supervisor reports mentor spouse referrer
    referred invited inviter sponsor friend mother father cites citation reference neighbor
    neighbour follows related similar
""")


class Match(IntEnum):
    """How well a column's name fits a table's."""

    NONE = 0
    LOOSE = 1  # cust_id for customers, or user_id for auth_user
    QUALIFIED = 2  # billing_address_id for addresses
    EXACT = 3  # customer_id, from_customer or customer


class Kinship(IntEnum):
    DIFFERENT = 0  # product and customer
    UNKNOWN = 1
    ALIKE = 2  # author and user
    SAME = 3  # client and customer


@cache
def forms(word: str) -> frozenset[str]:
    """The word, and all that may be its singular."""
    found = {word}
    for plural, singular in (*_PLURAL_ENDINGS, *_IRREGULAR.items()):
        if word.endswith(plural) and len(word) > 2 and not word.endswith("ss"):
            found.add(word.removesuffix(plural) + singular)
    return frozenset(found)


def _are_same(first: str, second: str) -> bool:
    return bool(first) and not forms(first).isdisjoint(forms(second))


def _words(name: str) -> list[str]:
    """As `words_of`, which would leave `HTTPServer` whole."""
    return words_of(re.sub(r"(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name))


def _is_role(word: str) -> bool:
    return any(
        names.is_role_word(form) or form in _PERSON_ROLES | _OWN_ROLES for form in forms(word)
    )


def kinship(first: Sequence[str], second: Sequence[str]) -> Kinship:
    """Of two names, by their last nouns."""
    (near, sort), (other_near, other_sort) = _meaning(first), _meaning(second)
    if near & other_near:
        return Kinship.SAME
    if not (sort and other_sort):
        return Kinship.UNKNOWN
    return Kinship.ALIKE if sort == other_sort else Kinship.DIFFERENT


def _meaning(words: Sequence[str]) -> tuple[frozenset[str], frozenset[str]]:
    """The synonyms of the last noun, and all nouns for its sort of thing."""
    nouns = [word for word in words if word != "to"]
    noun = forms(nouns[-1]) if nouns else frozenset()
    near = next((line for line in _SYNONYMS if line & noun), frozenset())
    if noun & _PERSON_ROLES:
        return near, _PEOPLE
    sorts = (names.kind_of(word) for word in (*sorted(noun), *sorted(near)))
    return near, next(filter(None, sorts), frozenset())


@dataclass(frozen=True)
class ColumnName:
    words: tuple[str, ...]  # without those for "id", and without numbers and single letters
    is_id: bool  # as product_id, which cannot be anything else
    may_be_id: bool  # also as product_code
    glued: str | None  # the name without its last letters, if those may mean "id"

    @classmethod
    def of(cls, name: str, others: Sequence[str]) -> "ColumnName":
        """`others` are the names of all the table's columns."""
        words = _words(name)
        prefix = words[0] if len(words) > 1 and len(words[0]) <= _LONGEST_PREFIX else None
        if prefix and prefix not in _ID_WORDS and _start_with(prefix, others):
            words = words[1:]
        nouns = [word for word in words if word not in _ID_WORDS and word[1:] and word.isalpha()]
        is_id = not _SURE_ID_WORDS.isdisjoint(words)
        may_be_id = is_id or (bool(words) and words[-1] in _ID_WORDS)
        glued = None if may_be_id else _GLUED_ID.fullmatch("".join(nouns))
        if glued and glued[2] == "id" and (names.names_a_kind(glued[1]) or _is_role(glued[1])):
            return cls((glued[1],), is_id=True, may_be_id=True, glued=None)
        return cls(tuple(nouns), is_id, may_be_id, glued[1] if glued else None)

    @property
    def nouns(self) -> tuple[str, ...]:
        """The words without those for a role: `account`, of `from_account`."""
        return tuple(word for word in self.words if not _is_role(word))

    @property
    def stem(self) -> str:
        return self.glued or "".join(self.words)

    @property
    def kind(self) -> str:
        """What to call the things that it names, if they have no table."""
        ends = [word for word in self.words if not names.is_end_word(word)]
        return "_".join(ends or self.words)

    @property
    def is_plural(self) -> bool:
        return bool(self.words) and len(forms(self.words[-1])) > 1

    @property
    def has_role(self) -> bool:
        return len(self.nouns) < len(self.words)

    @property
    def is_role(self) -> bool:
        """As `buyer`, `created_by` and `parent_id`, which name a part to play and no table."""
        return bool(self.words) and _is_role(self.words[-1])

    @property
    def is_person(self) -> bool:
        return self.is_role and _meaning(self.words)[1] == _PEOPLE

    @property
    def is_own_role(self) -> bool:
        return self.is_role and any(forms(word) & _OWN_ROLES for word in self.words)

    def could_be_key_of(self, table: Sequence[str]) -> bool:
        """As `email`, or as `product_name` in products."""
        if self.may_be_id or not self.words:
            return self.may_be_id
        *start, last = self.words
        is_own = not start or _are_same("".join(start), "".join(table))
        return (last in _OTHER_KEYS and is_own) or self.match(table) is Match.EXACT

    def match(self, table: Sequence[str]) -> Match:
        """How well it names the table that has these words."""
        name = "".join(table)
        stems = [self.stem, "".join(self.words), "".join(self.nouns)]
        stems.append("".join(word for word in self.words if not names.is_end_word(word)))
        if any(_are_same(stem, name) for stem in stems):
            return Match.EXACT
        for words in (self.words, self.nouns):
            if any(_are_same("".join(words[start:]), name) for start in range(1, len(words))):
                return Match.QUALIFIED
        if not (self.may_be_id or self.glued or self.has_role) or not table:
            return Match.NONE
        stem = self.glued or "".join(self.nouns)
        is_loose = (
            _are_same(stem, table[-1])
            or any(len(form) >= _SHORTEST_GLUED and stem.endswith(form) for form in forms(name))
            or (len(table) == 1 and _abbreviates(stem, name))
        )
        return Match.LOOSE if is_loose else Match.NONE


def _start_with(prefix: str, columns: Sequence[str]) -> bool:
    return len(columns) >= _FEWEST_ALIKE and all(
        name.casefold().startswith(f"{prefix}_") for name in columns
    )


def _abbreviates(short: str, word: str) -> bool:
    """As cust and acct do."""
    if len(short) < _SHORTEST_ABBREVIATION or names.names_a_kind(short):
        return False
    return word.startswith(short) or (
        word.startswith(short[:2])
        and re.match(".*?".join(map(re.escape, short)), word) is not None
        and not re.search("[aeiou]", short[2:])
    )


def table_words(tables: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The words that tell each table's name: `customers`, of `olist_customers_dataset`."""
    words = {table: [word for word in _words(table) if word.isalpha()] for table in tables}
    uses = Counter(word for own in words.values() for word in set(own))
    # All tables have such a word, or all but one of many.
    shared = {word for word, count in uses.items() if count >= max(len(tables) - 1, _FEWEST_ALIKE)}
    # Not so in users, user_logins and user_friends.
    shared = {
        word for word in shared if not any(_are_same(word, "".join(own)) for own in words.values())
    }
    bare = {
        table: tuple(word for word in own if word not in shared | _TABLE_NOISE)
        for table, own in words.items()
    }

    def is_taken(table: str) -> bool:
        """As `customer_info` would take the name of `customers`."""
        name = "".join(bare[table])
        return any(_are_same(name, "".join(words[other])) for other in tables if other != table)

    return {
        table: bare[table] if bare[table] and not is_taken(table) else tuple(words[table])
        for table in tables
    }
