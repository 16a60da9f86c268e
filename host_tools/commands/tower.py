"""cotrust tower"""

import json
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from tqdm import tqdm

from edge import bundle
from edge.errors import UserError
from edge.events import Crop, Detections, Sighting
from edge.formats import labels, mcap_file, video
from edge.formats.image import image_of, images_in, read_image
from edge.runtime import Model
from edge.tower import glance
from edge.tower.eye import Eye
from edge.tower.geometry import survey
from edge.tower.lens import Lens, read_lens
from edge.tower.measure import measure
from edge.tower.tracker import Tower
from host_tools.drawing import annotated
from host_tools.folders import new_folder

_FPS = 10.0
_STEP_S = 3.0  # photographs have no times; this is one step of a task


class Look(NamedTuple):
    name: str
    image: Image.Image
    seen: Detections
    trouble: str = ""
    t: float | None = None  # in a video or a recording


def run(options: Namespace) -> None:
    model, tower = bundle.load("detector", options.detector).model, Tower(options.block_mm, options.blocks)
    lens = read_lens(options.calibration) if options.calibration else None
    paths = [path for given in options.images for path in (images_in(given) if given.is_dir() else [given])]
    if not paths:
        raise UserError(f"{options.images[0]} holds no pictures; name a folder that does")
    with ExitStack() as stack:
        drawn, proposed = (
            folder and stack.enter_context(new_folder(folder)) for folder in (options.draw, options.propose)
        )
        for number, look in enumerate(_looks(paths, model, lens, tower, options.block_mm)):
            name = f"{number:04d}-{Path(look.name).stem}"
            _report(look, tower, options, drawn and drawn / f"{name}.jpg")
            if proposed:
                for kind in ("images", "labels"):
                    (proposed / kind).mkdir(exist_ok=True)
                look.image.save(path := proposed / "images" / f"{name}.jpg", quality=95)
                labels.write_labels(
                    labels.label_of(path), [each.box for each in look.seen.blocks], look.image.size
                )
        if proposed:
            (proposed / "classes.txt").write_text("block\n")
            (proposed / "README.txt").write_text(
                "These labels are the model's own proposals. Correct them before you train on them.\n"
            )


def _looks(
    paths: list[Path], model: Model, lens: Lens | None, tower: Tower, block_mm: float
) -> Iterator[Look]:
    """Each picture, once the tower has taken it in. Of a video, those in which F changes."""
    clock = 0.0
    for path in paths:
        if path.suffix.lower() in video.SUFFIXES:
            eye, start = Eye(model, block_mm, lens, live=False), clock
            for t, image in tqdm(
                video.read_video(path, _FPS), str(path), unit=" frames", delay=2, disable=None
            ):
                before, event = tower.risk.vector, eye.watch(image, clock := start + t)
                if isinstance(event, Detections):
                    tower.see(event)
                    if tower.risk.vector != before or not t:
                        yield Look(str(path), image, event, t=t)
            continue
        for at, image in _crops(path) if path.suffix.lower() == ".mcap" else [(None, read_image(path))]:
            if lens and not lens.fits(image.size):
                raise UserError(
                    f"{path} is not shaped like the calibrated camera's pictures; leave --calibration out"
                )
            clock += _STEP_S
            seen = Detections(clock, clock, measure(model, image, lens), metric=bool(lens))
            trouble = glance.fault(image, glance.small(image)).replace(
                glance.BLANK, ""
            )  # that is an empty table
            if not trouble:
                tower.see(seen, image.width / 2)
            yield Look(str(path), image, seen, trouble, at)


def _crops(path: Path) -> Iterator[tuple[float | None, Image.Image]]:
    from edge.formats import mcap_reader

    start, crop = mcap_reader.read(path).start, None
    for crop in mcap_file.stored_events(path, "/crop".__eq__):
        assert isinstance(crop, Crop)
        yield crop.t - start, image_of(crop.jpeg)
    if not crop:
        raise UserError(f"{path} holds no crops; set study.crops, or use cotrust replay --topic tower")


def _report(look: Look, tower: Tower, options: Namespace, picture: Path | None) -> None:
    others: list[Sighting] = [each for each in look.seen.blocks if each.state != "still"]
    blocks = survey(
        [each for each in look.seen.blocks if each.state == "still"], options.block_mm, look.seen.metric
    )
    roles = {block: "placed" if tower.holds(block) else "spare" for block in blocks}
    risk = [round(value, 2) for value in tower.risk.vector]
    words = "F = " + " ".join(f"{value:g}" for value in risk)
    if picture:
        annotated(look.image, roles, others, look.trouble or words).save(picture, quality=90)
    if options.json:
        found = [
            {
                "box": block.sighting.box,
                "layer": block.layer,
                "skew": round(block.skew, 2),
                "offset_mm": round(block.offset_mm, 2),
                "role": role,
            }
            for block, role in roles.items()
        ]
        more = {"t": round(look.t, 2)} if look.t is not None else {}
        more |= {"trouble": look.trouble} if look.trouble else {}  # type: ignore[dict-item]
        print(
            json.dumps(
                {
                    "image": look.name,
                    "blocks": found,
                    "risk": risk,
                    "held": [each.box for each in others if each.state == "held"],
                    **more,
                }
            )
        )
        return
    when = "" if look.t is None else f" at {look.t:.1f} s"
    print(
        f"{look.name}{when}: {len(blocks)} block{'s' * (len(blocks) != 1)}{', collapsed' * tower.collapsed}"
    )
    for block, role in roles.items():
        box = " ".join(f"{edge:6.1f}" for edge in block.sighting.box)
        print(
            f"  {role:6}  layer {block.layer:2}  offset {block.offset_mm:+5.1f} mm  "
            f"skew {block.skew:5.1f} mm  box {box}"
        )
    print(f"  not counted: {look.trouble}" if look.trouble else f"  {words}")
