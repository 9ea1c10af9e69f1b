import { createDocument, readDocument } from './documents.ts';
import { below, type Store } from './store.ts';

/** Where a ledger is: in files inside the warehouse, or in the DynamoDB table of this name. */
export type LedgerAddress = { kind: 'files' } | { kind: 'dynamodb'; table: string };

interface WarehouseRecord {
  version: 1;
  ledger: LedgerAddress;
}

/** A place for our own files. Paimon takes only `NAME.db` for a database, so it looks past them. */
export function ownFolder(warehouse: string): string {
  return below(warehouse, '_lakemerge');
}

export function ownLocation(
  warehouse: string,
  name:
    | 'warehouse.json'
    | 'ledger'
    | 'jobs'
    | 'fences'
    | 'drops'
    | 'reserve'
    | 'set-aside'
    | 'arrivals'
    | 'changes'
    | 'priority',
): string {
  return below(ownFolder(warehouse), name);
}

/** The ledger that guards a warehouse, if anyone has written to it. */
export async function recordedLedger(store: Store, warehouse: string): Promise<LedgerAddress | undefined> {
  return (await readDocument<WarehouseRecord>(store, ownLocation(warehouse, 'warehouse.json'), 1))?.ledger;
}

/** The first writer decides, so that nobody can commit around the others. Returns the ledger that is on record. */
export async function recordLedger(store: Store, warehouse: string, ledger: LedgerAddress): Promise<LedgerAddress> {
  const record: WarehouseRecord = { version: 1, ledger };
  return (await createDocument(store, ownLocation(warehouse, 'warehouse.json'), record)).ledger;
}
