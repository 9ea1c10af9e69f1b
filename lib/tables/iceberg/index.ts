import type { TableSource } from '../../spec/source.ts';
import { parseCatalogTableName } from '../../spec/table-name.ts';
import { appliedChangesOf } from '../../table/change-index.ts';
import type { TableFacts, TableFormat, Warehouse } from '../../table/format.ts';
import { openCatalog } from './catalog/index.ts';
import { changeIndexOf } from './commit/change-index.ts';
import { TableReceipts } from './commit/receipts.ts';
import { relocateTask } from './commit/relocate.ts';
import { ADMIN } from './ddl/index.ts';
import { icebergDifference } from './difference.ts';
import { icebergFinder, identifierColumns } from './find-target.ts';
import { icebergSource, openRelation } from './source.ts';
import { icebergWriter } from './write/writer.ts';

/** Apache Iceberg tables in an attached catalog, named `CATALOG.NAMESPACE.TABLE`. */
export const iceberg: TableFormat = {
  open: (run, source) => openRelation(run, source as TableSource),
  targetFinder: (run, name) => icebergFinder(run, name as string),
  lookUp: (warehouse, name) => lookUp(warehouse, name as string),
  reader: icebergSource,
  writer: icebergWriter,
  differences: icebergDifference,
  tasks: async () => [relocateTask, (await import('./maintenance/rewrite.ts')).rewriteGroupsTask],
  admin: ADMIN,
};

async function lookUp(warehouse: Warehouse, name: string): Promise<TableFacts | undefined> {
  const catalog = await openCatalog(warehouse, parseCatalogTableName(name).catalog);
  const table = await catalog.load(name);
  if (!table) return undefined;
  return {
    replacesByKey: async () => identifierColumns(table.metadata).length > 0,
    spentTokens: async (tokens) => new TableReceipts(await warehouse.ledger(), name, table.metadata).all.spent(tokens),
    appliedChanges: async () =>
      appliedChangesOf(warehouse.store, await changeIndexOf(warehouse.store, name, table.metadata)),
  };
}
