"""Vectors that were written into a cell as text."""

FEWEST_BITS = 16  # fewer ones and zeros may be a number
BITS = rf"^[01]{{{FEWEST_BITS},}}$"  # a fingerprint, with nothing between its places
# What Python prints round the numbers: np.float64(0.1), array([...], dtype=float32), tensor([...]).
_WRAPPING = r"np\.\w+|array|tensor|dtype=[\w.]+|[][(){}]"
_INSIDE = r"([-+.,;|\seE\d]|nan|NaN)"
_SEPARATORS = r"[\s,;|]+"


def _unwrapped(cell: str) -> str:
    return f"regexp_replace({cell}, '{_WRAPPING}', ' ', 'g')"


def _items(text: str) -> str:
    bare = f"trim({text}, ' ,;|' || chr(9) || chr(10) || chr(13))"
    return f"try_cast(regexp_split_to_array({bare}, '{_SEPARATORS}') as float[])"


def as_vector(cell: str) -> str:
    """SQL for text such as ``[0.1, 0.2]``, ``0.1 0.2`` or ``{1,2}`` as a list of numbers.

    It is NULL for other text.
    """
    return rf"""case when regexp_matches({cell}, '^\[\s*\]$') then []::float[]
        when regexp_matches({cell}, '^\[{_INSIDE}*\]$') then {_items(f"{cell}[2:-2]")}
        when regexp_matches({cell}, '{BITS}') then string_split({cell}, '')::float[]
        when regexp_matches({_unwrapped(cell)}, '^{_INSIDE}+$') then {_items(_unwrapped(cell))}
        end"""


def is_cut_short(cell: str) -> str:
    """SQL for whether a cell is a vector that was printed with dots for some of its numbers."""
    pattern = rf"^{_INSIDE}*\d\.?{_SEPARATORS}{_INSIDE}*(\.\.\.|…){_INSIDE}*$"
    return f"regexp_matches({_unwrapped(cell)}, '{pattern}')"
