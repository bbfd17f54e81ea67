"""What the scenes are made of, as `notation` describes. Things all face right."""

from random import Random

_HEAD = """
    line skin-  8  2 138  3 150
    oval skin   4 158  12 13
    poly hair   9  -8 146  -12 168  4 176  20 167  13 162  2 163  -1 152
    mark face      15 156  14 161  9 161  1 158
"""
_LONG_HAIR = "poly hair 12  -8 172  4 160  -2 132  -22 134"
_STRIDE = """
    line skin-  7  12 113  28 97
    line shirt- 10  2 134  12 113
    line legs-  13  -2 86  -9 48  -27 14
    poly ink    4  -36 15  -24 15  -10 0  -29 0
    line legs   13  4 86  16 50  20 11
    poly ink    4  13 10  26 10  39 0  13 0
    mark far_arm   4 134  12 113  28 97
    mark far_leg   -2 86  -9 48  -27 14
    mark near_leg  4 86  16 50  20 11
"""
_SHIRT = """
    poly shirt  11  -13 144  16 144  16 80  -14 80
    line skin   7  -11 110  -13 87
    line shirt- 10  0 133  -11 110
    mark near_arm  0 133  -11 110  -13 87
"""
_DRESS = """
    line skin-  7  4 132  13 110  27 96
    line skin-  9  -3 70  -9 44  -23 10
    poly ink    4  -31 12  -20 11  -9 0  -25 0
    line skin   9  5 70  13 44  16 8
    poly ink    4  10 8  21 8  32 0  10 0
    poly shirt  10  -11 143  14 143  13 106  27 54  -26 54  -10 106
    box  shirt- 1  -11 103  14 108
    line skin   7  0 132  -9 110  -12 88
    mark far_arm   4 132  13 110  27 96
    mark near_arm  0 132  -9 110  -12 88
    mark far_leg   -2 86  -9 44  -23 10
    mark near_leg  4 86  13 44  16 8
"""
_WAVE = """
    line legs-  14  -7 84  -9 10
    line legs   14  9 84  11 10
    box  ink    5  -19 0  -2 9
    box  ink    5  4 0  24 9
    line skin   7  -22 110  -22 86
    line shirt- 10  -12 135  -22 110
    line skin   7  35 142  41 168
    line shirt- 10  14 135  35 142
    poly shirt  10  -17 144  20 144  18 78  -16 78
    mark far_arm   14 135  35 142  41 168
    mark near_arm  -12 135  -22 110  -22 86
    mark far_leg   9 84  10 47  11 10
    mark near_leg  -7 84  -8 47  -9 10
"""
_BACKPACK = "box wood 10  -28 100  -8 139"

RIDER = """
    line legs-  12  -20 100  8 80  -10 46
    box  ink    4  -17 36  4 44
    line legs   13  -20 100  4 62  0 24
    box  ink    4  -7 14  16 22
    line skin-  8  6 146  11 158
    line shirt  27  -18 107  2 139
    line skin   7  20 119  38 106
    line shirt- 10  3 139  20 119
    oval skin   13 165  12 13
    poly accent 10  -3 160  1 182  24 183  30 168  10 167
    mark face      24 161  23 165  18 165  10 162
    mark far_arm   6 141  23 121  40 108
    mark near_arm  3 139  20 119  38 106
    mark far_leg   -17 102  8 80  -10 46
    mark near_leg  -20 100  4 62  0 24
"""

_BICYCLE = """
    ring ink    6  -52 34  34
    ring ink    6  54 34  34
    line frame  5.5  -52 34  -6 30  -21 78  -52 34
    line frame  5.5  -21 78  38 82  -6 30
    line frame  5.5  54 34  34 96
    line ink    4.5  -21 78  -24 90
    line ink    5  34 96  33 103  46 104
    poly ink    5  -39 97  -9 95  -12 89  -36 87
    oval ink    -6 30  8 8
    oval ink    -52 34  4 4
    oval ink    54 34  4 4
"""


def _wheels(radius: float, *axles: float) -> str:
    discs = [("ink", 1), ("steel+", 0.56), ("steel-", 0.2)]
    return "\n".join(
        f"oval {paint} {x} {radius} {radius * size} {radius * size}"
        for x in axles
        for paint, size in discs
    )


_SALOON = """
    poly body   34  -156 80  -104 148  52 148  116 80
    box  body   24  -192 24  194 96
    box  body-  8  -192 24  194 44
    poly glass  9  -126 96  -92 135  -28 135  -28 96
    poly glass  9  -18 96  -18 135  42 135  82 96
    line body-  2.5  -23 90  -23 46
    line body-- 4  -8 82  8 82
    line body-- 4  -96 82  -80 82
    box  lamp   6  172 66  193 82
    box  brick  4  -193 66  -179 82
    box  steel  5  164 28  199 42
    box  steel  5  -197 28  -166 42
""" + _wheels(33, -116, 118)

_HATCHBACK = """
    poly body   38  -168 60  -144 160  40 160  106 76
    box  body   26  -168 24  170 100
    box  body-  8  -168 24  170 44
    poly glass  11  -140 100  -126 146  -52 146  -52 100
    poly glass  11  -42 100  -42 146  30 146  66 100
    line body-  2.5  -47 94  -47 46
    line body-- 4  -32 85  -16 85
    oval lamp   158 76  10 10
    box  brick  4  -169 66  -156 86
    box  steel  5  146 28  175 42
    box  steel  5  -173 28  -148 42
""" + _wheels(32, -102, 104)

_BUS = (
    """
    box  steel  8  -200 262  -20 284
    box  white  36  -350 60  350 270
    box  body   14  -350 30  350 138
    box  body-  6  -350 30  350 54
    box  white  0  -350 116  350 124
    """
    + "\n".join(f"box glass 10  {x} 152  {x + 84} 238" for x in range(-326, 100, 96))
    + """
    box  steel- 6  160 42  250 240
    box  glass  4  166 56  202 234
    box  glass  4  208 56  244 234
    poly glass  14  264 140  350 128  348 238  264 238
    box  lamp   6  330 70  351 92
    box  brick  4  -351 70  -338 102
    """
    + _wheels(44, -220, 90)
)

_DOG = """
    line fur-   8  -22 36  -16 18  -19 4  -14 4
    line fur-   8  22 36  30 4  35 4
    line fur    6  -32 50  -45 59  -49 73
    poly fur    16  -39 57  0 54  34 60  34 26  0 28  -38 33
    line fur    9  -29 40  -38 20  -38 4  -33 4
    line fur    9  20 38  17 4  22 4
    line fur    19  24 48  34 66
    line brick  4  20 60  37 51
    oval fur    37 71  14 12
    box  fur+   6  40 60  63 73
    oval ink    61 70  3.5 3.2
    oval ink    43 75  1.9 1.9
    poly fur--  8  26 84  38 81  32 57  21 64
"""

_FLEECE = """
    line slate- 7  -20 36  -19 3
    line slate- 7  30 36  32 3
    line slate  7.5  -32 36  -34 3
    line slate  7.5  18 36  17 3
    oval wool-  -53 62  8 8
    oval wool-  -30 42  18 16
    oval wool-  -4 39  19 16
    oval wool-  22 42  18 16
    oval wool   -36 58  17 18
    oval wool   -21 72  18 16
    oval wool   2 74  18 16
    oval wool   23 70  17 16
    oval wool   32 56  15 17
    oval wool   -2 54  38 21
"""
_HEAD_UP = """
    poly slate  12  38 88  58 90  76 62  62 54  40 68
    poly slate- 6  46 82  28 80  24 69  40 72
    oval wool   48 88  11 8
    oval white  57 75  2 2
"""
_HEAD_DOWN = """
    oval wool   41 46  14 16
    poly slate  12  42 44  62 44  70 6  54 2  42 26
    poly slate- 6  50 40  32 38  29 27  45 30
    oval wool   53 44  11 8
    oval white  58 28  2 2
"""

_SAILBOAT = """
    line wood-  9  0 50  0 490
    poly white  8  -10 478  -10 98  -196 98  -120 290
    poly accent 0  -10 190  -10 150  -175 150  -159 190
    poly sail   8  10 440  190 88  10 98
    poly brick  0  0 494  0 468  -46 481
    line wood-  8  0 92  -200 92
    box  white- 12  -90 50  50 82
    poly body   16  -216 60  236 70  160 0  -186 0
    poly white  2  -214 60  232 70  217 56  -208 47
"""
_TRAWLER = """
    line wood-  8  110 80  110 280
    line steel- 3  110 268  236 108
    line steel- 3  110 268  -40 196
    box  brick  4  -126 180  -88 244
    box  ink    2  -126 230  -88 244
    box  white  8  -150 60  30 190
    box  slate  5  -162 184  44 200
    box  glass  6  -130 128  -92 168
    box  glass  6  -78 128  -40 168
    box  glass  6  -26 128  14 168
    poly body   20  -240 82  60 84  262 120  192 0  -212 0
    poly white  3  -236 82  60 84  254 118  245 103  60 70  -232 68
    poly body-- 3  -216 18  202 18  190 0  -208 0
    ring white  7  -60 44  19
"""

_BIRD = """
    poly slate+ 4  -14 22  -40 26  -36 14  -12 13
    poly white  14  -26 20  4 29  28 24  18 9  -6 8
    oval white  22 24  8.5 7.5
    poly straw  0  29 27  41 22  29 20
    oval ink    24 26  1.3 1.3
"""
_WINGS_UP = f"""
    poly slate  8  2 22  16 24  22 46  10 66  4 44
    {_BIRD}
    poly slate++ 8  -12 19  12 19  4 46  -30 66  -14 42
"""
_WINGS_OUT = f"""
    poly slate  8  0 24  14 24  6 44  -22 54  -6 38
    {_BIRD}
    poly slate++ 8  -10 22  13 22  6 -2  -26 -18  -10 4
"""


def _gore(paint: str, width: float) -> str:
    """A balloon's envelope, narrowed to `width` of the whole."""
    half = [(38, 105), (60, 150), (172, 265), (204, 400), (150, 510), (56, 556)]
    outline = half + [(-x, y) for x, y in reversed(half)]
    return f"poly {paint} 200 " + " ".join(f"{x * width} {y}" for x, y in outline)


_BALLOON = f"""
    line wood-  6  -26 44  -36 116
    line wood-  6  26 44  36 116
    poly wood   8  -34 50  34 50  28 0  -28 0
    box  wood-  4  -37 42  37 54
    {_gore("accent", 1)}
    {_gore("white", 0.7)}
    {_gore("accent", 0.27)}
    poly accent- 4  -48 128  48 128  36 98  -36 98
"""

_OAK = """
    poly wood-  4  -19 0  19 0  11 60  10 220  -10 220  -11 60
    line wood-  11  0 110  52 190
    line wood-  10  0 130  -48 196
    oval leaf-  -74 226  66 58
    oval leaf-  72 222  70 60
    oval leaf-  0 240  80 62
    oval leaf   62 290  70 66
    oval leaf   -66 282  72 68
    oval leaf   0 330  80 74
    oval leaf   0 270  70 56
    oval leaf+  -26 346  40 34
    oval leaf+  -70 298  36 30
"""
_POPLAR = """
    poly wood-  3  -13 0  13 0  8 140  -8 140
    poly leaf-  160  0 70  104 120  70 330  0 480  -70 330  -104 120
    poly leaf   160  -10 104  58 140  46 330  0 474  -70 330  -100 130
    line wood-  10  0 60  0 210
    line wood-  7  0 130  32 176
    line wood-  7  0 160  -28 204
"""
_PINE = """
    box  wood-  3  -13 0  13 90
    poly pine-  14  -122 62  122 62  0 270
    poly pine   14  -122 62  20 62  0 270
    poly pine-  14  -98 158  98 158  0 346
    poly pine   14  -98 158  16 158  0 346
    poly pine-  12  -70 256  70 256  0 424
    poly pine   12  -70 256  12 256  0 424
"""

THING_ART: dict[str, list[str]] = {
    "person": [
        _STRIDE + _HEAD + _SHIRT,
        _STRIDE + _BACKPACK + _HEAD + _SHIRT,
        _LONG_HAIR + _HEAD + _DRESS,
        _HEAD + _WAVE,
    ],
    "bicycle": [_BICYCLE],
    "car": [_SALOON, _HATCHBACK],
    "bus": [_BUS],
    "boat": [_SAILBOAT, _TRAWLER],
    "balloon": [_BALLOON],
    "bird": [_WINGS_UP, _WINGS_OUT],
    "dog": [_DOG],
    "sheep": [_FLEECE + _HEAD_UP, _FLEECE + _HEAD_DOWN],
    "tree": [_OAK, _POPLAR, _PINE],
}
"""Each thing class, with its poses or models."""

# Scenery, which belongs to stuff classes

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
