import lance
from files import export_batches, parts, read, read_changes, write_out


def merge(job, changes):
    builder = lance.dataset("t").merge_insert(job.key).when_matched_update_all()
    if job.action != "patch":
        builder = builder.when_not_matched_insert_all()
    builder.execute(changes)


def prepare(job):
    mode = "create"
    for part in parts(job):
        lance.write_dataset(read(part), "t", mode=mode)
        mode = "append"
    for changes in job.rounds:
        merge(job, read(changes))


def run(job):
    if job.action == "backfill":
        lance.dataset("t").add_columns({job.net["column"]: job.net["expression"]})
    elif job.action == "scan":
        write_out(lance.dataset("t").to_table(columns=job.columns, filter=job.where))
    else:
        merge(job, read_changes(job))


def export(job):
    export_batches(lance.dataset("t").scanner().to_reader())
