import { mapConcurrently } from '../../core/collections.ts';
import { asLakeError, type ErrorJson, invalid, isTransient, LakeError, notFound, quote } from '../../core/errors.ts';
import type { Store } from '../../storage/store.ts';
import type { Notice } from './events.ts';
import { inArrivalOrder, type LandedFile, type Landing, tokenOf, type UploadName } from './landing.ts';
import { type ArrivalRule, isData, isTrigger, needsWholeSource } from './rule.ts';

export const CONCURRENT_FILES = 16;

/** What is applied or set aside as a whole: a file, or the files of a marker's folder. It is plain JSON. */
export interface Delivery {
  /** The file, or the marker. */
  name: UploadName;
  /** When the file or the marker was uploaded, or 0 if it is gone. */
  modified: number;
  sequencer?: string;
  files: (LandedFile & { token: string })[];
  /** The idempotency tokens of its files. A file that is gone has one for each spelling of its key. */
  tokens: string[];
  /** Why the delivery cannot be applied. */
  fault?: ErrorJson;
  /**
   * - `retry`: it is tried although it was set aside.
   * - `replay`: it is applied although the target has its tokens.
   * - `follow`: it is applied once more, because an earlier upload has come after it.
   */
  intent?: 'retry' | 'replay' | 'follow';
}

export interface Source {
  rule: ArrivalRule;
  store: Store;
  landing: Landing;
}

export function goneError(location: string): LakeError {
  return notFound(`${location} was replaced or deleted before it was applied; turn on versioning to keep each upload`, {
    file: location,
  });
}

/** For 15 minutes after versioning is turned on, S3 may answer 404 for an object that is there. */
export function notYetFound(location: string): LakeError {
  return new LakeError('unavailable', `S3 does not show ${location} yet`, { file: location });
}

export function inUploadOrder(deliveries: readonly Delivery[]): Delivery[] {
  return inArrivalOrder(deliveries, ({ name, modified, sequencer }) => ({ ...name, modified, sequencer }));
}

/** Finds what a notice is about. Where several spellings of its key fit, each is a file that has arrived. */
export async function deliveriesOf(source: Source, notice: Notice): Promise<Delivery[]> {
  const { tag, version, sequencer } = notice;
  const locations = notice.locations.filter((location) => isTrigger(source.rule, location));
  const found = await Promise.all(locations.map((location) => source.landing.find(location, version)));
  if (notice.isFirstTry && locations.length > 0 && !found.some(Boolean)) throw notYetFound(locations[0]);
  const uploads = found.flatMap((upload) => (upload && upload.tag === (tag ?? upload.tag) ? upload : []));
  if (uploads.length === 0 && source.rule.marker === undefined) {
    return faultyDeliveries(source.rule, notice, goneError(locations[0]));
  }
  return (await Promise.all(uploads.map((upload) => deliveriesOfUpload(source, { ...upload, sequencer })))).flat();
}

/** A delivery that only sets aside the file of a notice, unless the target has that file. */
export function faultyDeliveries(rule: ArrivalRule, { locations, tag, version }: Notice, fault: LakeError): Delivery[] {
  const names = locations.filter((each) => isTrigger(rule, each)).map((location) => ({ location, tag, version }));
  const tokens = names.map(tokenOf);
  return names.slice(0, 1).map((name) => ({ name, modified: 0, files: [], tokens, fault: fault.toJSON() }));
}

/** Gives one delivery, or none for a marker that no longer stands. */
export async function deliveriesOfUpload(source: Source, upload: LandedFile): Promise<Delivery[]> {
  const token = tokenOf(upload);
  if (source.rule.marker === undefined)
    return [{ ...identify(upload), files: [{ ...upload, token }], tokens: [token] }];
  const delivery = await folderDelivery(source, upload).catch((thrown): Delivery => {
    const error = asLakeError(thrown);
    if (isTransient(error)) throw error;
    // Each later round and sweep would meet this marker again, so a folder that may not be read is a bad load.
    return { ...identify(upload), files: [], tokens: [], fault: error.toJSON() };
  });
  // A marker that is gone or replaced by now says that its folder was being written again while it was listed.
  const newest = await source.landing.find(upload.location, undefined);
  return newest && tokenOf(newest) === token ? [delivery] : [];
}

async function folderDelivery({ rule, store, landing }: Source, marker: LandedFile): Promise<Delivery> {
  const folder = marker.location.slice(0, marker.location.lastIndexOf('/'));
  const listed = (await store.list(folder)).filter(({ location }) => isData(rule, location));
  const found = await mapConcurrently(listed, CONCURRENT_FILES, ({ location }) => landing.find(location, undefined));
  // A job that needs the whole folder has one token for it. Markers have the same tag, so their time tells loads apart.
  const folderToken = needsWholeSource(rule.job) ? `${tokenOf(marker)}@${marker.modified}` : undefined;
  const files = found.flatMap((upload) =>
    upload && upload.modified <= marker.modified ? { ...upload, token: folderToken ?? tokenOf(upload) } : [],
  );
  const delivery = { ...identify(marker), files, tokens: [...new Set(files.map(({ token }) => token))] };
  const newer = found.find((upload) => upload && upload.modified > marker.modified);
  const changed = newer ?? listed.find((_, i) => !found[i]);
  if (folderToken && changed) {
    const reason = `${quote(changed.location)} ${newer ? 'is newer than' : 'was deleted after'} its marker`;
    const fault = invalid(`${reason}, so the load may be incomplete; write the marker again`, {
      file: changed.location,
    });
    return { ...delivery, tokens: [folderToken], fault: fault.toJSON() };
  }
  return delivery;
}

function identify({ location, tag, version, modified, sequencer }: LandedFile): Omit<Delivery, 'files' | 'tokens'> {
  return { name: { location, tag, version }, modified, sequencer };
}
