"""Runs a TFLite model by the names of its inputs. The one place that imports an interpreter.

It imports nothing of ours, so that the export gate can run it under the other interpreter.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

try:
    from ai_edge_litert.interpreter import Interpreter

    NAME = "ai-edge-litert"
except ImportError:
    from tflite_runtime.interpreter import Interpreter

    NAME = "tflite-runtime"

Tensors = Mapping[str, NDArray[Any]]


class Model:
    def __init__(self, content: bytes | Path) -> None:
        """A file is mapped, and not held in memory."""
        source = {"model_path": str(content)} if isinstance(content, Path) else {"model_content": content}
        with silenced(sys.__stderr__):  # the interpreter greets there, and has no switch for it
            self._interpreter = interpreter = Interpreter(**source, num_threads=1)
            interpreter.allocate_tensors()
        if interpreter.get_signature_list():  # whose own runner would resize and allocate at every call
            signature = interpreter.get_signature_runner()
            inputs, outputs = signature.get_input_details(), signature.get_output_details()
        else:
            inputs, outputs = (
                {each["name"]: each for each in side}
                for side in (interpreter.get_input_details(), interpreter.get_output_details())
            )
        self.shapes = {name: about["shape"].tolist() for name, about in inputs.items()}
        self._inputs, self._outputs = (
            {name: about["index"] for name, about in side.items()} for side in (inputs, outputs)
        )

    def __call__(self, inputs: Tensors) -> Tensors:
        for name, index in self._inputs.items():
            self._interpreter.set_tensor(index, inputs[name])
        self._interpreter.invoke()
        return {name: self._interpreter.get_tensor(index) for name, index in self._outputs.items()}

    def each(self, batch: Tensors) -> list[Tensors]:
        """Run every row of a batch in turn."""
        count = len(next(iter(batch.values())))
        return [self({name: rows[at : at + 1] for name, rows in batch.items()}) for at in range(count)]


@contextmanager
def silenced(stream: Any) -> Iterator[None]:
    """Discard what is written to a standard stream, by C libraries too."""
    stream.flush()
    saved = os.dup(stream.fileno())
    with open(os.devnull, "w") as null:
        os.dup2(null.fileno(), stream.fileno())
    try:
        yield
    finally:
        stream.flush()
        os.dup2(saved, stream.fileno())
        os.close(saved)
