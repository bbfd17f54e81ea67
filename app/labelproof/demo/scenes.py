"""The four places that the demo shows."""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from random import Random
from typing import TypeVar

import numpy as np
from PIL import Image

from labelproof.data.arrays import Floats
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.demo import artwork
from labelproof.demo.artwork import THING_ART
from labelproof.demo.notation import arc, rounded
from labelproof.demo.paints import HEIGHT, LIGHTS, WIDTH, rgb
from labelproof.demo.stage import DrawnScene, Span, Stage, stuff_id

Result = TypeVar("Result")

_SCENES_PER_PLACE = 9
_ACROSS = np.linspace(-4, WIDTH + 4, 49)
_BROADLEAVES = THING_ART["tree"][:2]


def for_each_scene(
    work: Callable[[int, str, DrawnScene], Result], seed: int, progress: Progress
) -> list[Result]:
    """Draw every scene, and hand it to `work` with its number and the name of its photo."""

    def draw(index: int) -> Result:
        place, number = scenes[index]
        return work(index, f"{place}_{number:02}.jpg", draw_scene(place, number, seed))

    scenes, step = [*product(PLACES, range(1, _SCENES_PER_PLACE + 1))], tr("Drawing scenes")
    progress(step, 0.0)
    return in_parallel(draw, range(len(scenes)), step, progress)


def save_photo(picture: Image.Image, path: Path) -> None:
    picture.save(path, quality=92, subsampling=0)


def draw_scene(place: str, number: int, seed: int) -> DrawnScene:
    light = LIGHTS[(number - 1) % len(LIGHTS)]
    stage = Stage(Random(f"{seed} {place} {number}"), light)
    PLACES[place](stage, number)
    return stage.finish()


def _street(stage: Stage, number: int) -> None:
    random = stage.random
    stage.vanishing_y, stage.nearest_scale = 200, 0.8
    _sky(stage, horizon=400, clouds=(70, 94))
    _skyline(stage, base=400, heights=(110, 250))
    stage.band("grass", 378, 396, "hedge+", "grass")
    _terrace(stage, base=396, scale=0.35)

    stage.band("sidewalk", 396, 424, "paving", "paving")
    stage.band("sidewalk", 424, 429, "paving-", "paving--")
    stage.band("road", 429, 552, "road+", "road")
    stage.band("sidewalk", 552, 558, "paving+", "paving+")
    stage.band("sidewalk", 558, HEIGHT, "paving", "paving")
    _joints(stage, 558)
    for x in range(-random.randrange(120), WIDTH, 120):
        stage.fill(None, "paving", _rectangle(x, 484, x + 58, 488))

    if number % 3 != 0:
        stage.place("bus", (466, 472), (200, 760), facing=-1)
    stage.place("car", (462, 470), facing=-1)
    stage.place("car", (528, 538), (70, 100) if number % 4 == 1 else (150, 810), facing=1)
    stage.place("tree", (412, 416), count=2, poses=_BROADLEAVES)
    stage.place("pole", (418, 420), poses=[artwork.STREET_LAMP])
    if number % 2:
        stage.place_cyclist((536, 544), facing=1)
    stage.place("person", (578, 592), count=random.randint(1, 2))
    stage.place("dog", (580, 592), count=random.randint(0, 1))
    stage.place("person", (406, 418), count=2)
    stage.place("bird", (40, 90), count=random.randint(0, 1), scales=(0.35, 0.55))


def _park(stage: Stage, number: int) -> None:
    random = stage.random
    stage.vanishing_y, stage.nearest_scale = 265, 1.05
    _sky(stage, horizon=350)
    _skyline(stage, base=350, heights=(60, 180))
    _woods(stage, base=350)
    stage.band("grass", 346, HEIGHT, "grass+", "grass")
    stage.fill("grass", "grass", _below(_wave(random, 405, 14)), haze=0.05)
    path = _wave(random, 490, 16)
    _undergrowth(stage, (420, 596))
    stage.fill("sidewalk", "gravel", [*path, *(path[::-1] * (1, 1.13))])

    side = (30, 130) if number % 2 else (830, 930)
    stage.place("tree", (452, 466), side, poses=_BROADLEAVES)
    stage.place("tree", (372, 420), count=2)
    stage.place_cyclist((514, 526))
    stage.place("person", (510, 530), count=random.randint(1, 2))
    stage.place("dog", (572, 590))
    stage.place("dog", (400, 460), count=random.randint(0, 1))
    stage.place("person", (366, 440), count=random.randint(1, 2))
    stage.place("pole", (462, 468), poses=[artwork.STREET_LAMP])
    stage.place("bush", (376, 450), count=3, poses=[artwork.BUSH])
    _air_traffic(stage, balloons=number % 2, flock=number % 4 == 0)


def _meadow(stage: Stage, number: int) -> None:
    random = stage.random
    stage.vanishing_y, stage.nearest_scale = 305, 1.25
    _sky(stage, horizon=340)
    _mountains(stage, base=340)
    stage.fill("hill", "hill", _below(_wave(random, 300, 20), 380), haze=0.3)
    stage.fill("grass", "grass", _below(_wave(random, 335, 10), 420), haze=0.22)
    left, right = random.uniform(140, 280), random.uniform(660, 820)
    barn_x, flock_x = (left, right) if number % 4 < 2 else (right, left)
    stage.fill("grass", "grass+", _below(_wave(random, 378, 6), 490))
    stage.fill("grass", "grass", _below(_wave(random, 460, 20)))
    stage.put("building", artwork.BARN, barn_x, 366, scale=0.2)
    for x in range(-random.randrange(60), WIDTH + 60, 60):
        stage.backdrop("fence", artwork.FENCE, x, 398, 0.3)
    _undergrowth(stage, (420, 596))

    if number % 2:
        stage.place_crowd("sheep", flock_x, 352, scale=0.13, spacing=(23, 7))
    stage.place("tree", (420, 450), (20, 110) if barn_x > WIDTH / 2 else (850, 940))
    stage.place("tree", (356, 364), count=random.randint(1, 2))
    stage.place("person", (470, 540), count=random.randint(0, 1))
    stage.place("sheep", (520, 585), (90, 870), count=2)
    stage.place("dog", (480, 570))
    stage.place("sheep", (414, 500), count=2)
    stage.place("bush", (408, 430), count=2, poses=[artwork.BUSH])
    _air_traffic(stage, balloons=random.randint(1, 2), flock=False)


def _harbour(stage: Stage, number: int) -> None:
    random = stage.random
    stage.vanishing_y, stage.nearest_scale = 270, 0.8
    _sky(stage, horizon=310)
    stage.fill("hill", "mountain", _below(_wave(random, 280, 20), 312), haze=0.55)
    stage.band("water", 310, 548, "water++", "water")
    _headland(stage, shore=322)
    _ripples(stage, (326, 536))
    stage.band("sidewalk", 540, 548, "paving+", "paving+")
    stage.band("sidewalk", 548, HEIGHT, "paving", "paving")
    _joints(stage, 548)

    stage.place("boat", (480, 515), (150, 810))
    stage.place("boat", (390, 450), count=random.randint(1, 2))
    stage.place("boat", (336, 356), count=2)
    stage.place("person", (572, 590), count=random.randint(1, 2))
    stage.place(random.choice(["dog", "bicycle"]), (572, 588), (90, 870))
    stage.place("bird", (90, 230), scales=(0.7, 1.0))
    _air_traffic(stage, balloons=int(number % 4 == 0), flock=number % 3 == 1)


PLACES: dict[str, Callable[[Stage, int], None]] = {
    "harbour": _harbour,
    "meadow": _meadow,
    "park": _park,
    "street": _street,
}


def _sky(stage: Stage, horizon: int, clouds: Span = (82, 130)) -> None:
    surface, light, sun = stage.surface, stage.light, rgb("fffae6")
    surface.band(0, horizon, rgb(light.zenith), rgb(light.horizon), stuff_id("sky"))
    surface.glow(stage.sun_x, light.sun_y, 240, 240, sun, 0.35)
    surface.fill(27 * arc(90) + (stage.sun_x, light.sun_y), sun, None)
    stage.place("cloud", clouds, count=3, poses=artwork.CLOUDS, scales=(0.4, 0.8))


def _air_traffic(stage: Stage, balloons: int, flock: bool) -> None:
    if flock:
        stage.place_crowd("bird", stage.random.uniform(250, 710), 152, 0.22, spacing=(30, 17))
    stage.place("balloon", (165, 235), count=balloons, scales=(0.1, 0.27))
    stage.place("bird", (50, 190), scales=(0.35, 0.6))


def _skyline(stage: Stage, base: int, heights: Span) -> None:
    for haze, share in (0.78, 1), (0.62, 0.7):
        left = -10.0
        while left < WIDTH:
            right = left + stage.random.uniform(36, 78)
            top = base - share * stage.random.uniform(*heights)
            stage.fill("building", "mountain", _rectangle(left, top, right, base), haze)
            left = right + stage.random.choice([0, 0, 14, 40])


def _terrace(stage: Stage, base: int, scale: float) -> None:
    """Town houses side by side, with one gap for a garden."""
    x, garden = stage.random.uniform(-80, -10), stage.random.uniform(100, 700)
    while x < WIDTH:
        bays = stage.random.randint(2, 4)
        stage.backdrop("building", artwork.town_house(stage.random, bays), x, base, scale, haze=0.1)
        x += (bays * artwork.BAY + 40) * scale
        if x > garden:
            for offset in 42, 108:
                stage.backdrop("bush", artwork.BUSH, x + offset, base, 0.44)
            x, garden = x + 150, np.inf


def _woods(stage: Stage, base: int) -> None:
    for x in range(0, WIDTH + 50, 56):
        stage.backdrop("bush", artwork.BUSH, x, base, stage.random.uniform(0.4, 0.7), haze=0.36)


def _mountains(stage: Stage, base: int) -> None:
    for x in stage.random.sample(range(40, WIDTH, 215), 5):
        scale, haze = stage.random.uniform(1.15, 1.9), stage.random.choice([0.42, 0.5, 0.58])
        stage.backdrop("hill", artwork.MOUNTAIN, x, base, scale, haze)


def _headland(stage: Stage, shore: int) -> None:
    """A village on the side away from the sun, with a lighthouse at its tip."""
    edge, inward = (0, 1) if stage.sun_x > WIDTH / 2 else (WIDTH, -1)
    length = stage.random.uniform(380, 480)
    profile = [(-0.4, 0), (-0.4, 120), (0.2, 120), (0.62, 34), (0.97, 26), (1.02, 0), (1.01, 0)]
    outline = rounded([(edge + inward * length * x, shore - y) for x, y in profile], 120)
    stage.fill("hill", "hill", outline, haze=0.2)
    stage.fill("hill", "gravel", _rectangle(edge, shore - 3, edge + inward * length * 1.03, shore))
    stage.backdrop("building", artwork.LIGHTHOUSE, edge + inward * length * 0.86, shore - 18, 0.14)
    for rise, houses in (68, 2), (40, 3), (12, 5):
        for index in range(houses):
            x = edge + inward * (index * 54 + stage.random.uniform(18, 32) + rise / 4)
            y = shore - rise + stage.random.uniform(-4, 4)
            stage.backdrop("building", artwork.COTTAGE, x, y, 0.085, haze=0.15)


def _ripples(stage: Stage, ys: Span) -> None:
    """Small waves all over the water, and a trail of glints under the sun."""
    for index in range(70):
        y, glint = stage.random.uniform(*ys), index % 3 == 0
        size = stage.scale_at(y)
        x = stage.random.gauss(stage.sun_x, 60 * size) if glint else stage.random.uniform(0, WIDTH)
        reach = stage.random.uniform(30, 80) * size
        lens = [x - reach, y, x, y - 2.5 * size, x + reach, y, x, y + 2.5 * size]
        stage.fill(None, "water++++" if glint else "water++", lens)


def _undergrowth(stage: Stage, ys: Span) -> None:
    for notation in [artwork.TUFT] * 16 + [artwork.FLOWERS] * 7:
        x, y = stage.random.uniform(0, WIDTH), stage.random.uniform(*ys)
        stage.backdrop("grass", notation, x, y, 0.8 * stage.scale_at(y))


def _joints(stage: Stage, top: int) -> None:
    """The lines between paving slabs, in perspective, down to the bottom edge."""
    for x in range(0, WIDTH, 80):
        near = x + (x - WIDTH / 2) * 0.12
        stage.fill(None, "paving-", [x, top, x + 0.6, top, near + 0.8, HEIGHT, near, HEIGHT], 0.3)


def _wave(random: Random, y: float, height: float) -> Floats:
    """A gently rolling line across the picture."""
    angles = _ACROSS / random.uniform(120, 190) + random.uniform(0, 2 * np.pi)
    return np.column_stack([_ACROSS, y + height * np.sin(angles)])


def _below(line: Floats, bottom: float = HEIGHT) -> Floats:
    return np.concatenate([line, [(line[-1, 0], bottom), (line[0, 0], bottom)]])


def _rectangle(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right, top, right, bottom, left, bottom]
