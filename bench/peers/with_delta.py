from deltalake import DeltaTable, QueryBuilder, write_deltalake
from deltalake.schema import Field
from files import export_batches, parts, read, read_changes, write_out


def merge(job, changes):
    on = " AND ".join(f"t.{column} = s.{column}" for column in job.key)
    # Without streaming, delta-rs prunes the target's files by the source's statistics.
    merger = DeltaTable("t").merge(
        changes, on, source_alias="s", target_alias="t", streamed_exec=False
    )
    if job.action == "patch":
        merger = merger.when_matched_update({"l_discount": "s.l_discount"})
    else:
        merger = merger.when_matched_update_all().when_not_matched_insert_all()
    merger.execute()


def select(sql):
    return QueryBuilder().register("t", DeltaTable("t")).execute(sql)


def prepare(job):
    for part in parts(job):
        write_deltalake("t", read(part), mode="append")
    if job.action == "backfill":
        column = Field(job.net["column"], job.net["type"].lower())
        DeltaTable("t").alter.add_columns([column])
    for changes in job.rounds:
        merge(job, read(changes))
        # Each round rewrites the whole table, and the old copies would fill the cache.
        DeltaTable("t").vacuum(0, dry_run=False, enforce_retention_duration=False)


def run(job):
    if job.action == "backfill":
        DeltaTable("t").update({job.net["column"]: job.net["expression"]})
    elif job.action == "scan":
        import pyarrow

        rows = select(f"SELECT {', '.join(job.columns)} FROM t WHERE {job.where}")
        write_out(pyarrow.table(rows.read_all()))
    else:
        merge(job, read_changes(job))


def export(job):
    export_batches(select("SELECT * FROM t"))
