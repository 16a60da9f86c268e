"""What is not a block: the wall, the table, clutter, shadows, a gripper and a person's arm."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from host_tools.sim.picture import surfaces
from host_tools.sim.picture.solids import Finish, Light, Solid
from host_tools.sim.picture.surfaces import Pixels
from host_tools.sim.picture.view import Array, View, turned

_ZOOM = 2  # flat shapes are drawn large and shrunk


def empty_room(view: View, rng: np.random.Generator) -> Pixels:
    width, height = view.size
    x, y = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    zoom = rng.uniform(0.3, 1.5) * 256 / max(view.size)
    wall = _surface(x * zoom + 0 * y, y * zoom + 0 * x, rng, plain=0.55)
    for _ in range(rng.integers(0, 12) * (rng.random() < 0.65)):
        _clutter(wall, rng)
    axes = turned(rng.uniform(0, np.pi) * (rng.random() < 0.7))
    u, v, w = (
        a * x + (b * y + c) for a, b, c in view.onto_plane(np.zeros(3), axes[:, 0], axes[:, 1]).tolist()
    )
    ahead, w = w > 1e-7, np.maximum(w, 1e-7)
    u, v = u / w, v / w
    away = u * float(axes[1, 0]) + v * float(axes[1, 1])
    on_table = ahead & (away < rng.choice([60, 200, 600, 3000])) & (away > -rng.choice([80, 300, 3000]))
    zoom = rng.uniform(0.25, 1.2) * min(2.0, view.block_px / 25)
    room = np.where(on_table[..., None], _surface(u * zoom + 9999, v * zoom + 9999, rng, plain=0.35), wall)
    for _ in range(rng.integers(0, 5) * (rng.random() < 0.4)):
        _clutter(room, rng)
    for _ in range(rng.integers(1, 6) * (rng.random() < 0.6)):
        round_thing(room, view, rng)
    return room


def cast_shadows(
    canvas: Pixels, solids: list[Solid], view: View, light: Light, depth: float, soft: float
) -> None:
    pen = ImageDraw.Draw(mask := Image.new("L", view.size))
    along = light.towards / max(light.towards[2], 0.3)
    for solid in solids:
        flat = view.project((solid.corners - solid.corners[:, 2:] * along) * (1, 1, 0))
        for side in ((0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4)):
            pen.polygon(flat[list(side)].ravel().tolist(), 255)
    canvas *= 1 - depth / 255 * np.asarray(mask.filter(ImageFilter.BoxBlur(soft)), np.float32)[..., None]


def dapple(size: tuple[int, int], rng: np.random.Generator) -> Pixels:
    """Uneven light, and the shadows of what is out of the picture."""
    patches = Image.fromarray(rng.normal(1, rng.uniform(0, 0.16), rng.integers(2, 6, 2)).astype(np.float32))
    light = np.asarray(patches.resize(size, Image.Resampling.BILINEAR)) * rng.uniform(0.7, 1.2)
    if rng.random() < 0.3:
        pen = ImageDraw.Draw(mask := Image.new("L", size))
        pen.polygon((rng.uniform(-0.3, 1.3, (4, 2)) * size).ravel().tolist(), int(rng.uniform(30, 130)))
        light = light * _let_through(mask, rng.uniform(0.002, 0.04) * size[0])
    return (light[..., None] * rng.normal(1, 0.04, 3)).astype(np.float32)


def shade(light: Pixels, near: Array, block_px: float, rng: np.random.Generator) -> None:
    """The hard shadow of a hand or a gripper, across the blocks at a pixel."""
    pen = ImageDraw.Draw(mask := Image.new("L", light.shape[1::-1]))
    ends = near + rng.normal(0, 1.5 * block_px, (3, 2))
    pen.line(ends.ravel().tolist(), int(rng.uniform(40, 130)), round(block_px * rng.uniform(0.2, 1.5)))
    light *= _let_through(mask, 0.1 * block_px * rng.random() ** 2)[..., None]


def gripper(block: Solid, gap: float, rise: float, rng: np.random.Generator) -> list[Solid]:
    """Two fingers `gap` from the block's sides and `rise` above their grip, their hand, and the arm."""
    finger, hand = (
        Finish(
            np.full(3, rng.uniform(15, 225), np.float32) if rng.random() < 0.7 else surfaces.colour(rng),
            seam=rng.uniform(-0.2, 0.4) * (rng.random() < 0.5),
        )
        for _ in range(2)
    )
    hand = finger if rng.random() < 0.4 else hand
    across = int(rng.random() < 0.25)  # it grips from the front and the back
    thick, wide, long = rng.uniform(1.5, 7), rng.uniform(5, 17), rng.uniform(22, 45)
    tip = block.half[2] * rng.uniform(-0.8, 0.4) + rise
    reach = block.half[across] + gap + thick
    palm = np.array([reach + thick + rng.uniform(0, 15), rng.uniform(12, 30), rng.uniform(6, 30)])
    wrist = rng.uniform(10, 38)
    parts = [
        *(((side * reach, 0, tip + long), (thick, wide, long), finger) for side in (-1, 1)),
        ((0, 0, tip + 2 * long + palm[2]), palm, hand),
        ((0, 0, tip + 2 * long + 2 * palm[2] + 200), (wrist, wrist, 200), hand),
    ]
    axes = block.axes @ turned(across * np.pi / 2)
    return [Solid(block.centre + axes @ at, np.array(half), finish, axes) for at, half, finish in parts]


def reach_in(canvas: Pixels, owners: Pixels, to: Array, block_px: float, rng: np.random.Generator) -> None:
    """A hand at a pixel, on an arm from outside the picture."""
    angle = rng.uniform(0, 2 * np.pi)
    back, aside = np.array([(np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))]) * block_px
    limbs = [(to + 1.8 * back, to + 2.8 * back, 1.9), (to + 3 * back, to + 60 * back, 1.4)]
    for finger in np.arange(-2, 2) + 0.5:
        tip = to + finger * aside * rng.uniform(0.4, 0.7) + rng.uniform(-0.4, 0.8) * back
        limbs.append((tip, to + 1.7 * back + 0.45 * finger * aside, 0.42))
    sleeve = [(to + rng.uniform(3.5, 7) * back, to + 60 * back, 1.9)]
    skin = surfaces.skin(rng) if rng.random() < 0.8 else surfaces.colour(rng)
    for parts, colour in ((limbs, skin), (sleeve, surfaces.colour(rng))):
        pen = ImageDraw.Draw(mask := _sheet(canvas))
        for start, end, thickness in parts:
            radius = thickness * block_px * _ZOOM / 2
            pen.line((np.r_[start, end] * _ZOOM).tolist(), 255, round(2 * radius))
            for point in (start, end):
                pen.circle((point * _ZOOM).tolist(), radius, 255)
        owners[_lay(canvas, mask, colour, rounded=0.2 * block_px) > 0.5] = -1


def _surface(u: Pixels, v: Pixels, rng: np.random.Generator, plain: float) -> Pixels:
    contrast = 0.015 if rng.random() < plain else rng.uniform(0.15, 0.6) ** 2
    colour = surfaces.colour(rng)
    tint = ((colour + 20) * contrast * rng.normal(1, 0.2, 3)).astype(np.float32)
    return colour + surfaces.sample(surfaces.any_pattern(rng), u, v)[..., None] * tint


def _clutter(canvas: Pixels, rng: np.random.Generator) -> None:
    pen = ImageDraw.Draw(mask := _sheet(canvas))
    at = rng.uniform(-0.1, 1, 2) * mask.size
    short = rng.uniform(0.01, 0.2) * mask.width
    match rng.integers(5):
        case 0:
            pen.rectangle(np.r_[at, at + rng.permutation([short, short * rng.uniform(3.5, 9)])].tolist(), 255)
        case 1:
            pen.ellipse(np.r_[at, at + short * rng.uniform(0.5, 1.6, 2)].tolist(), 255)
        case 2:
            pen.polygon((at + rng.normal(0, short, (rng.choice([3, 5, 6]), 2))).ravel().tolist(), 255)
        case 3:  # a mug, a screen, a carton
            size = mask.width * rng.uniform(0.25, 0.6) * rng.uniform(0.6, 1.6, 2)
            pen.rounded_rectangle(np.r_[at, at + size].tolist(), short / 3 * rng.random(), 255)
        case _:
            ends = at + rng.normal(0, mask.width / 3, (3, 2))
            pen.line(ends.ravel().tolist(), 255, int(rng.integers(1, 6 * _ZOOM)))
    _lay(canvas, mask, surfaces.colour(rng), rounded=short / 12 * (rng.random() < 0.3))


def round_thing(canvas: Pixels, view: View, rng: np.random.Generator, near: Array | None = None) -> None:
    """A can, a bottle or a ball of about a block's size: on the table, or with its top `near` a pixel."""
    radius = view.block_px * rng.uniform(0.3, 1.1)
    tall = radius * rng.uniform(1, 8) * (rng.random() < 0.8)
    # How round its top and its foot look.
    top, foot = (
        rng.choice([1.0, rng.uniform(0.1, 0.4)]) if tall else 1.0,
        rng.uniform(0.15, 0.4) if tall else 1.0,
    )
    at_x, at_y = rng.uniform(0, view.size[0]), view.table_y - view.block_px * rng.uniform(0, 3)
    if near is not None:
        at_x, at_y = (near + rng.normal(0, 0.6 * view.block_px, 2) + (0, tall)).tolist()
    left, high = max(0, int(at_x - radius) - 1), max(0, int(at_y - tall - radius) - 1)
    patch = canvas[high : max(0, int(at_y + radius) + 2), left : max(0, int(at_x + radius) + 2)]
    x = (left + np.arange(patch.shape[1]) + 0.5 - at_x) / radius
    y = (high + np.arange(patch.shape[0])[:, None] + 0.5 - at_y) / radius
    out = np.maximum(y, 0) / foot + np.minimum(y + tall / radius, 0) / top
    reach = np.hypot(x, out)
    facing = np.sqrt(np.maximum(1 - reach**2, 0))
    shade = 1 + rng.uniform(0.15, 0.6) * (facing - 1) + rng.normal(0, 0.15) * x - 0.15 * out
    lid = np.hypot(x, (y + tall / radius) / top) < (top < 1)
    lit = np.where(lid, rng.uniform(0.6, 1.3), shade)[..., None] * surfaces.vivid(rng)
    patch += ((1 - reach) * radius + 0.5).clip(0, 1)[..., None] * (lit - patch)


def _let_through(shadow: Image.Image, soft: float) -> Pixels:
    return 1 - np.asarray(shadow.filter(ImageFilter.BoxBlur(float(soft))), np.float32) / np.float32(255)


def _sheet(canvas: Pixels) -> Image.Image:
    return Image.new("L", (canvas.shape[1] * _ZOOM, canvas.shape[0] * _ZOOM))


def _lay(canvas: Pixels, mask: Image.Image, colour: Pixels, rounded: float) -> Pixels:
    """Paint through a mask, darker towards its edge if it is `rounded`. Returns the mask's cover."""
    small = mask.reduce(_ZOOM)
    cover = np.asarray(small, np.float32) / np.float32(255)
    if area := small.getbbox():
        where = np.s_[area[1] : area[3], area[0] : area[2]]
        shade = (
            np.asarray(small.filter(ImageFilter.BoxBlur(float(rounded))), np.float32)[where]
            if rounded
            else 255
        )
        lit = (0.4 + 0.6 / 255 * np.asarray(shade, np.float32))[..., None] * colour
        canvas[where] += cover[where][..., None] * (lit - canvas[where])
    return cover
