"""cotrust correct"""

import json
from argparse import Namespace
from dataclasses import replace

from edge.errors import UserError
from edge.events import Placement
from edge.formats import csv_writer, mcap_reader
from edge.formats.paths import SUFFIX, corrections_of


def run(options: Namespace) -> None:
    path = options.file
    if path.suffix.lower() != SUFFIX:
        raise UserError(f"{path} is no MCAP recording; in a CSV folder, edit blocks.csv")
    sheet = corrections_of(path)
    if options.reset:
        sheet.unlink(missing_ok=True)
    recording = mcap_reader.read(path)
    blocks = [
        replace(mark, t=mark.t - recording.start) for mark in recording.marks if isinstance(mark, Placement)
    ]
    if options.add is not None or options.change or options.remove:
        blocks = _corrected(blocks, options)
        (draft := sheet.with_name(f".{sheet.name}")).unlink(missing_ok=True)
        csv_writer.write_blocks(draft, blocks)
        draft.replace(sheet)
    elif any(given is not None for given in (options.layer, options.offset, options.by, options.collapsed)):
        raise UserError("no block is named; add --change ROW, or --add SECONDS")

    for row, block in enumerate(blocks, 1):
        said = {
            "t": round(block.t, 2),
            "layer": block.layer,
            "offset_mm": round(block.offset_mm, 2),
            "by": block.by,
        }
        if options.json:
            print(json.dumps({"row": row, **said, "collapsed": block.collapsed}))
        else:
            what = "collapse" if block.collapsed else f"layer {block.layer:2}  {block.offset_mm:+5.1f} mm"
            print(f"{row:4}  {block.t:8.1f} s  {what:18}  {block.by:6}{'  (first)' * (block.number == 1)}")
    if not options.json:
        print(
            f"These are from {sheet}. The recording is unchanged."
            if sheet.exists()
            else f"{len(blocks)} blocks, as recorded."
        )


def _corrected(blocks: list[Placement], options: Namespace) -> list[Placement]:
    if (row := options.change or options.remove or 0) > len(blocks):
        raise UserError(f"there are only {len(blocks)} rows; run it with no option to list them")
    given = {
        "layer": options.layer,
        "offset_mm": options.offset,
        "by": options.by,
        "collapsed": options.collapsed,
    }
    said = {name: value for name, value in given.items() if value is not None}
    if options.remove:
        if blocks.pop(row - 1).number == 1 and row <= len(blocks):
            blocks[row - 1].number = 1
    elif options.change:
        blocks[row - 1] = replace(blocks[row - 1], **said)
    elif options.layer is None and not options.collapsed:
        raise UserError("a new block needs its layer; add --layer, or --collapsed")
    else:
        blocks = sorted([*blocks, replace(Placement(options.add, 1, 0.0), **said)], key=lambda block: block.t)
    return blocks
