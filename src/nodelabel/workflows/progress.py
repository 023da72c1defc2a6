"""Progress bars on standard error, for work that takes long enough to need one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nodelabel.models.fit import Callback, Step

_DELAY_SECONDS = 1  # a bar for shorter work would only flicker


@contextmanager
def progress(description: str, shown: bool = True) -> Iterator[Callback | None]:
    """A model callback that draws a bar on a terminal, once a second has passed."""
    if not (shown and sys.stderr.isatty()):
        yield None
        return
    from tqdm import tqdm

    with tqdm(desc=description, delay=_DELAY_SECONDS, leave=False, unit="step") as bar:

        def advance(step: Step) -> None:
            if step.iteration < bar.n:  # the next of several fits
                bar.n = bar.last_print_n = 0
            bar.total = step.total
            bar.update(step.iteration - bar.n)

        yield advance
