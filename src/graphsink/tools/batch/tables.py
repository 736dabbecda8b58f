"""Runs a Parquet file: each row is a sample, and its outputs take the place of its inputs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from graphsink.errors import Error, FileError, InputError
from graphsink.runtime.om import replacing
from graphsink.tools.batch.batcher import Batcher, Result
from graphsink.tools.batch.columns import Reader, nested_lists, stored_dtype
from graphsink.tools.batch.signature import Sample
from graphsink.tools.batch.stamps import PARQUET_KEY, Stamp

ERROR_COLUMN = "graphsink_error"
ROWS_AT_ONCE = 512
ROWS_REPORTED = 10


def run_table(batcher: Batcher, source: Path, output: Path, stamp: Stamp) -> str:
    """Gives a report of the rows that failed, if any did."""
    try:
        with open(source, "rb") as file, parquet.ParquetFile(file) as table:
            return _Table(batcher, table.schema_arrow).run(table, output, stamp)
    except pa.ArrowException as error:
        raise FileError(f"cannot read '{source}' as Parquet: {error}") from None


class _Table:
    def __init__(self, batcher: Batcher, schema: Any) -> None:
        self._batcher, signature = batcher, batcher.signature
        batched = signature.batch_dim is not None
        for name in signature.inputs:
            if schema.names.count(name) != 1:
                hint = f"its columns are {', '.join(map(repr, schema.names))}"
                raise InputError(f"it needs one column named '{name}'", hint=hint)
        self._readers = {
            name: Reader(port, schema.field(name).type, batched)
            for name, port in signature.inputs.items()
        }
        self._carried = [i for i, name in enumerate(schema.names) if name not in self._readers]
        dropped = batched and any(reader.bare for reader in self._readers.values())
        self._outputs: dict[str, tuple[np.dtype[Any], int]] = {
            name: (stored_dtype(port), len(port.shape) - dropped)
            for name, port in signature.outputs.items()
        }
        fields = [schema.field(i) for i in self._carried]
        for field in fields:
            if field.name in (*self._outputs, ERROR_COLUMN):
                message = f"its column '{field.name}' has the name of an output column"
                raise InputError(message, hint="rename the column")
        fields += [(name, nested_lists([], *form).type) for name, form in self._outputs.items()]
        self._schema = pa.schema([*fields, (ERROR_COLUMN, pa.string())])

    def run(self, table: Any, output: Path, stamp: Stamp) -> str:
        report: list[str] = []
        done = failed = 0
        with replacing(output) as file, parquet.ParquetWriter(file, self._schema) as writer:
            for rows in table.iter_batches(ROWS_AT_ONCE):
                by_row = dict(self._batcher.run(self._samples(rows)))
                results = [by_row[row] for row in range(len(rows))]
                writer.write_batch(self._written(rows, results))
                bad = [(i, r) for i, r in enumerate(results, done) if isinstance(r, Error)]
                report += [f"  row {i}: {r.message}" for i, r in bad[: ROWS_REPORTED - len(report)]]
                done, failed = done + len(rows), failed + len(bad)
            stamp = stamp._replace(sample=None) if failed else stamp
            writer.add_key_value_metadata({PARQUET_KEY: stamp.encode()})
        heading = f"{failed} of {done} rows failed; the output's column {ERROR_COLUMN} says why"
        return "\n".join([heading, *report]) if failed else ""

    def _samples(self, rows: Any) -> Iterator[tuple[int, Sample | Error]]:
        for row in range(len(rows)):
            try:
                arrays = {n: r.read(rows[n].slice(row, 1)) for n, r in self._readers.items()}
                yield row, self._batcher.signature.sample(arrays)
            except Error as error:
                yield row, error

    def _written(self, rows: Any, results: list[Result]) -> Any:
        columns = [rows.column(i) for i in self._carried]
        for name, form in self._outputs.items():
            arrays = [None if isinstance(result, Error) else result[name] for result in results]
            columns.append(nested_lists(arrays, *form))
        errors = [result.message if isinstance(result, Error) else None for result in results]
        return pa.record_batch([*columns, pa.array(errors, pa.string())], schema=self._schema)
