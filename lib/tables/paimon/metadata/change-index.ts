import { range } from '../../../core/collections.ts';
import type { Publication } from '../../../storage/ledger.ts';
import { below, type Store, type StoredObject } from '../../../storage/store.ts';
import type { IndexOfSnapshot } from '../../../table/change-index.ts';
import { baseName } from './paths.ts';
import type { TableSchema } from './schema.ts';
import { readSnapshot, type Snapshot } from './snapshot.ts';

/**
 * Our snapshots name the table's change index in a property, and pass it on. Other engines drop properties, and may
 * expire the last snapshot that had it. So a commit that moves to another index also publishes a marker, a file whose
 * name says which snapshot took which index.
 *
 * A marker outlasts a rollback too, so that commit also raises the watermark. Other engines pass that on from parent to
 * child and take it back in a rollback, so it tells which marker a snapshot descends from, whatever has expired.
 * Where a writer has set a watermark of its own or none, the snapshots before that writer's must tell.
 */

const PROPERTY = 'lakemerge.change-index.v1';
const FOLDER = 'lakemerge-changes';
/** It stands in for the name of an index, where a table has lost the one that it had. */
const NONE = 'none';
const MARKER = /\/markers\/(\d+)-(\d+)_(-?\d+)?_([^/]+)$/;
/** Flink writes the least watermark where it has none. The greatest, which ends a stream, cannot be raised. */
const [LEAST, GREATEST] = [-(2n ** 63n), 2n ** 63n - 1n];
/** Java may come to name a tag after a watermark, and then fails every commit unless its year has four digits. */
const YEAR_ONE = Date.parse('0001-01-01T00:00:00Z');
const TAG_MODES = ['tag.automatic-creation', 'metastore.tag-to-partition.preview'];
const CONCURRENT_READS = 32;

export interface IndexMarker {
  file: StoredObject;
  time: number;
  snapshot: number;
  watermark: bigint | undefined;
  name: string;
}

export function changeIndexFolder(table: string): string {
  return below(table, FOLDER);
}

/** With undefined, a snapshot keeps its parent's index. */
export function changeIndexProperties(parent: Snapshot | undefined, index?: string | null): Record<string, string> {
  const name = index === undefined ? parent?.properties?.[PROPERTY] : baseName(index ?? NONE);
  return name === undefined ? {} : { [PROPERTY]: name };
}

/**
 * The watermark of a snapshot that moves to another index. A stream's gains a millisecond, and any other table gets one
 * far before every real time. That creeps on with the clock, so that it is not given again after a rollback. The watermark
 * stays as it is where Java makes tags of it.
 */
export function raisedWatermark(
  { options }: TableSchema,
  parent: Snapshot | undefined,
  time: number,
): Snapshot['watermark'] {
  const makesTags = TAG_MODES.some((option) => options[option]?.toLowerCase() === 'watermark');
  if (makesTags || parent?.watermark === GREATEST) return parent?.watermark;
  const [next, floor] = [(watermarkOf(parent) ?? LEAST) + 1n, BigInt(YEAR_ONE + Math.floor(time / 1000))];
  return next < floor ? floor : next;
}

function watermarkOf(snapshot: Snapshot | undefined): bigint | undefined {
  const watermark = BigInt(snapshot?.watermark ?? LEAST);
  return watermark === LEAST || watermark === GREATEST ? undefined : watermark;
}

/** A watermark that the parent had too shows nothing, so the marker leaves it out. */
export function indexMarker(snapshot: Snapshot, parent: Snapshot | undefined): Publication {
  const watermark = watermarkOf(snapshot) === watermarkOf(parent) ? undefined : watermarkOf(snapshot);
  const name = `${snapshot.timeMillis}-${snapshot.id}_${watermark ?? ''}_${snapshot.properties?.[PROPERTY]}`;
  return { path: `${FOLDER}/markers/${name}.marker`, text: '{"version":1}' };
}

/** The newest comes first. Another engine's rollback uses ids again, so only the times give their order. */
export async function listIndexMarkers(store: Store, table: string): Promise<IndexMarker[]> {
  const markers = (await store.list(below(table, FOLDER, 'markers'))).flatMap((file) => {
    const [, time, snapshot, mark, name] = MARKER.exec(file.location.replace(/\.marker$/, '')) ?? [];
    const watermark = mark === undefined ? undefined : BigInt(mark);
    return name ? [{ file, time: Number(time), snapshot: Number(snapshot), watermark, name }] : [];
  });
  return markers.sort((a, b) => b.time - a.time || b.snapshot - a.snapshot);
}

export function indexLocationOf(table: string, name: string): string | null {
  return name === NONE ? null : below(table, FOLDER, name);
}

export async function changeIndexOf(
  store: Store,
  table: string,
  snapshot: Snapshot | undefined,
): Promise<IndexOfSnapshot> {
  if (!snapshot) return null;
  const own = snapshot.properties?.[PROPERTY];
  if (own !== undefined) return indexLocationOf(table, own);
  const markers = await listIndexMarkers(store, table);
  for await (const ancestor of lineOf(store, table, snapshot)) {
    const name = ancestor.properties?.[PROPERTY] ?? markedName(ancestor, markers);
    if (name !== undefined) return indexLocationOf(table, name);
  }
  return undefined;
}

/** The name of a snapshot's index, where its id and its watermark are enough to tell. */
function markedName(snapshot: Snapshot, markers: readonly IndexMarker[]): string | undefined {
  const watermark = watermarkOf(snapshot);
  const marker = markers.find((each) => each.snapshot < snapshot.id && !isBelow(watermark, each.watermark));
  if (!marker) return NONE;
  return watermark !== undefined && watermark === marker.watermark ? marker.name : undefined;
}

/**
 * A snapshot and its ancestors, for as far as they can be followed. Java has two kinds of rollback. One deletes the later
 * snapshots. The other leaves them, and commits an overwrite with the earlier snapshot's watermark, which may be none.
 */
async function* lineOf(store: Store, table: string, snapshot: Snapshot): AsyncGenerator<Snapshot> {
  let child = snapshot;
  yield child;
  for (let end = snapshot.id; end > 1; end -= CONCURRENT_READS) {
    const ids = range(Math.min(CONCURRENT_READS, end - 1)).map((back) => end - 1 - back);
    for (const earlier of await Promise.all(ids.map((id) => readSnapshot(store, table, id)))) {
      if (!earlier) return;
      if (child.commitKind === 'OVERWRITE' && watermarkOf(earlier) !== undefined) {
        if (watermarkOf(child) === undefined) return;
        if (isBelow(watermarkOf(child), watermarkOf(earlier))) continue;
      }
      child = earlier;
      yield child;
    }
  }
}

function isBelow(watermark: bigint | undefined, other: bigint | undefined): boolean {
  return watermark !== undefined && other !== undefined && watermark < other;
}
