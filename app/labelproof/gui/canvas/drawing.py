"""What a task brings to the canvas. `Task.drawing` names the module in `drawings` that has it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Literal, NamedTuple

from labelproof.data.words import tr, tr_later
from labelproof.gui.canvas.flagging import FlagTool
from labelproof.gui.canvas.scene import Scene
from labelproof.gui.canvas.select_tool import SelectTool
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import Tool, Toolbox, tool_command
from labelproof.gui.command import Command, Need
from labelproof.gui.session import Session
from labelproof.gui.view import class_colour
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.review import ObjectSet, Review

FREE_DIGITS = Need(
    lambda session: session.view.side_panel != "consensus",
    tr_later("While Consensus is open, the digits choose versions."),
)
_OUTCOMES = (
    ("tp", tr_later("Match"), look.MATCH),
    ("false_positive", tr_later("False positive"), look.FALSE_POSITIVE),
    ("miss", tr_later("Miss"), look.MISS),
    ("ignored", tr_later("Not counted"), look.IGNORED),
)


class LegendEntry(NamedTuple):
    caption: str
    colour: str = ""
    """Without one, that of the text."""
    mark: Literal["patch", "solid", "dashed", "dot", "square", "hollow", "ring"] = "patch"


NEW_LINE = LegendEntry("")


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawing:
    shapes: type[Shapes]
    scene: type[Scene]
    legend: Callable[[Session], list[LegendEntry]]
    select: type[SelectTool]
    """The tool in hand at first. It brings the handles."""
    tools: tuple[type[Tool], ...] = ()
    own_commands: tuple[Command[Toolbox], ...] = ()
    """Those with an icon get a button, and a place in the context menu."""
    modes: Callable[[Review], Mapping[str, str]] = lambda review: {}
    """The values of `View.map_mode` on offer, with their titles."""
    has_shapes: bool = True
    """Whether objects have a place on their image, so that they can be moved and resized."""
    reserved: int = 0
    """Screen pixels that it needs beside the image."""
    has_pixels: bool = False
    """Whether objects can be painted and merged."""

    @property
    def has_layers(self) -> bool:
        return self.shapes.has_layers

    @cached_property
    def tool_commands(self) -> list[Command[Toolbox]]:
        return [*map(tool_command, (self.select, *self.tools, FlagTool))]

    @property
    def commands(self) -> list[Command[Toolbox] | None]:
        """As a menu, with None for a separator."""
        return [*self.tool_commands, None, *self.own_commands]


def drawing_of(review: Review) -> Drawing:
    module = import_module(f"{__package__}.drawings.{review.task_spec.drawing}")
    drawing: Drawing = module.DRAWING
    return drawing


def side_names(review: Review) -> list[str]:
    return [review.roles.set_title(side, owner.name) for side, owner in enumerate(review.pair)]


def line_legend(review: Review) -> list[LegendEntry]:
    """Whose lines are solid, and whose dashed."""
    names = enumerate(side_names(review))
    return [LegendEntry(name, mark="solid" if side == TRUTH else "dashed") for side, name in names]


def outcome_legend(review: Review) -> list[LegendEntry]:
    captions = review.roles.captions
    return [LegendEntry(tr(captions.get(key, usual)), colour) for key, usual, colour in _OUTCOMES]


def class_legend(session: Session, owner: ObjectSet) -> list[LegendEntry]:
    """The classes on the image, largest first."""
    review, shown = session.review, owner.annotations
    objects = shown.objects[shown.rows([session.image])]
    largest_first = objects.label[(-objects.area).argsort(kind="stable")].tolist()
    names = (review.classes[label] for label in dict.fromkeys(largest_first))
    return [LegendEntry(name, class_colour(review, name)) for name in names]
