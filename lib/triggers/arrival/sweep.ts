import { groupBy, mapConcurrently, sum } from '../../core/collections.ts';
import { asLakeError, invalid, isTransient } from '../../core/errors.ts';
import { HOUR } from '../../core/units.ts';
import type { LaneContext, RuleContext } from './context.ts';
import { deliveriesOfUpload } from './delivery.ts';
import { findDestination } from './destination.ts';
import { type LandedFile, MAX_OBJECTS } from './landing.ts';
import { isLaneOf, Lane, laneIds } from './lane.ts';
import { enqueueMissed } from './plan.ts';
import { routeOf } from './route.ts';
import { isTrigger } from './rule.ts';
import { spentTokens } from './triage.ts';

const CONCURRENT_ROUTES = 4;
/** A file that is uploaded in parts has the time of its first, and shows only after its last. */
const OVERLAP_MILLIS = HOUR;
/** An event is given up within this time, so no older one can wait in a queue that a deployment deletes. */
const QUEUED_MILLIS = 2 * HOUR;
/** The signs that a rule was at work are looked for among so many files, from so long before. */
const SAMPLED_MILLIS = 35 * 24 * HOUR;
const MAX_SAMPLES = 200;

type LaneFinder = (route: string) => LaneContext;

/**
 * Gives tickets to the uploads since the rule's deployment that no event has told of. S3 sends none for the first
 * minutes, so a sweep is due at each call for an hour, and hourly from then on. It returns how many it found,
 * and also deletes the old entries of the journals.
 */
export async function sweep(context: RuleContext, laneOf: LaneFinder): Promise<number> {
  const { rule, watch, landing, warehouse } = context;
  const now = warehouse.clock.now();
  const { since, sweptAt } = await watch.read();
  if (sweptAt !== undefined && sweptAt - since > HOUR && now - sweptAt < HOUR) return 0;
  const from = sweptAt === undefined ? await firstUpload(context, since) : Math.max(since, sweptAt - OVERLAP_MILLIS);
  const uploads = await landing.list(rule.folder, { from, to: now, limit: MAX_OBJECTS });
  const counts = await mapConcurrently(byRoute(context, uploads ?? []), CONCURRENT_ROUTES, async ([route, own]) => {
    const lane = laneOf(route);
    // A ticket is deleted only after its entry is written, so in this order each upload is in one or the other.
    const waiting = await lane.lane.tickets();
    return enqueueMissed(lane, await lane.lane.head(), own, waiting);
  });
  await watch.recordSweep(now);
  const lanes = await laneIds(warehouse, 'journals');
  const own = lanes.filter((id) => isLaneOf(rule.name, id));
  await mapConcurrently(own, CONCURRENT_ROUTES, (id) => new Lane(warehouse, id).prune());
  if (uploads) return sum(counts, (count) => count);
  throw invalid(
    `${rule.folder}/ has over ${MAX_OBJECTS} objects, which are too many to look for files that had no event; ` +
      'expire the old ones, or run `lakemerge arrivals catch-up`',
  );
}

/**
 * Where a target has files from before `since`, the rule was at work before its watch was stored. The deployment may
 * then have replaced its queue, so the first sweep also covers the events that were in there.
 */
async function firstUpload(context: RuleContext, since: number): Promise<number> {
  const bounds = { from: since - SAMPLED_MILLIS, to: since - 1, limit: MAX_OBJECTS };
  const earlier = (await context.landing.list(context.rule.folder, bounds)) ?? [];
  const sorted = earlier.toSorted((a, b) => a.modified - b.modified);
  const older = sorted.filter(({ modified }) => modified < since - QUEUED_MILLIS).slice(-MAX_SAMPLES);
  const queued = sorted.filter(({ modified }) => modified >= since - QUEUED_MILLIS).slice(0, MAX_SAMPLES);
  const times = await mapConcurrently(byRoute(context, [...older, ...queued]), CONCURRENT_ROUTES, ([route, own]) =>
    timesOfApplied(context, route, own).catch((error) => {
      if (isTransient(asLakeError(error))) throw error;
      // A target that cannot be read must not keep the others from being swept.
      return [];
    }),
  );
  return Math.max(Math.min(since, ...times.flat()), since - QUEUED_MILLIS);
}

async function timesOfApplied(context: RuleContext, route: string, uploads: readonly LandedFile[]): Promise<number[]> {
  const destination = await findDestination(context.warehouse, context.rule, route);
  const deliveries = (await mapConcurrently(uploads, 1, (upload) => deliveriesOfUpload(context, upload))).flat();
  const spent = await spentTokens(destination, deliveries);
  return deliveries.flatMap(({ tokens, modified }) => (tokens.some((token) => spent.has(token)) ? modified : []));
}

function byRoute({ rule }: RuleContext, uploads: readonly LandedFile[]): [string, LandedFile[]][] {
  const triggers = uploads.filter(({ location }) => isTrigger(rule, location));
  return [...groupBy(triggers, ({ location }) => routeOf(rule, location))];
}
