import { asBits, type Batch, type Column, pick } from '../../columns/column.ts';
import { groupRows } from '../../columns/key-index.ts';
import { compose } from '../../columns/positions.ts';
import { rowsByGroup } from '../../columns/sort.ts';
import { allRows } from '../../columns/take.ts';
import { valueAt } from '../../columns/values.ts';
import { sum } from '../../core/collections.ts';
import { narrowByIndexes } from '../../files/parquet/indexes/narrow.ts';
import { type Selection, selectedCount } from '../../files/parquet/selection.ts';
import type { Route } from '../../job/shuffle/scatter.ts';
import { atRows, type LazyRows } from '../../table/lazy-rows.ts';
import { checkPartitionPath, partitionPath } from '../../table/paths/hive-partitions.ts';
import type { Stored, TargetKind } from '../../table/target.ts';
import { FolderFileReader } from './file-reader.ts';
import { partitionFields, rowsIn } from './folder.ts';
import { partsToRewrite, Rewriter } from './rewrite.ts';
import type { FolderSplit } from './source.ts';
import { type StagedFile, stageRows, type WritableFolder } from './write.ts';

export interface FolderPlan extends WritableFolder {
  format: 'folder';
  /** The columns that this job adds. */
  added: number[];
}

/** New files of a partition, which have the rows of any files in `joins`, or those that replace a file. */
export type FolderFiles = { staged: StagedFile[] } & ({ partition: string; joins?: string[] } | { replaces: string });

/** How tasks store rows in a folder. The destination of a row is the path of its partition. */
export const folderKind: TargetKind<FolderPlan, null, FolderSplit> = {
  router: async (_, plan) => (rows) => routeToPartitions(plan, rows),

  async insert(context, plan, partition, rows): Promise<Stored<FolderFiles>> {
    const staged = await stageRows(context, plan, rows);
    return { files: { staged, partition }, rowDelta: sum(staged, (file) => file.rows) };
  },

  async edit(context, plan, { content, access }, decide): Promise<Stored<FolderFiles> | undefined> {
    const { file, rowGroups } = content;
    const reader = await FolderFileReader.open(context.store, plan, file);
    let rewriter: Rewriter | undefined;
    try {
      const { scanned, fetched, touched, where, maxRows } = access;
      const parts = await partsToRewrite(reader, [...scanned, ...fetched, ...touched], maxRows);
      const planned = new Set(rowGroups);
      const open = parts.filter(({ start }) => planned.has(reader.parquet.rowGroupAt(start)));
      const narrowed = where ? await narrowByIndexes(reader.parquet, open, reader.filter(where)) : open;
      for (const [i, selection] of narrowed.entries()) {
        const edit = selection && (await decide(lazySelection(reader, selection)));
        if (!edit || edit.deleted.length + edit.updated.length === 0) continue;
        const inPart = (rows: Int32Array): Int32Array => (selection.rows ? compose(selection.rows, rows) : rows);
        rewriter ??= new Rewriter(context, plan, reader, parts, { touched, added: plan.added });
        await rewriter.apply(open[i], { ...edit, deleted: inPart(edit.deleted), updated: inPart(edit.updated) });
      }
      if (!rewriter) return undefined;
      const staged = await rewriter.finish();
      return { files: { staged, replaces: file.path }, rowDelta: sum(staged, ({ rows }) => rows) - rowsIn(file) };
    } catch (error) {
      await rewriter?.abort();
      throw error;
    }
  },
};

function routeToPartitions(plan: FolderPlan, rows: Batch): Route[] {
  if (plan.partition.length === 0) return [{ destination: '', rows: allRows(rows.length) }];
  const { columns } = pick(rows, plan.partition);
  const { groups, firstRows } = groupRows(columns.map(asBits), rows.length);
  return rowsByGroup(groups, firstRows.length).map((own) => {
    const values = columns.map((column) => valueAt(column, own[0]));
    return { destination: checkPartitionPath(partitionPath(partitionFields(plan), values)), rows: own };
  });
}

/** Rows that decode each column on first use, and only once. */
function lazySelection(reader: FolderFileReader, selection: Selection): LazyRows {
  const length = selectedCount(selection);
  const decoded = new Map<number, Column>();
  return {
    length,
    async read(wanted, rows) {
      const missing = [...new Set(wanted)].filter((column) => !decoded.has(column));
      const { columns } = await reader.read(selection, missing);
      for (const [i, column] of missing.entries()) decoded.set(column, columns[i]);
      return atRows({ length, columns: wanted.map((column) => decoded.get(column) as Column) }, rows);
    },
  };
}
