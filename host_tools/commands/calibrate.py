"""cotrust calibrate"""

from argparse import Namespace
from importlib import import_module


def run(options: Namespace) -> None:
    import_module(f"host_tools.commands.calibrate_{options.kind}").run(options)
