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
 */

const PROPERTY = 'lakemerge.change-index.v1';
const FOLDER = 'lakemerge-changes';
/** It stands in for the name of an index, where a table has lost the one that it had. */
const NONE = 'none';
const MARKER = /\/markers\/(\d+)-(\d+)_(-?\d+)?_([^/]+)$/;
/** Flink writes the least watermark where it has none, and the greatest at the end of a stream. */
const [LEAST, GREATEST] = [-(2n ** 63n), 2n ** 63n - 1n];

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
 * The watermark of a snapshot that moves to another index. A stream's gains a millisecond. Any other table gets one far
 * before every real time, unless Java would name a tag after it.
 */
export function raisedWatermark(
  { options }: TableSchema,
  parent: Snapshot | undefined,
  time: number,
): Snapshot['watermark'] {
  const [last, floor] = [watermarkOf(parent), LEAST + BigInt(time)];
  if (last !== undefined) return last < floor ? floor : last + 1n;
  const namesTags = options['tag.automatic-creation']?.toLowerCase() === 'watermark';
  return namesTags || parent?.watermark === GREATEST ? parent?.watermark : floor;
}

function watermarkOf(snapshot: Snapshot | undefined): bigint | undefined {
  const watermark = BigInt(snapshot?.watermark ?? LEAST);
  return watermark === LEAST || watermark === GREATEST ? undefined : watermark;
}

export function indexMarker(snapshot: Snapshot): Publication {
  const name = `${snapshot.timeMillis}-${snapshot.id}_${watermarkOf(snapshot) ?? ''}_${snapshot.properties?.[PROPERTY]}`;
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
  for (const marker of await listIndexMarkers(store, table)) {
    const isAncestor = marker.snapshot < snapshot.id && (await descendsFrom(store, table, snapshot, marker));
    if (isAncestor === undefined) return undefined;
    if (isAncestor) return indexLocationOf(table, marker.name);
  }
  return null;
}

/** Gives undefined where a writer has set a watermark of its own or none, and the snapshots that would tell are gone. */
async function descendsFrom(
  store: Store,
  table: string,
  snapshot: Snapshot,
  marker: IndexMarker,
): Promise<boolean | undefined> {
  const watermark = watermarkOf(snapshot);
  if (watermark !== undefined && marker.watermark !== undefined && watermark <= marker.watermark) {
    return watermark === marker.watermark;
  }
  const marked = await readSnapshot(store, table, marker.snapshot);
  if (!marked) return undefined;
  // One kind of rollback deletes the later snapshots, and others then take their ids.
  if (marked.timeMillis !== marker.time) return false;
  if (watermark !== undefined || marker.watermark === undefined) return true;
  // The other kind is an overwrite with the earlier snapshot's watermark, which may be none.
  for (let id = marker.snapshot + 1; id <= snapshot.id; id++) {
    const next = await readSnapshot(store, table, id);
    if (watermarkOf(next) === undefined) return !next || next.commitKind === 'OVERWRITE' ? undefined : true;
  }
  return undefined;
}
