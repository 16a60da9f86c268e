"""A picture with what the evaluator saw in it: boxes, layers, supports and skews."""

from PIL import Image, ImageDraw

from edge.events import Sighting
from edge.tower.geometry import Block, centre

_SIDE = 1000
_COLOURS = {
    "placed": "#00e05a",
    "spare": "#35a7ff",
    "held": "#ff9d00",
    "moving": "#ff9d00",
    "aside": "#aaaaaa",
}


def annotated(
    image: Image.Image, roles: dict[Block, str], others: list[Sighting], caption: str
) -> Image.Image:
    zoom = _SIDE / max(image.size)
    out = image.resize((round(image.width * zoom), round(image.height * zoom)))
    pen = ImageDraw.Draw(out)

    def write(at: tuple[float, float], text: str, anchor: str, size: float) -> None:
        pen.text(at, text, "white", anchor=anchor, font_size=size, stroke_width=2, stroke_fill="black")

    def middle(block: Block) -> tuple[float, float]:
        x, y = centre(block.sighting.box)
        return zoom * x, zoom * y

    for sighting, role in [
        *((block.sighting, role) for block, role in roles.items()),
        *((each, each.state) for each in others),
    ]:
        pen.rectangle(box := [zoom * edge for edge in sighting.box], outline=_COLOURS[role], width=2)
        if role != "placed":
            write(((box[0] + box[2]) / 2, box[3] + 2), role, "mt", 13)
    for block in (block for block, role in roles.items() if role == "placed"):
        x0, y0, x1, _ = (zoom * edge for edge in block.sighting.box)
        for below in block.supports:
            pen.line([middle(block), middle(below)], "#ffe600", 2)
        pen.circle(middle(block), 3, "#ff2d2d")
        size = min(18.0, max(11.0, (x1 - x0) / 4))
        write((x0 + 4, y0 + 3), str(block.layer), "lt", size)
        if block.layer > 1:
            write((x1 - 4, middle(block)[1] + 5), f"{block.skew:.1f}", "rt", size)
    write((10, 10), caption, "lt", 18)
    return out
