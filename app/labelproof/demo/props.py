"""Scenery, in the notation of `sketch`. It belongs to stuff classes."""

from random import Random

CLOUDS = [
    """
    box  cloud  22  -100 0  100 34
    oval cloud  -44 34  32 28
    oval cloud  4 44  40 38
    oval cloud  50 31  27 23
    """,
    """
    box  cloud  18  -124 0  118 27
    oval cloud  -66 25  28 20
    oval cloud  -22 34  35 31
    oval cloud  34 27  38 23
    """,
]

MOUNTAIN = """
    poly mountain  0  -150 0  0 100  150 0
    poly mountain- 0  0 100  150 0  40 0  10 50  14 70
    poly cloud     0  0 100  30 80  14 83  0 74  -12 83  -33 78
"""

BUSH = """
    poly hedge- 30  -84 0  -92 52  -40 72  -20 0  -80 -1
    poly hedge- 30  20 0  40 78  92 54  86 0  82 -1
    box  hedge- 4  -80 0  80 24
    oval hedge  -24 46  42 44
    oval hedge  26 40  38 38
    box  hedge  14  -60 0  60 44
    oval hedge+ -32 62  17 14
"""

FLOWERS = """
    line hedge  2  0 0  -1 17
    line hedge  2  -5 0  -12 11
    line hedge  2  5 0  12 12
    oval petal  -1 19  3.6 3.6
    oval petal  -13 13  3 3
    oval petal  13 14  3 3
"""

TUFT = "poly grass- 0  -8 0  -13 12  -4 4  -1 18  3 4  12 13  8 0"

STREET_LAMP = """
    box  slate  3  -9 0  9 46
    box  slate  0  -4 0  4 300
    poly lamp   2  -11 300  11 300  18 336  -18 336
    box  slate  2  -13 295  13 302
    poly slate  2  -24 334  24 334  0 356
"""

FENCE = """
    box  white- 0  -100 30  100 42
    box  white- 0  -100 66  100 78
    poly white  2  -107 0  -93 0  -93 92  -100 101  -107 92
    poly white  2  107 0  93 0  93 92  100 101  107 92
"""

BARN = """
    oval slate+ 320 470  74 66
    box  gravel 0  250 0  390 470
    box  gravel- 0  350 0  390 470
    poly brick  0  -260 0  260 0  260 270  170 420  0 500  -170 420  -260 270
    line white  24  -276 250  -172 424  0 506  172 424  276 250
    box  white  0  -112 0  112 226
    box  brick- 0  -96 0  96 210
    line white  13  -94 8  94 206
    line white  13  94 8  -94 206
    box  white  0  -46 296  46 388
    box  slate  0  -33 309  33 375
"""

LIGHTHOUSE = """
    poly white  0  -90 0  90 0  56 600  -56 600
    poly brick  0  -83 120  83 120  76 240  -76 240
    poly brick  0  -70 360  70 360  63 480  -63 480
    box  lamp   0  -42 610  42 700
    box  slate  0  -6 610  6 700
    box  slate  6  -80 592  80 620
    poly slate  6  -68 696  68 696  0 776
    box  slate  16  -20 -4  20 76
"""

COTTAGE = """
    box  wall+  0  -170 -40  170 210
    poly roof   6  -200 200  200 200  130 330  -130 330
    box  window 0  -124 84  -64 156
    box  window 0  64 84  124 156
    box  wood-  0  -30 -40  30 150
"""

BAY = 130
"""The width that a town house needs for each column of windows."""


def town_house(random: Random, bays: int) -> str:
    """A house that starts at x = 0, with a door or a shop below and any of three roofs."""
    width, floors = bays * BAY + 40, random.choice([1, 2, 2, 2, 3])
    top = 270 + floors * 150
    roofs = [
        (124, f"poly roof 0  -8 {top}  {width + 8} {top}  {width - 50} {top + 96}  50 {top + 96}"),
        (112, f"poly roof 0  -12 {top}  {width + 12} {top}  {width / 2} {top + 130}"),
        (62, f"box wall- 0  0 {top}  {width} {top + 36}"),
    ]
    chimney, roof = random.choice(roofs)
    lines = [
        f"box wall-- 0  {width - 110} {top}  {width - 72} {top + chimney}",
        roof,
        f"box wall 0  0 0  {width} {top}",
        f"box wall+ 0  -6 {top - 14}  {width + 6} {top + 2}",
        f"box wall- 0  0 0  {width} 26",
        f"box wall+ 0  0 246  {width} 256",
        "box wall+ 0  40 0  130 192",
        "box roof 0  50 0  120 182",
    ]
    for x in range(55, width - 60, BAY):
        for y in range(294, top - 100, 150):
            pane = random.choice(["window", "glass+"])
            lines += [
                f"box wall++ 0  {x - 7} {y - 9}  {x + 67} {y + 95}",
                f"box {pane} 0  {x} {y}  {x + 60} {y + 88}",
                f"box wall++ 0  {x} {y + 54}  {x + 60} {y + 57}",
            ]
    lines += [f"box wall+ 0  162 52  {width - 32} 192", f"box window 0  170 60  {width - 40} 184"]
    if random.random() < 0.6:
        stripes = 2 * bays + 1
        step = (width - 170) / stripes
        for index in range(stripes):
            left, paint = 150 + index * step, "white" if index % 2 else "accent"
            lines.append(f"box {paint} 0  {left} 172  {left + step} 222")
            lines.append(f"oval {paint}  {left + step / 2} 172  {step / 2} 12")
    return "\n".join(lines)
