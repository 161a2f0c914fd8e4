"""Tables of sequences in Parquet files."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from enhancer_ray.errors import DataError, quote
from enhancer_ray.io.tables import Header, Renames, Rows, batch_rows
from enhancer_ray.io.text import Source, name_of

_BATCH_ROWS = 4096


def is_parquet(source: Source) -> bool:
    with suppress(OSError):  # The reader of text reports it.
        if source != "-" and Path(source).is_file():  # A look into a pipe would use up its start.
            with Path(source).open("rb") as stream:
                return stream.read(5) == b"PAR1\x15"  # A gene is named PAR1 too.
    return False


def read_parquet(source: Source, renames: Renames) -> Iterator[Rows]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    name = name_of(source)
    try:
        with pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False) as file:
            header = file.schema_arrow.names
            positions = Header(0, "", header).positions(name, renames)
            wanted = [header[place] for place in positions.values()]
            places = {column: place for place, column in enumerate(positions)}
            for batch in file.iter_batches(_BATCH_ROWS, columns=wanted, use_threads=False):
                cells = (batch[each].cast(pa.string()).fill_null("").to_pylist() for each in wanted)
                yield from batch_rows(((0, row) for row in zip(*cells, strict=True)), places)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{name}: cannot read this Parquet file: {quote(str(error), 99)}") from None
