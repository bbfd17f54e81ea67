"""Files that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def resource(name: str) -> Path:
    """A wheel has them inside the package; a checkout has them at its root."""
    installed = _PACKAGE / "resources"
    return (installed if installed.is_dir() else _PACKAGE.parent.parent / "resources") / name
