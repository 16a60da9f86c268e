"""cotrust calibrate camera"""

import json
from argparse import Namespace
from dataclasses import asdict
from itertools import islice

from PIL import Image

from edge import control
from edge.disk import replace_file
from edge.errors import UserError
from edge.formats.image import read_image
from edge.site import DEFAULT_STATE, Site
from edge.sources.capture import frames
from edge.tower import lens
from host_tools import chessboard
from host_tools.board.ports import borrowed
from host_tools.folders import new_file
from host_tools.sites import site_if_any

_EXPOSED = 15  # frames, for the exposure to settle


def run(options: Namespace) -> None:
    if options.board:
        with new_file(options.board, "--board") as draft:
            chessboard.write_page(draft)
        print(
            f"Print {options.board} at 100% on stiff card. Stand it upright where the blocks' fronts will be."
        )
        return
    site = site_if_any(options.config)
    images = {path: read_image(path) for path in options.images} or {"the camera's picture": _taken(site)}
    first = next(iter(images.values()))
    if len({image.size for image in images.values()}) > 1:
        raise UserError("the pictures differ in size; take them all with the one camera")
    result = chessboard.fit(
        [chessboard.corners_in(image, name) for name, image in images.items()], first.size, options.square_mm
    )

    path = options.out or (site.state if site else DEFAULT_STATE) / lens.FILE
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    picture = path.with_suffix(".check.png")
    # Only the board is kept, and nothing of the room.
    low, high = result.corners.min((0, 1)), result.corners.max((0, 1))
    area = tuple(round(edge) for edge in (*(low - (high - low) / 3), *(high + (high - low) / 3)))
    (shown := Image.new("RGB", first.size, "grey")).paste(first.crop(area), area[:2])
    chessboard.picture(shown, result, options.square_mm).save(picture)
    replace_file(path, json.dumps({"format": lens.FORMAT, **asdict(result.lens)}).encode())
    if site and not options.out:
        control.ask(site.state, lend="camera", briefly=True)

    figures = {
        name: round(getattr(result, name), 4) for name in ("mm_per_pixel", "roll", "taper", "error_mm")
    }
    if options.json:
        print(json.dumps({"path": str(path), "picture": str(picture), "k1": result.lens.k1, **figures}))
        return
    print(f"Scale       {result.mm_per_pixel:.3f} mm a pixel")
    size = f"{abs(result.taper):.1%} {'larger' if result.taper > 0 else 'smaller'}"
    print(f"Tilt        rolled by {result.roll:.1f}°; the top looks {size} than the foot")
    print(f"Distortion  {result.lens.k1:+.1%} at the picture's sides")
    print(f"The corners fit to {result.error_mm:.2f} mm.")
    print(f"Saved {path}; {picture} shows it, with the room greyed out.")


def _taken(site: Site | None) -> Image.Image:
    if not site or not (camera := site.camera):
        raise UserError(
            "there is no fixed camera to take a picture with; name a photograph, or a site with --config"
        )
    with borrowed(site, "camera"):
        pictures = frames(str(camera.source), camera.number, camera.fps)
        taken = [frame[1].convert("RGB") for frame in islice(pictures, _EXPOSED) if frame]
        del pictures  # which closes the camera, before the service wants it back
    if not taken:
        raise UserError("the camera gives no picture; run cotrust doctor")
    return taken[-1]
