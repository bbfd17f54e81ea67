"""What goes to standard error, so that standard output holds only the result."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr


def tell(*sentences: str) -> None:
    for sentence in sentences:
        print(f"labelproof: {sentence}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """It shows only on a terminal."""
    if not sys.stderr.isatty():
        yield quietly
        return

    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(tr("Reading"), total=1)
        yield lambda step, done: bar.update(task, description=step, completed=done or 0)
