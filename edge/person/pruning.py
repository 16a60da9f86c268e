"""Cuts a TFLite model down to some of its outputs. The interpreter would run every branch, wanted or not.

It edits the FlatBuffer in place, as 32-bit words, so that the Pi need not unpack and rebuild the model.
It checks nothing, and so is only for files whose hash is known.
"""

from collections.abc import Sequence

# Fields' numbers, in TFLite's schema. A graph and an operator have their inputs and outputs alike.
_GRAPHS, _INPUTS, _OUTPUTS, _OPERATORS = 2, 1, 2, 3


def pruned(model: bytes, outputs: Sequence[int]) -> bytes:
    """`outputs` are places in its list of outputs."""
    data = memoryview(bytearray(model))
    words, halves = data.cast("i"), data.cast("H")

    def target(at: int) -> int:
        return at + words[at] // 4

    def vector(table: int, field: int) -> range:
        """Where its items are. Its length is in the word before them."""
        fields = 2 * table - words[table] // 2 + 2
        first = target(table + halves[fields + field] // 4) + 1
        return range(first, first + words[first - 1])

    def rewrite(items: range, values: list[int]) -> None:
        for at, value in enumerate([len(values), *values], items.start - 1):
            words[at] = value

    graph = target(vector(target(0), _GRAPHS)[0])
    given, operators = vector(graph, _OUTPUTS), vector(graph, _OPERATORS)
    wanted = [words[given[place]] for place in outputs]
    needed, kept = set(wanted), list[int]()
    for operator in map(target, reversed(operators)):
        if any(words[at] in needed for at in vector(operator, _OUTPUTS)):
            needed.update(words[at] for at in vector(operator, _INPUTS))
            kept.insert(0, operator)
    rewrite(given, wanted)
    rewrite(operators, [4 * (operator - at) for at, operator in enumerate(kept, operators.start)])
    return bytes(data)
