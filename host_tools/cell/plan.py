"""What a virtual cell is asked to do."""

from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path

from edge.errors import UserError
from host_tools.cell.faults import FAULTS
from host_tools.formats.channels import Choices


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    replay: Path | None = None
    choices: Choices = field(default_factory=Choices)
    poll: bool = True  # whether the virtual cabinet is on the line
    micropython: str | None = None
    blank: bool = False  # the board is new, and in its boot loader
    faults: tuple[str, ...] = ()  # injected in turn
    conduct: bool = False  # a suit too, on a person who answers the robot
    restless: bool = False  # the camera never holds still, so the detector never rests
    timed: bool = False  # the devices say when they send each sample

    @classmethod
    def of(cls, options: Namespace, poll: bool) -> "Plan":
        if Choices.of(options) != Choices() and not options.replay:
            raise UserError("--channel, --rate and --unit describe a recording; name one with --replay")
        if unknown := set(options.fault) - {*FAULTS, "all"}:
            raise UserError(f"there is no fault {unknown.pop()!r}; name all, or one of {', '.join(FAULTS)}")
        faults = FAULTS if "all" in options.fault else tuple(options.fault)
        return cls(
            options.seed,
            options.replay,
            Choices.of(options),
            poll,
            options.micropython,
            getattr(options, "blank", False),
            faults,
            options.conduct,
        )
