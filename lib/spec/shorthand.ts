import { isCatalogTableName, isTableName, parseCatalogTableName } from './table-name.ts';

const DATA_FILE = /\.(csv|tsv|txt|json|jsonl|ndjson|parquet|pq|arrow|arrows|feather|ipc|gz|zst|zstd)$/i;

/** Whether `sourceNamed` would take the text for a table if its first part were an attached catalog. */
export const mayBeCatalogTable = (text: string): boolean => isCatalogTableName(text) && !DATA_FILE.test(text);

/**
 * What a bare string means outside a spec. `db.csv` is a file; such a table is written `{ table: 'db.csv' }`.
 * A name with more dots, such as `export.csv.1`, is a file too, unless it starts with one of the `catalogs`.
 */
export function sourceNamed(
  text: string,
  catalogs: readonly string[] = [],
): { table: string } | { folder: string } | { files: string[] } {
  if (text.endsWith('/')) return { folder: text };
  const isAttached = isCatalogTableName(text) && catalogs.includes(parseCatalogTableName(text).catalog);
  return (isTableName(text) || isAttached) && !DATA_FILE.test(text) ? { table: text } : { files: [text] };
}
