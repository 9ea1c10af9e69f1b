"""DuckDB's MERGE into an Iceberg table. PyIceberg loads the table, and reads it back."""

from importlib import import_module
from pathlib import Path

import duckdb
from files import export_batches
from rest_catalog import METADATA, serve
from with_duckdb import literal


def prepare(job):
    import with_iceberg

    with_iceberg.prepare(job)
    table = with_iceberg.catalog.load_table("db.t")
    METADATA.write_text(table.metadata.model_dump_json())


def run(job):
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ("avro", "httpfs", "iceberg"):
        package = Path(import_module(f"duckdb_extension_{name}").__path__[0])
        connection.load_extension(str(next(package.rglob("*.duckdb_extension"))))
    connection.execute(f"""
        SET enable_progress_bar = false;
        ATTACH '' AS ice (TYPE iceberg, ENDPOINT '{serve()}', AUTHORIZATION_TYPE none);
        MERGE INTO ice.db.t USING {literal(job.changes)} USING ({", ".join(job.key)})
        WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT
    """)


def export(job):
    from pyiceberg.table import StaticTable

    table = StaticTable.from_metadata(METADATA.as_uri())
    export_batches(table.scan().to_arrow_batch_reader())
