"""The cotrust command. Only the command that is run gets imported, so that starting stays quick."""

import logging
import os
import signal
import sys
from importlib import import_module

from edge.errors import UserError
from host_tools.options import make_parser

# The extra that brings each library which the Pi does without.
_EXTRAS = {
    **dict.fromkeys(("mpremote", "mpy_cross"), "flash"),
    "cv2": "camera",
    "mujoco": "bench",
    **dict.fromkeys(("wfdb", "pyedflib", "pyxdf"), "formats"),
    **dict.fromkeys(("jinja2", "scipy"), "report"),
    **dict.fromkeys(("torch", "sklearn", "uv", "litert_torch", "ai_edge_quantizer"), "train"),
    **dict.fromkeys(("ultralytics", "torchvision"), "detector"),
}


def main(arguments: list[str] | None = None) -> int:
    options = make_parser().parse_args(arguments)
    os.umask(0o077)  # whatever we write may hold body signals
    logging.getLogger("cotrust").addHandler(logging.StreamHandler())
    # Our arrays are small. BLAS's idle threads would only spin, and cost memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as tidily as for Ctrl-C
    try:
        import_module(f"host_tools.commands.{options.command}").run(options)
        sys.stdout.flush()
    except UserError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        return _fail(
            f'this needs {error.name}; in a clone of cotrust, run pip install ".[{_EXTRAS[error.name]}]"'
        )
    except BrokenPipeError:  # as with | head
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        return _fail(f"{error.filename or 'a file'}: {error.strerror or error}; check path, rights and disk")
    except KeyboardInterrupt:
        return 130
    return 0


def _fail(message: str) -> int:
    print("cotrust:", *message.splitlines(), file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
