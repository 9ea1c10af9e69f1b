/** A table's net changes since a snapshot, as a source. Its format finds the rows that may differ, and a shuffle pairs them. */
import { type Batch, pick } from '../../columns/column.ts';
import { constant } from '../../columns/take.ts';
import { range } from '../../core/collections.ts';
import { invalid } from '../../core/errors.ts';
import { findName } from '../../core/names.ts';
import { BOOLEAN, INT, nullable } from '../../core/types.ts';
import { formatSize } from '../../core/units.ts';
import { allOf, columnsOf, conjunctsOf, type Expr } from '../../expr/index.ts';
import type { JobRun } from '../../job/run.ts';
import { divideInbox } from '../../job/shuffle/divide.ts';
import { gather } from '../../job/shuffle/gather.ts';
import type { Inbox } from '../../job/shuffle/runs.ts';
import type { TaskContext } from '../../job/task.ts';
import type { TableSource } from '../../spec/source.ts';
import { bytesOfSides, type Difference, type DifferenceKind, type Side } from '../../table/difference.ts';
import { plainFields, type Relation, type Scan, type SourceKind, type Split } from '../../table/relation.ts';
import { formatNameOf, loadedFormat, loadFormat } from '../../tables/index.ts';
import type { JoinSources } from '../join/plan.ts';
import { cannotFail } from '../join/push-down.ts';
import { type Exchange, partCount, runExchange } from '../query/exchange.ts';
import { inboxSplit } from '../query/reader.ts';
import { derived } from '../query/relations.ts';
import { CHANGE_TYPE, hashColumn, netChanges } from './net.ts';

/** Gives the columns that group the rows, then whether a row was added, and then the table's columns. */
interface SidesReader {
  kind: 'since';
  format: string;
  sides: Omit<Side<unknown, unknown>, 'splits'>[];
  key: number[];
}

/** Gives some columns of the net changes in an inbox of those rows. */
interface NetReader {
  kind: 'since';
  exchange: Exchange;
  isKey: boolean;
  columns: number[];
}

interface SideSplit {
  side: number;
  content: unknown;
}

export async function describeSince(
  sources: JoinSources,
  run: JobRun,
  source: TableSource & { since: number | string },
): Promise<Relation> {
  const format = formatNameOf(source);
  const difference = await (await differencesOf(format)).open(run, source);
  const { label, reads, key } = difference;
  if (findName(CHANGE_TYPE.name, difference.fields) >= 0) {
    throw invalid(`since adds the column ${CHANGE_TYPE.name}, and ${label} has one already; rename that column`);
  }
  // An earlier snapshot may have NULL in a column that was added, or made NOT NULL, after it.
  const fields = [...difference.fields.map((field) => ({ ...field, type: nullable(field.type) })), CHANGE_TYPE];
  // A condition on another column could pass one half of an update, which would then seem an insert or a delete.
  const keepsPairs = (position: number): boolean =>
    key.length > 0 ? key.includes(position) : position < difference.fields.length;
  return {
    label,
    fields,
    reads,
    scan(columns, where) {
      const pruning = allOf(conjunctsOf(where).filter((each) => cannotFail(each) && columnsOf(each).every(keepsPairs)));
      const scanAll = async (needed: number[]): Promise<Scan> => ({
        fields: plainFields(fields, needed),
        ...(await scanChanges(sources, run, format, difference, needed, pruning)),
      });
      return derived([], fields, scanAll).scan(columns, where);
    },
  };
}

async function scanChanges(
  sources: JoinSources,
  run: JobRun,
  format: string,
  { label, fields, key, plan }: Difference<unknown, unknown>,
  columns: number[],
  pruning: Expr | undefined,
): Promise<Omit<Scan<NetReader>, 'fields'>> {
  const sides = await run.remember('compare two snapshots', () => plan(pruning));
  const bytes = bytesOfSides(sides);
  run.note(`Compare about ${formatSize(bytes)} of the rows of ${label}, in which its two snapshots may differ.`);
  const types = fields.map(({ type }) => nullable(type));
  const groups = key.length > 0 ? key.map((position) => types[position]) : [INT];
  const exchange: Exchange = {
    layout: { types: [...groups, BOOLEAN, ...types], key: range(groups.length), wholeKeys: true },
    hashed: groups.length,
    partitions: partCount(run, bytes),
  };
  const reader: SidesReader = { kind: 'since', format, key, sides: sides.map(({ splits: _, ...side }) => side) };
  const splits = sides.flatMap((each, side) => each.splits.map((split) => onSide(side, split)));
  const inboxes = await runExchange(sources, run, { fields: [], reader, splits }, exchange);
  return { reader: { kind: 'since', exchange, isKey: key.length > 0, columns }, splits: inboxes.map(inboxSplit) };
}

export const sinceSource: SourceKind<SidesReader | NetReader, SideSplit | Inbox> = {
  read: (context, reader, content) =>
    'sides' in reader ? readSide(context, reader, content as SideSplit) : readNet(context, reader, content as Inbox),

  divide(reader, split) {
    if (!('sides' in reader)) return divideInbox(reader.exchange.layout, split.content as Inbox, 2).map(inboxSplit);
    const { side, content } = split.content as SideSplit;
    const parts = loadedFormat(reader.format).differences?.divide?.(reader.sides[side].reader, { ...split, content });
    return parts?.map((part) => onSide(side, part)) ?? [split];
  },
};

async function differencesOf(format: string): Promise<DifferenceKind<unknown, unknown>> {
  return (await loadFormat(format)).differences as DifferenceKind<unknown, unknown>;
}

function onSide(side: number, { bytes, content }: Split): Split<SideSplit> {
  return { bytes, content: { side, content } };
}

async function* readSide(
  context: TaskContext,
  { format, sides, key }: SidesReader,
  split: SideSplit,
): AsyncGenerator<Batch> {
  const { reader, isAdded } = sides[split.side];
  for await (const rows of (await differencesOf(format)).read(context, reader, split.content)) {
    const groups = key.length > 0 ? pick(rows, key).columns : [hashColumn(rows)];
    yield { length: rows.length, columns: [...groups, constant(BOOLEAN, isAdded, rows.length), ...rows.columns] };
  }
}

async function* readNet(context: TaskContext, reader: NetReader, inbox: Inbox): AsyncGenerator<Batch> {
  const { layout, hashed } = reader.exchange;
  for await (const { length, columns } of gather(context, { layout }, inbox)) {
    const rows = { length, columns: columns.slice(hashed + 1) };
    const changes = netChanges({
      groups: columns.slice(0, hashed),
      isKey: reader.isKey,
      isAdded: columns[hashed],
      rows,
    });
    yield pick(changes, reader.columns);
  }
}
