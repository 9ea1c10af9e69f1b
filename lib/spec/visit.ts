import { mapConcurrently, mapRecord } from '../core/collections.ts';
import type { PlainRows } from './apply.ts';
import { isRecord } from './json.ts';
import type { Join, ParsedSource } from './source.ts';
import type { Spec, SpecOf } from './spec.ts';

/** `files` is a path, folder or glob of a source, `folder` a source with partitions, and `output` is written to. */
export type PathRole = 'files' | 'folder' | 'output';

/** The keys that lead from a job to one of its parts. */
export type SpecPath = readonly (string | number)[];

/** An object whose keys are fields of the spec: the job itself, a source, a join, a folder, a clause or CSV options. */
export type SpecPart = Record<string, unknown>;

/** Each method returns what takes the place of its argument. What has no method stays as it is. */
export interface SpecVisitor {
  /** A source in any form, before what it holds. */
  source?(source: unknown): unknown;
  /** A part, before its fields. */
  part?(part: SpecPart, at: SpecPath): SpecPart;
  table?(name: string): string;
  /** Only a path with the role `files` may become several. */
  path?(path: string, role: PathRole): string | string[];
  sql?(expression: string): string;
  /** An assignment that names a function. */
  call?(call: SpecPart): SpecPart;
  /** The value of any other field. Rows and literals are the user's data, and no method gets them. */
  setting?(value: unknown): unknown;
}

type KeysOf<Union> = Union extends unknown ? keyof Union : never;
type Clause = NonNullable<SpecOf<'merge'>['whenMatched' | 'whenNotMatched']>[number];
type FieldName = KeysOf<Spec | ParsedSource | Join | Clause | PlainRows>;

/** `folderRole` is the role of the `folder` field in the part that is being walked. */
type Walk = (value: unknown, visitor: SpecVisitor, at: SpecPath, folderRole?: PathRole) => unknown;

/** How to walk each field that is more than a setting. A new field that holds a path, a table or SQL belongs here. */
const FIELDS: Partial<Record<FieldName, Walk>> = {
  source: walkSource,
  like: walkSource,
  left: walkSource,
  right: walkSource,
  target: (target, visitor, at) => walkRelation(target, visitor, at, 'output'),
  sources: (sources, visitor, at) =>
    isRecord(sources) ? mapRecord(sources, (source, name) => walkSource(source, visitor, [...at, name])) : sources,
  query: walkSql,
  join: walkPart,
  csv: walkPart,
  badRows: walkPart,
  changes: walkPart,
  deleteWhen: walkSql,
  whenMatched: walkClauses,
  whenNotMatched: walkClauses,
  whenNotMatchedBySource: walkClauses,
  // A job's own `table` may be a folder to compact. A source has the field `folder` for one.
  table: (name, visitor, at) =>
    at.length === 1 && typeof name === 'string' ? walkRelation(name, visitor, at, 'output') : walkTable(name, visitor),
  files: walkFiles,
  folder: (folder, visitor, _, role = 'folder') => walkPath(folder, visitor, role),
  out: (out, visitor) => walkPath(out, visitor, 'output'),
  where: walkSql,
  condition: walkSql,
  on: walkNamesOrSql,
  orderBy: walkNamesOrSql,
  set: walkAssignments,
  update: walkAssignments,
  insert: walkAssignments,
  rows: (rows) => rows,
};

/**
 * A copy of a job with the visitor's replacements. The job may be parsed, or be as a user wrote it: a value of the
 * wrong form is left for `parseSpec` to refuse. The order of the calls depends only on the job.
 */
export function mapSpec<Job>(job: Job, visitor: SpecVisitor): Job {
  return walkPart(job, visitor, []) as Job;
}

export function tablesOf(spec: Spec): string[] {
  return argumentsOf(spec, 'table').map(([name]) => name);
}

export function callsFunctions(spec: Spec): boolean {
  return argumentsOf(spec, 'call').length > 0;
}

export function pathsOf(spec: Spec): [string, PathRole][] {
  return argumentsOf(spec, 'path');
}

/** As `mapSpec` with one method that has to wait. The calls run one at a time. */
export async function mapSpecInTurn<Job, Method extends 'source' | 'path'>(
  job: Job,
  method: Method,
  replace: (...args: ArgumentsOf<Method>) => Promise<ReturnType<NonNullable<SpecVisitor[Method]>>>,
): Promise<Job> {
  const replacements = (await mapConcurrently(argumentsOf(job, method), 1, (args) => replace(...args))).values();
  return mapSpec(job, { [method]: () => replacements.next().value });
}

type ArgumentsOf<Method extends keyof SpecVisitor> = Parameters<NonNullable<SpecVisitor[Method]>>;

/** The arguments of each call that one method of a visitor would get. */
function argumentsOf<Method extends keyof SpecVisitor>(job: unknown, method: Method): ArgumentsOf<Method>[] {
  const calls: ArgumentsOf<Method>[] = [];
  const record = (...args: ArgumentsOf<Method>): unknown => {
    calls.push(args);
    return args[0];
  };
  mapSpec(job, { [method]: record });
  return calls;
}

function walkPart(part: unknown, visitor: SpecVisitor, at: SpecPath, folderRole?: PathRole): unknown {
  if (!isRecord(part)) return part;
  return mapRecord(visitor.part?.(part, at) ?? part, (value, name) => {
    const walk = Object.hasOwn(FIELDS, name) && FIELDS[name as FieldName];
    return walk ? walk(value, visitor, [...at, name], folderRole) : (visitor.setting?.(value) ?? value);
  });
}

function walkSource(source: unknown, visitor: SpecVisitor, at: SpecPath): unknown {
  const replaced = visitor.source?.(source) ?? source;
  // A stream of batches is the user's own object, whatever its fields are called.
  const isStream = isRecord(replaced) && (Symbol.iterator in replaced || Symbol.asyncIterator in replaced);
  return isStream ? replaced : walkRelation(replaced, visitor, at, 'folder');
}

/** A string names a table, or a folder if it ends in a slash. */
function walkRelation(relation: unknown, visitor: SpecVisitor, at: SpecPath, role: PathRole): unknown {
  if (typeof relation !== 'string') return walkPart(relation, visitor, at, role);
  return relation.endsWith('/') ? walkPath(relation, visitor, role) : walkTable(relation, visitor);
}

function walkFiles(files: unknown, visitor: SpecVisitor): unknown {
  if (!Array.isArray(files)) return walkPath(files, visitor, 'files');
  return files.flatMap((file) => (typeof file === 'string' ? walkPath(file, visitor, 'files') : [file]));
}

function walkClauses(clauses: unknown, visitor: SpecVisitor, at: SpecPath): unknown {
  return Array.isArray(clauses) ? clauses.map((clause, i) => walkPart(clause, visitor, [...at, i])) : clauses;
}

function walkAssignments(assignments: unknown, visitor: SpecVisitor): unknown {
  const walk = (value: unknown): unknown => {
    if (!isRecord(value)) return walkSql(value, visitor);
    if ('sql' in value) return { ...value, sql: walkSql(value.sql, visitor) };
    return ('fn' in value && visitor.call?.(value)) || value;
  };
  if (Array.isArray(assignments)) return assignments.map(walk);
  return isRecord(assignments) ? mapRecord(assignments, walk) : assignments;
}

/** Only text with a call is taken for SQL here, since a column's name need not be valid as SQL. */
function walkNamesOrSql(items: unknown, visitor: SpecVisitor): unknown {
  const walk = (item: unknown): unknown =>
    typeof item === 'string' && /\w\(/.test(item) ? walkSql(item, visitor) : (visitor.setting?.(item) ?? item);
  if (Array.isArray(items)) return items.map(walk);
  return isRecord(items) ? mapRecord(items, walk) : walk(items);
}

function walkTable(name: unknown, visitor: SpecVisitor): unknown {
  return typeof name === 'string' && visitor.table ? visitor.table(name) : name;
}

function walkPath(path: unknown, visitor: SpecVisitor, role: PathRole): unknown {
  return typeof path === 'string' && visitor.path ? visitor.path(path, role) : path;
}

function walkSql(expression: unknown, visitor: SpecVisitor): unknown {
  return typeof expression === 'string' && visitor.sql ? visitor.sql(expression) : expression;
}
