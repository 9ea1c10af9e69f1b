"""DuckDB has no table here. It reads the plain files and writes the whole result."""

import duckdb


def literal(text):
    return "'" + text.replace("'", "''") + "'"


def query(job):
    lineitem = literal(f"{job.data}/lineitem/*.parquet")
    if job.action == "backfill":
        net = f"{job.net['expression']} AS {job.net['column']}"
        return f"SELECT *, {net} FROM {lineitem}"
    if job.action == "load":
        return f"FROM read_csv({literal(job.text)}, types = {job.types})"
    if job.action == "join":
        orders = literal(f"{job.data}/orders/*.parquet")
        columns, on = job.left + job.right[1:], f"{job.left[0]} = {job.right[0]}"
        return f"SELECT {', '.join(columns)} FROM {lineitem} JOIN {orders} ON {on}"
    changes = literal(job.changes)
    match = f"JOIN {changes} s USING ({', '.join(job.key)})"
    if job.action == "patch":
        discount = "coalesce(s.l_discount, t.l_discount) AS l_discount"
        return f"SELECT t.* REPLACE ({discount}) FROM {lineitem} t LEFT {match}"
    return f"FROM {lineitem} ANTI {match} UNION ALL FROM {changes}"


def prepare(job):
    """There is nothing to load."""


def run(job):
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute("SET preserve_insertion_order = false")
    options = "FORMAT parquet, PER_THREAD_OUTPUT, COMPRESSION zstd, COMPRESSION_LEVEL 1"
    duckdb.execute(f"COPY ({query(job)}) TO 'out' ({options})")
