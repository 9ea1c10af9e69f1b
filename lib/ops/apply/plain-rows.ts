import { type Column, eitherNull, wordsOf } from '../../columns/column.ts';
import { setRows } from '../../columns/positions.ts';
import { formatPlace, invalid, quote } from '../../core/errors.ts';
import { findName, namesOf } from '../../core/names.ts';
import { type Field, nullable, STRING } from '../../core/types.ts';
import { EQUAL } from '../../expr/expr.ts';
import {
  columnExpr,
  columnsOf,
  compare,
  compileCondition,
  type Expr,
  literalExpr,
  matchingRows,
  overColumns,
} from '../../expr/index.ts';
import type { PlainRows } from '../../spec/apply.ts';
import { Presence, plainFields, type Scan, type SourceBatch } from '../../table/relation.ts';
import { describeSource, readSplits } from '../input/index.ts';
import { sourceNamesIn } from '../input/retype.ts';
import { compileOver } from '../merge/computed.ts';
import { orderColumn } from '../merge/lower.ts';
import { assignColumn, type Projection, project } from '../project.ts';
import { type Decoder, EventKind, type EventReader, type Events } from './decoder.ts';
import { positionsOf, sortOfPart } from './position.ts';

/** Expressions go by position in the scan of `rows`, which starts with the columns that were asked for. */
interface RowsReader extends EventReader {
  rows: Scan['reader'];
  /** The columns, in the types that they are to have once the marker is gone. */
  fields: Field[];
  order: Projection[];
  deleteWhen?: Expr;
  /** For each column of text, the condition that it holds the marker of an unchanged value. */
  marked: (Expr | null)[];
  /** For each column that some rows lack, where the scan has its `Presence`. */
  probes: (number | null)[];
}

/** Rows of any source, each of which is a change. */
export const plainRows: Decoder<PlainRows, RowsReader> = {
  async describe(run, { source, options: { orderBy, deleteWhen, unchanged }, known, use }) {
    if (orderBy.length === 0) throw invalid('changes.orderBy is empty; name the column that orders the changes');
    // A value that did not fit its column may be the marker, so such a column is read as text first.
    const asText = known.filter(
      (field) => unchanged !== undefined && use.misfits?.includes(field.name) && !field.inferred,
    );
    const relation = await describeSource(
      run,
      source,
      known.map((field) => (asText.includes(field) ? { ...field, type: STRING } : field)),
      { ...use, named: [...orderBy, ...[...orderBy, deleteWhen ?? ''].flatMap(sourceNamesIn)], takesPartialRows: true },
    );
    const { fields: given, isEmptyWithoutSchema: isEmpty } = relation;
    const order = (isEmpty ? [] : orderBy).map((name) => {
      const column = findName(name, namesOf(given));
      return {
        name,
        value:
          column < 0 ? compileOver(name, relation, 's') : columnExpr(orderColumn(name, relation), given[column].type),
      };
    });
    const deletes =
      deleteWhen === undefined || isEmpty ? undefined : compileCondition(deleteWhen, [{ ...relation, alias: 's' }]);
    const inputs = [...order.map(({ value }) => value), ...(deletes ? [deletes] : [])].flatMap(columnsOf);
    const fields = given.map((field, column) => ({
      ...field,
      type: asText[findName(field.name, namesOf(asText))]?.type ?? field.type,
      hidden: field.hidden || inputs.includes(column),
    }));
    return {
      ...relation,
      fields,
      ordering: `rows ordered by ${order.map(({ value }) => sortOfPart(value.type)).join(', ')}`,
      time: order.length > 0 ? nullable(order[0].value.type) : 'the source is empty',
      lacked: 'absent' in source && source.absent === 'null' ? 'null' : 'keep',
      async scan(columns) {
        const read = [...columns, ...new Set(inputs.filter((column) => !columns.includes(column)))];
        const probed = columns.filter(
          (column) => relation.probes && (given[column].lackedBy ?? given[column].sparseIn),
        );
        const scan = await relation.scan(read, undefined, probed);
        const overScan = (expr: Expr): Expr => overColumns(read, expr);
        const reader: RowsReader = {
          kind: 'events',
          format: 'rows',
          rows: scan.reader,
          fields: plainFields(fields, columns),
          order: order.map(({ name, value }) => ({ name, value: overScan(value) })),
          deleteWhen: deletes && overScan(deletes),
          marked: columns.map((column, i) =>
            unchanged !== undefined && given[column].type.kind === 'string'
              ? compare(columnExpr(i, given[column].type), EQUAL, literalExpr(unchanged, STRING))
              : null,
          ),
          probes: columns.map((column) => (probed.includes(column) ? read.length + probed.indexOf(column) : null)),
        };
        return { ...scan, fields: reader.fields, reader };
      },
    };
  },

  async *read(context, reader, content) {
    for await (const rows of readSplits(context, reader.rows, [{ bytes: 0, content }])) yield eventsOf(reader, rows);
  },
};

function eventsOf({ fields, order, deleteWhen, marked, probes }: RowsReader, rows: SourceBatch): Events {
  const { length, origin } = rows;
  const refuse = (row: number, problem: string): never => {
    const place = origin?.(row);
    throw invalid(`${place ? formatPlace(place) : 'the source'}: ${problem}`, place);
  };
  const flagsWhere = (condition: Expr | null | undefined): Uint8Array => {
    const flags = new Uint8Array(length);
    if (condition) setRows(flags, matchingRows(condition, rows), 1);
    return flags;
  };
  const kinds = flagsWhere(deleteWhen).map((holds) => (holds ? EventKind.delete : EventKind.upsert));
  const parts = project(order, rows).columns;
  const unordered = parts[0].nulls?.indexOf(1) ?? -1;
  if (unordered >= 0) refuse(unordered, `a change has no value in ${quote(order[0].name)}, which orders the changes`);

  const absentIn = (presence: Column, name: string): Uint8Array =>
    Uint8Array.from(wordsOf(presence), (value, row) => {
      if (value === Presence.ambiguous && kinds[row] === EventKind.upsert) {
        refuse(row, `only some rows have the key ${quote(name)}; set the source's "absent" to "keep" or "null"`);
      }
      return Number(value === Presence.absent);
    });
  const unchanged = fields.map(({ name }, i) => {
    const probe = probes[i];
    return eitherNull(
      marked[i] ? flagsWhere(marked[i]) : undefined,
      probe === null ? undefined : absentIn(rows.columns[probe], name),
    );
  });
  const given = fields.map((_, i) => ({ ...rows.columns[i], nulls: eitherNull(rows.columns[i].nulls, unchanged[i]) }));
  const asRead = given.map(({ type }, i) => ({ name: fields[i].name, type: nullable(type) }));
  const { columns } = project(
    fields.map(({ name, type }, i) => ({ name, value: assignColumn({ name, type: nullable(type) }, asRead, i) })),
    { length, columns: given, origin },
  );
  return { length, columns, origin, kinds, positions: positionsOf(parts), times: parts[0], unchanged };
}
