import { sum } from '../../../core/collections.ts';
import { hasKind, invalid, messageOf } from '../../../core/errors.ts';
import { formatSize, HOUR } from '../../../core/units.ts';
import type { JobRun } from '../../../job/run.ts';
import type { SpecOf } from '../../../spec/spec.ts';
import { unneededIndexFiles } from '../../../table/change-index.ts';
import { upkeepOf } from '../../../table/report.ts';
import { type Outcome, outcomeOf } from '../../../table/result.ts';
import { loadTable, missingTable } from '../catalog/index.ts';
import { isInTableBucket } from '../catalog/location.ts';
import { changeIndexesOf, changeIndexOf, listIndexFiles } from '../commit/change-index.ts';
import { changeMetadata, type MetadataChange } from '../ddl/change-metadata.ts';
import { incarnationOf } from '../source.ts';
import type { SnapshotId, TableMetadata } from '../spec/metadata.ts';
import type { TableUpdate } from '../spec/updates.ts';
import { chooseRetained } from './retention.ts';
import { forbidsDeleting, ReachableFiles } from './table-files.ts';

/** A file of a change index that no snapshot names may be a running job's until it is this old. */
const ORPHAN_AGE = 24 * HOUR;

/**
 * An expiry first takes snapshots out of the metadata. Once that has surely landed, it loads the table again, and
 * deletes the files of those snapshots that no remaining one has. Any later commit builds on a remaining snapshot, and
 * adds only new files, so it needs none of them. A file that no snapshot has named may be a running writer's, and stays.
 */
export async function expireIcebergTable(run: JobRun, spec: SpecOf<'expire'>): Promise<Outcome> {
  const name = spec.table as string;
  let expiry: Expiry | undefined;
  const outcome = await changeMetadata(run, name, (metadata) => {
    if (!expiry?.isOf(metadata)) expiry = new Expiry(run, name, metadata);
    return expiry.plan(metadata, spec);
  });
  for (const { snapshotsExpired, filesRemoved, bytesRemoved } of outcome.upkeep ?? []) {
    run.note(
      `Delete ${snapshotsExpired} snapshots of ${name}, and ${filesRemoved} files of ${formatSize(bytesRemoved)}.`,
    );
  }
  return outcome;
}

/** It lasts through the attempts at one commit, so that a lost race costs only the reading of what is new. */
class Expiry {
  readonly #run: JobRun;
  readonly #name: string;
  readonly #incarnation: string;
  readonly #needed: ReachableFiles;
  readonly #released: ReachableFiles;
  /** What one attempt keeps, the later ones keep too, since its files count as needed for good. */
  readonly #kept = new Set<SnapshotId>();

  constructor(run: JobRun, name: string, metadata: TableMetadata) {
    this.#run = run;
    this.#name = name;
    this.#incarnation = incarnationOf(metadata);
    this.#needed = new ReachableFiles(run.context.store, metadata);
    this.#released = new ReachableFiles(run.context.store, metadata);
  }

  isOf(metadata: TableMetadata): boolean {
    return incarnationOf(metadata) === this.#incarnation;
  }

  async plan(metadata: TableMetadata, spec: SpecOf<'expire'>): Promise<MetadataChange> {
    const name = this.#name;
    this.#checkAllowed(metadata);
    const { snapshots: retained, expiredRefs } = chooseRetained(metadata, spec, this.#run.context.clock.now());
    for (const id of retained) this.#kept.add(id);
    const expired = metadata.snapshots.filter((snapshot) => !this.#kept.has(snapshot['snapshot-id']));
    const ids = expired.map((snapshot) => snapshot['snapshot-id']);
    const updates: TableUpdate[] = expiredRefs.map((ref) => ({ action: 'remove-snapshot-ref', 'ref-name': ref }));
    if (ids.length > 0) updates.push({ action: 'remove-snapshots', 'snapshot-ids': ids });
    const deletes = ids.length > 0 && !isInTableBucket(metadata);
    if (deletes) {
      await this.#spare(metadata, new Set(ids));
      await this.#released.addSnapshots({ name, metadata }, expired, { skipsMissing: true });
    }
    const sizes = deletes ? [...(await this.#released.sizes(this.#needed)).values()] : [];
    const removed = { filesRemoved: sizes.length, bytesRemoved: sum(sizes, (size) => size) };
    const result = outcomeOf({ upkeep: [upkeepOf(name, { snapshotsExpired: ids.length, ...removed })] });
    return { updates, result, afterCommit: ids.length > 0 ? () => this.#deleteFiles(metadata) : undefined };
  }

  #checkAllowed(metadata: TableMetadata): void {
    if (!forbidsDeleting(metadata)) return;
    throw invalid(`${this.#name} has gc.enabled=false, since other tables may use its files, so nothing may expire`);
  }

  /** Adds to the needed files those of all snapshots but some. Another expiry may take snapshots away meanwhile. */
  async #spare(metadata: TableMetadata, except: ReadonlySet<SnapshotId> = new Set()): Promise<void> {
    const snapshots = metadata.snapshots.filter((snapshot) => !except.has(snapshot['snapshot-id']));
    try {
      await this.#needed.addSnapshots({ name: this.#name, metadata }, snapshots);
    } catch (error) {
      if (!hasKind(error, 'not-found')) throw error;
      const now = await this.#load();
      const remaining = new Set(now.snapshots.map((snapshot) => snapshot['snapshot-id']));
      if (snapshots.every((snapshot) => remaining.has(snapshot['snapshot-id']))) throw error;
      await this.#spare(now, except);
    }
  }

  async #load(): Promise<TableMetadata> {
    const { metadata } = await loadTable(this.#run, this.#name);
    if (!this.isOf(metadata)) throw missingTable(this.#name);
    return metadata;
  }

  /** The snapshots are gone by now, so no repeat of the job could finish this. */
  async #deleteFiles(before: TableMetadata): Promise<void> {
    const { context, warnings } = this.#run;
    try {
      const listed = await listIndexFiles(this.#run, this.#name, before);
      if (listed.length === 0 && isInTableBucket(before)) return;
      const metadata = await this.#load();
      this.#checkAllowed(metadata);
      const kept = [
        await changeIndexOf(context.store, this.#name, metadata),
        ...(await changeIndexesOf(context.store, this.#name, metadata)),
      ];
      const unneeded = await unneededIndexFiles(context.store, listed, kept, context.clock.now() - ORPHAN_AGE);
      await context.store.delete(unneeded.map(({ location }) => location));
      if (isInTableBucket(metadata)) return;
      await this.#spare(metadata);
      await context.store.delete([...(await this.#released.sizes(this.#needed)).keys()]);
    } catch (error) {
      warnings.push(`snapshots of ${this.#name} have expired, but some of their files remain: ${messageOf(error)}`);
    }
  }
}
