"""What to open, and what the window remembers from one start to the next."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict

import msgspec
from PySide6.QtCore import QSettings

from labelproof.data.words import tr

_KEPT = 8


class Request(msgspec.Struct, frozen=True):
    """The arguments of `labelproof.open`."""

    paths: list[str]
    options: dict[str, Any] = {}

    @classmethod
    def of(cls, paths: list[Path], options: dict[str, Any]) -> Self:
        """With absolute paths, which still work when started from another folder."""
        stored = {k: str(v.absolute()) if isinstance(v, Path) else v for k, v in options.items()}
        return cls([str(path.absolute()) for path in paths], stored)

    def having(self, **options: Any) -> "Request":
        return self.of([*map(Path, self.paths)], self.options | options)

    @property
    def title(self) -> str:
        paths = [*map(Path, self.paths)]
        are_alike = len({path.name for path in paths}) < len(paths)
        return title_of(["/".join(path.parts[-1 - are_alike :]) for path in paths])


def title_of(names: list[str]) -> str:
    first, *others = names
    rest = ", ".join(others) if len(others) < 3 else tr("{count:,} sets", count=len(others))
    return tr("{first} vs {others}", first=first, others=rest) if others else first


class _ViewSettings(TypedDict, total=False):
    labels: bool
    opacity: Annotated[float, msgspec.Meta(ge=0.1, le=1)]
    brush_size: Annotated[int, msgspec.Meta(ge=1, le=200)]
    map_mode: Literal["difference", "truth", "prediction", "outlines"]


def settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "Labelproof", "window")


def remembered_view() -> dict[str, Any]:
    try:
        stored = msgspec.json.decode(str(settings().value("view", "{}")), type=_ViewSettings)
    except msgspec.DecodeError:
        return {}
    return dict(stored)


def remember_view(view: object) -> None:
    """Not what hides objects, which would mislead in the next review."""
    kept = {name: getattr(view, name) for name in _ViewSettings.__annotations__}
    settings().setValue("view", json.dumps(kept))


def recent_requests() -> list[Request]:
    try:
        return msgspec.json.decode(str(settings().value("recent", "[]")), type=list[Request])
    except msgspec.DecodeError:
        return []


def remember(request: Request) -> None:
    others = [old for old in recent_requests() if old.paths != request.paths]
    settings().setValue("recent", json.dumps(msgspec.to_builtins([request, *others][:_KEPT])))
