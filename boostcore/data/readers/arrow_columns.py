"""Arrow columns, converted from their many layouts to the few that all of Arrow supports."""

import copy
from itertools import accumulate
from typing import Any

import narwhals as nw
import numpy as np

from boostcore.data.readers.factors import Factor


def plain_layout(chunks: Any) -> Any:
    """Undo run-end encoding and views, which few of Arrow's own functions take."""
    pyarrow, layout = nw.dependencies.get_pyarrow(), str(chunks.type)
    if layout.startswith("run_end_encoded"):
        import pyarrow.compute as compute

        return plain_layout(compute.run_end_decode(chunks))
    if layout in ("string_view", "binary_view"):
        return chunks.cast(pyarrow.type_for_alias(f"large_{layout.removesuffix('_view')}"))
    return chunks


def python_values(chunks: Any) -> list[Any]:
    """Return the cells as Python objects, with pandas' intervals restored from Arrow's structs."""
    kind = getattr(chunks.type, "value_type", chunks.type)
    cells: list[Any] = chunks.to_pylist()
    if getattr(kind, "extension_name", None) != "pandas.interval":
        return cells
    interval = nw.dependencies.get_pandas().Interval
    return [cell and interval(cell["left"], cell["right"], kind.closed) for cell in cells]


def factorize(chunks: Any) -> Factor:
    """Factorize text, or join the dictionaries of a column's chunks."""
    pyarrow = nw.dependencies.get_pyarrow()
    if not pyarrow.types.is_dictionary(chunks.type):
        chunks = chunks.dictionary_encode()
    parts = chunks.chunks
    dictionary, indices = parts[0].dictionary, [part.indices.cast("int32") for part in parts]
    if not all(_share_memory(dictionary, part.dictionary) for part in parts[1:]):
        dictionary, indices = _join([part.dictionary for part in parts], indices)
    slots = pyarrow.chunked_array(indices).fill_null(-1).to_numpy()
    values = plain_layout(dictionary)
    return Factor(slots, len(values), lambda wanted: python_values(values.take(wanted)))


def _share_memory(first: Any, second: Any) -> bool:
    ours, theirs = (
        [len(array), array.offset, *(buffer and buffer.address for buffer in array.buffers())]
        for array in (first, second)
    )
    return ours == theirs


def _join(dictionaries: list[Any], indices: list[Any]) -> tuple[Any, list[Any]]:
    """Return one dictionary for all chunks, and their indices into it.

    Arrow's own function keeps the indices' type, however narrow, and refuses nulls and extensions.
    """
    pyarrow = nw.dependencies.get_pyarrow()
    entries = pyarrow.concat_arrays([plain_layout(it) for it in dictionaries])
    if isinstance(entries, pyarrow.ExtensionArray):
        # Arrow cannot compare these, so a value that several chunks have keeps several slots.
        slots = pyarrow.array(np.arange(len(entries), dtype=np.int32))
    else:
        coded = entries.dictionary_encode()
        entries, slots = coded.dictionary, coded.indices
    starts = accumulate(map(len, dictionaries), initial=0)
    return entries, [slots[start:].take(own) for own, start in zip(indices, starts, strict=False)]


def copy_table(table: Any) -> Any:
    """Return a table that shares no memory with this one, which may be a view of NumPy's."""
    pyarrow = nw.dependencies.get_pyarrow()
    # A deep copy would rebuild each buffer in Python, and keep the whole of a table that was cut.
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    copied = pyarrow.ipc.open_stream(sink.getvalue()).read_all()
    # An extension type that is not registered does not survive the stream.
    return copied if copied.schema.equals(table.schema) else copy.deepcopy(table)
