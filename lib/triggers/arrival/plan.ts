import { mapConcurrently } from '../../core/collections.ts';
import { invalid, type LakeError, quote } from '../../core/errors.ts';
import { GiB, HOUR } from '../../core/units.ts';
import type { LaneContext } from './context.ts';
import { CONCURRENT_FILES, type Delivery, deliveriesOfUpload, inUploadOrder } from './delivery.ts';
import { type Destination, destinationIfAny } from './destination.ts';
import { type LandedFile, type ListingBounds, MAX_OBJECTS, oldestTime, tokenOf } from './landing.ts';
import {
  type Entry,
  type FileStatus,
  JOURNAL_MILLIS,
  type Settled,
  type Step,
  type Ticket,
  uploadIdOf,
} from './lane.ts';
import { specForReplays } from './order.ts';
import { folderOfRoute, routeOf } from './route.ts';
import { isTrigger, MAX_BATCH_FILES, needsWholeSource } from './rule.ts';
import { refused, spentTokens, triage, withFreshTokens } from './triage.ts';

/** Looking through more objects than this would slow every round, so a folder that has more is left for an hour. */
const MAX_LOOKED_THROUGH = 10_000;
/** A ticket may show in a listing this long after the time that it bears. */
const TICKET_WRITE_MILLIS = 60_000;
/** Each entry of a round lists all that is left of it. */
const MAX_FOLLOWERS = 5000;
/** The files of a batch are copied within one call of a function. */
const MAX_BATCH_BYTES = 20 * GiB;

/** Plans a round for the oldest tickets, or gives undefined where there are none. */
export async function planRound(context: LaneContext, head: Entry | undefined): Promise<Step | undefined> {
  const { lane, warehouse } = context;
  const plannedAt = warehouse.clock.now();
  let waiting = await lane.tickets();
  if (waiting.length === 0) return undefined;
  const { crowdedAt, uploads } = await lookAhead(context, head, oldestOf(waiting));
  if (await enqueueMissed(context, head, uploads, waiting)) waiting = await lane.tickets();

  const tickets = oldestOf(waiting);
  const { destination, due, settled } = await triage(context, head, await lane.read(tickets));
  const { siftedAt } = head?.round ?? {};
  const round = { tickets: tickets.map(({ location }) => location), batches: [], crowdedAt, siftedAt };
  if (!destination || due.length === 0) return { settled, round };
  const sorted = (deliveries: readonly Delivery[]): Delivery[] => inUploadOrder(withListedOrder(deliveries, uploads));
  if (destination.order === 'free' || destination.order === 'once') {
    return { settled, round: { ...round, batches: batchesOf(sorted(due), destination) } };
  }

  const later = waiting.slice(tickets.length);
  for (const repeat of await repeatsAmong(context, head, later)) settled.push(repeat);
  const repeats = new Set(
    settled.filter(({ status }) => status === 'repeated').map((each) => uploadIdOf(each.delivery)),
  );
  for (const { upload, location } of later) if (repeats.has(upload)) round.tickets.push(location);
  round.siftedAt = plannedAt;
  const open = waiting.filter(({ upload }) => !repeats.has(upload));
  const { listed, unplaced } = await lookBack(context, due, open);
  for (const delivery of unplaced) settled.push(refused(delivery, tooOld(delivery)));
  const placed = due.filter((delivery) => !unplaced.includes(delivery));
  if (placed.length === 0) return { settled, round };
  const dueNames = new Set(due.map(({ name }) => tokenOf(name)));
  const applied = (await appliedSince(context, head, destination, { from: oldestTime(placed), listed, settled }))
    .filter(({ name }) => !dueNames.has(tokenOf(name)))
    .map((delivery) => withFreshTokens(context, { ...delivery, intent: 'follow' }, () => true));
  const all = sorted([...applied, ...placed]);
  const sequence = all.slice(all.findIndex((delivery) => !isFollower(delivery)));
  const barrier = destination.order === 'newest' ? sequence.findLast(isFollower) : await obstacleIn(context, sequence);
  const cut = barrier ? sequence.indexOf(barrier) : 0;
  for (const delivery of sequence.slice(0, cut).filter((each) => !isFollower(each))) {
    const isSuperseded = destination.order === 'newest';
    settled.push(
      isSuperseded ? { delivery, status: 'superseded' } : refused(delivery, tooLate(delivery, sequence[cut])),
    );
  }
  const start = sequence.findIndex((delivery, index) => index >= cut && !isFollower(delivery));
  return { settled, round: { ...round, batches: start < 0 ? [] : batchesOf(sequence.slice(start), destination) } };
}

/** Gives tickets to those of some uploads that the lane has not heard of, and says how many they were. */
export async function enqueueMissed(
  context: LaneContext,
  head: Entry | undefined,
  uploads: readonly LandedFile[],
  waiting: readonly Ticket[],
): Promise<number> {
  const unticketed = withoutTickets(uploads, waiting);
  const from = oldestTime(unticketed);
  const history = await context.lane.history(head, ({ newest }) => newest >= from);
  const known = new Set(history.map(({ delivery }) => uploadIdOf(delivery)));
  const deliveries = await deliveriesOfUploads(
    context,
    unticketed.filter((upload) => !known.has(idOf(upload))),
  );
  await context.lane.enqueue(context.route, deliveries);
  return deliveries.length;
}

function idOf(upload: LandedFile): string {
  return uploadIdOf({ name: upload, modified: upload.modified });
}

function withoutTickets(uploads: readonly LandedFile[], waiting: readonly Ticket[]): LandedFile[] {
  const ticketed = new Set(waiting.map(({ upload }) => upload));
  return uploads.filter((upload) => !ticketed.has(idOf(upload)));
}

/** Uploads of one second go by their names, so a round takes all of those or none. */
function oldestOf(tickets: readonly Ticket[]): Ticket[] {
  const last = tickets[Math.min(tickets.length, MAX_BATCH_FILES) - 1];
  return tickets.filter(({ modified }) => modified <= last.modified);
}

/**
 * Those of a later round's tickets whose uploads the target has, as from an earlier release. They must follow this
 * round's files, since their own round would only pass them by. This round settles them, so the next need read only new tickets.
 */
async function repeatsAmong(
  context: LaneContext,
  head: Entry | undefined,
  later: readonly Ticket[],
): Promise<Settled[]> {
  const from = (head?.round.siftedAt ?? -Infinity) - TICKET_WRITE_MILLIS;
  const unread = later.filter(({ issuedAt }) => issuedAt >= from);
  if (unread.length === 0) return [];
  const { settled } = await triage(context, head, await context.lane.read(unread));
  return settled.filter(({ status }) => status === 'repeated');
}

/** Where order matters, finds the uploads between the last round and these tickets, whose events may be yet to come. */
async function lookAhead(
  context: LaneContext,
  head: Entry | undefined,
  tickets: readonly Ticket[],
): Promise<{ uploads: LandedFile[]; crowdedAt?: number }> {
  const { warehouse, rule, route, lane, watch } = context;
  const now = warehouse.clock.now();
  const { crowdedAt = -Infinity } = head?.round ?? {};
  if (now - crowdedAt < HOUR) return { uploads: [], crowdedAt };
  const destination = await destinationIfAny(warehouse, rule, route);
  const [newest] = destination && destination.order !== 'free' ? await lane.read(tickets.slice(-1)) : [];
  if (!newest) return { uploads: [] };
  const from = Math.max(head?.newest ?? 0, await watch.since());
  const uploads = await listRoute(context, newest, { from, to: newest.modified, limit: MAX_LOOKED_THROUGH });
  return uploads ? { uploads } : { uploads: [], crowdedAt: now };
}

/** The uploads that go where a given delivery goes. */
async function listRoute(
  { rule, route, landing }: LaneContext,
  { name }: Delivery,
  bounds: ListingBounds,
): Promise<LandedFile[] | undefined> {
  const uploads = await landing.list(folderOfRoute(rule, name.location), bounds);
  return uploads?.filter(({ location }) => isTrigger(rule, location) && routeOf(rule, location) === route);
}

async function deliveriesOfUploads(context: LaneContext, uploads: readonly LandedFile[]): Promise<Delivery[]> {
  return (await mapConcurrently(uploads, CONCURRENT_FILES, (upload) => deliveriesOfUpload(context, upload))).flat();
}

/** A listing has the versions of a key in order but no sequencers, so its order stands in for all that it covers. */
function withListedOrder(deliveries: readonly Delivery[], uploads: readonly LandedFile[]): Delivery[] {
  const places = new Map(uploads.map((upload, index) => [tokenOf(upload), (index + 1).toString(16)]));
  const covered = new Set(uploads.map(({ location, modified }) => `${modified} ${location}`));
  return deliveries.map((delivery) => {
    const { name, modified } = delivery;
    return covered.has(`${modified} ${name.location}`)
      ? { ...delivery, sequencer: places.get(tokenOf(name)) }
      : delivery;
  });
}

/**
 * The uploads that may have followed those which are older than the journal, and that do not wait. Where the folder
 * is too large to list, such old ones are `unplaced`.
 */
async function lookBack(
  context: LaneContext,
  due: readonly Delivery[],
  waiting: readonly Ticket[],
): Promise<{ listed: Delivery[]; unplaced: Delivery[] }> {
  const horizon = Math.max(await context.watch.since(), context.warehouse.clock.now() - JOURNAL_MILLIS);
  const old = due.filter(({ modified }) => modified < horizon);
  const bounds = { from: oldestTime(old), to: Infinity, limit: MAX_OBJECTS };
  const uploads = old.length > 0 ? await listRoute(context, old[0], bounds) : [];
  if (!uploads) return { listed: [], unplaced: old };
  return { listed: await deliveriesOfUploads(context, withoutTickets(uploads, waiting)), unplaced: [] };
}

/** The uploads from a time on that the target has, among some that are `listed`, the round's own and the journal's. */
async function appliedSince(
  context: LaneContext,
  head: Entry | undefined,
  destination: Destination,
  { from, listed, settled }: { from: number; listed: readonly Delivery[]; settled: readonly Settled[] },
): Promise<Delivery[]> {
  const { marker, job } = context.rule;
  const steps = [...(await context.lane.history(head, ({ newest }) => newest >= from)), ...settled];
  const having = (wanted: FileStatus): Delivery[] =>
    steps.flatMap(({ delivery, status }) => (status === wanted ? delivery : []));
  // Another rule or release may have applied a repeated upload. A marker may also be one that brought no new file.
  const repeated = marker === undefined || needsWholeSource(job) ? having('repeated') : [];
  const recent = [...listed, ...repeated, ...having('applied')].filter(({ modified }) => modified >= from);
  // The journal also has the files of a target that has since been dropped.
  const spent = await spentTokens(destination, recent);
  const applied = recent.filter(({ tokens }) => tokens.length > 0 && tokens.every((token) => spent.has(token)));
  return [...new Map(applied.map((delivery) => [uploadIdOf(delivery), delivery])).values()];
}

function tooOld({ name }: Delivery): LakeError {
  const message =
    `${name.location} may override later files, which cannot be found among the over ${MAX_OBJECTS} objects of its ` +
    'folder; to apply it as the newest, upload it again';
  return invalid(message, { file: name.location });
}

function isFollower({ intent }: Delivery): boolean {
  return intent === 'follow';
}

/** The last of the applied files that cannot be applied again. No file before it can take its place in the order. */
async function obstacleIn(
  { landing, rule }: LaneContext,
  sequence: readonly Delivery[],
): Promise<Delivery | undefined> {
  const followers = sequence.filter(isFollower);
  const affordable = followers.slice(-MAX_FOLLOWERS);
  const areIntact = await mapConcurrently(affordable, CONCURRENT_FILES, async ({ name, files, fault }) => {
    // The rule may have had another folder, which it is no longer allowed to read.
    if (!name.location.startsWith(`${rule.folder}/`)) return false;
    const found = await mapConcurrently(files, CONCURRENT_FILES, (file) => landing.find(file.location, file.version));
    return !fault && found.every((upload, index) => upload?.tag === files[index].tag);
  });
  return affordable.findLast((_, index) => !areIntact[index]) ?? followers.at(-MAX_FOLLOWERS - 1);
}

function tooLate({ name }: Delivery, later: Delivery): LakeError {
  const message =
    `${name.location} would override ${quote(later.name.location)}, which was uploaded after it and cannot be ` +
    `applied again, as it is gone or over ${MAX_FOLLOWERS} files back; to apply it as the newest, upload it again`;
  return invalid(message, { file: name.location });
}

function batchesOf(deliveries: readonly Delivery[], { spec, batchSize }: Destination): Delivery[][] {
  const followsApart = specForReplays(spec) !== undefined;
  const batches: Delivery[][] = [];
  let bytes = 0;
  for (const delivery of deliveries) {
    const batch = batches.at(-1);
    const isAlike = batch && (!followsApart || isFollower(batch[0]) === isFollower(delivery));
    if (isAlike && batch.length < batchSize && bytes < MAX_BATCH_BYTES) batch.push(delivery);
    else {
      batches.push([delivery]);
      bytes = 0;
    }
    for (const { size } of delivery.files) bytes += size;
  }
  return batches;
}
