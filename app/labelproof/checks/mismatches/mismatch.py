"""What a diagnosis says."""

from collections.abc import Callable
from dataclasses import dataclass

from labelproof.data.objects import Objects


@dataclass(frozen=True)
class Mismatch:
    """A cause, the evidence for it, and its repair."""

    codes: tuple[str, ...]
    """Several when causes come together."""
    message: str
    side: int
    """The set to repair: the predictions, unless the ground truth is at fault by itself."""
    repair: str | None
    """What `apply` does, as an imperative. None when a person must decide."""
    apply: Callable[[Objects], None] | None
    """Repairs a copy of any rows of `side`, in place.

    For label maps it needs the deleted rows too, and it may add to the project's classes.
    """
    example_image: int
    """An image that shows the difference well."""
    blocking: bool = True
