"""Parquet in and out. pyarrow loads late, so a job that does not use it does not pay."""

from pathlib import Path


def parts(job, table="lineitem"):
    """A table's files in the order of their keys."""
    paths = Path(job.data, table).glob("*.parquet")
    return sorted(paths, key=lambda path: int(path.suffixes[0][1:]))


def plain(schema):
    """A schema that every peer accepts: nullable, and with plain strings."""
    import pyarrow

    types = {pyarrow.string_view(): "string", pyarrow.large_string(): "string"}
    return pyarrow.schema((f.name, types.get(f.type, f.type)) for f in schema)


def read(path):
    from pyarrow import parquet

    rows = parquet.ParquetFile(path).read()
    return rows.cast(plain(rows.schema))


def read_changes(job):
    """The job's source. JSON is parsed with the types of the same rows in Parquet."""
    if job.text is None:
        return read(job.changes)
    import pyarrow
    from pyarrow import json, parquet

    schema = plain(parquet.read_schema(job.changes))
    # pyarrow's JSON reader takes a date only as a timestamp.
    readable = {pyarrow.date32(): pyarrow.timestamp("s")}
    fields = [(f.name, readable.get(f.type, f.type)) for f in schema]
    options = json.ParseOptions(explicit_schema=pyarrow.schema(fields))
    return json.read_json(job.text, parse_options=options).cast(schema)


def export_batches(stream):
    """Writes out/ from an Arrow stream, which at scale 10 would not fit in memory."""
    import pyarrow
    from pyarrow import parquet

    Path("out").mkdir()
    batches = pyarrow.RecordBatchReader.from_stream(stream)
    options = {"compression": "snappy", "use_dictionary": False}
    with parquet.ParquetWriter("out/rows.parquet", batches.schema, **options) as writer:
        for batch in batches:
            writer.write_batch(batch)


def write_out(rows):
    from pyarrow import parquet

    Path("out").mkdir()
    parquet.write_table(rows, "out/result.parquet", compression="zstd")
