// The workloads as lakemerge job specs. This file imports nothing, so that any benchmark can use it.

export const KEY = ['l_orderkey', 'l_linenumber'];

const MONEY = 'DECIMAL(15,2)';

export const LINEITEM = {
  l_orderkey: 'BIGINT',
  l_partkey: 'BIGINT',
  l_suppkey: 'BIGINT',
  l_linenumber: 'INT',
  l_quantity: MONEY,
  l_extendedprice: MONEY,
  l_discount: MONEY,
  l_tax: MONEY,
  l_returnflag: 'STRING',
  l_linestatus: 'STRING',
  l_shipdate: 'DATE',
  l_commitdate: 'DATE',
  l_receiptdate: 'DATE',
  l_shipinstruct: 'STRING',
  l_shipmode: 'STRING',
  l_comment: 'STRING',
};

export const ORDERS = {
  o_orderkey: 'BIGINT',
  o_custkey: 'BIGINT',
  o_orderstatus: 'STRING',
  o_totalprice: MONEY,
  o_orderdate: 'DATE',
  o_orderpriority: 'STRING',
  o_clerk: 'STRING',
  o_shippriority: 'INT',
  o_comment: 'STRING',
};

/** The change files that `read-after-upserts` applies before it is timed. */
export const ROUNDS = Array.from({ length: 10 }, (_, i) => `round-${i}`);

export const NET = { column: 'l_net', type: 'DECIMAL(31,4)', expression: 'l_extendedprice * l_discount' };

/** Each side's key comes first. */
export const JOINED = {
  left: ['l_orderkey', 'l_quantity', 'l_extendedprice'],
  right: ['o_orderkey', 'o_custkey', 'o_orderdate'],
};

export const FILTERED = {
  columns: ['l_extendedprice', 'l_discount'],
  where: "l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01' AND l_quantity < 24",
};

/**
 * `action` is what the timed job does, `layout` names the tables that it starts from, and `changes` is its source among
 * the data's Parquet files. With `text`, the job reads the same rows from that file instead.
 * The numbers in `title` are those of scale 1.
 */
export const WORKLOADS = {
  upsert: { title: 'Upsert 300,000 rows', action: 'upsert', layout: 'keyed', changes: 'changes' },
  'small-upsert': { title: 'Upsert 1,000 rows', action: 'upsert', layout: 'keyed', changes: 'small' },
  'json-upsert': {
    title: 'Upsert 300,000 rows of gzipped JSON',
    action: 'upsert',
    layout: 'keyed',
    changes: 'changes',
    text: 'changes.json.gz',
  },
  'iceberg-upsert': {
    title: 'Upsert 300,000 rows into Iceberg',
    action: 'upsert',
    layout: 'iceberg',
    changes: 'changes',
  },
  'csv-load': {
    title: 'Load 1.5 million rows of CSV',
    action: 'load',
    layout: 'empty',
    changes: 'quarter',
    text: 'quarter.csv',
  },
  'column-merge': {
    title: 'Set one column of 600,000 rows',
    action: 'patch',
    layout: 'evolving',
    changes: 'discounts',
  },
  backfill: { title: 'Fill a new column of every row', action: 'backfill', layout: 'widened' },
  'bucket-join': { title: 'Bucket join, 6 million rows out', action: 'join', layout: 'bucketed' },
  'range-join': { title: 'Range join, 6 million rows out', action: 'join', layout: 'clustered' },
  'folder-upsert': { title: 'Upsert 60,000 rows into a folder', action: 'upsert', layout: 'folder', changes: 'recent' },
  'read-after-upserts': { title: 'Filtered read after ten upserts', action: 'scan', layout: 'upserted' },
};

/** The Iceberg catalog, which is a folder beside the warehouse. */
export const CATALOG = { name: 'ice', folder: 'catalog' };

export const [TABLE, ORDERS_TABLE] = ['db.t', 'db.orders'];
export const ICEBERG_TABLE = `${CATALOG.name}.${TABLE}`;
const DATA_EVOLUTION = { options: { 'row-tracking.enabled': 'true', 'data-evolution.enabled': 'true' } };

const filesOf = (data, pattern) => ({ files: [`${data}/${pattern}.parquet`] });

function upsertSpec(target, source) {
  return { op: 'merge', target, source, on: KEY, strategy: 'upsert' };
}

function setupSpecs(layout, data, buckets) {
  const load = (table, columns, pattern, definition, writing) => {
    const schema = Object.entries(columns).map((column) => column.join(' '));
    return [
      { op: 'create', table, schema: schema.join(', '), ...definition },
      { op: 'write', target: table, source: filesOf(data, pattern), ...writing },
    ];
  };
  const lineitem = (definition, writing) => load(TABLE, LINEITEM, 'lineitem/*', definition, writing);
  const orders = (definition, writing) => load(ORDERS_TABLE, ORDERS, 'orders/*', definition, writing);
  const keyed = lineitem({ primaryKey: KEY, buckets });
  const evolving = lineitem(DATA_EVOLUTION);
  return {
    keyed,
    upserted: [...keyed, ...ROUNDS.map((round) => upsertSpec(TABLE, filesOf(data, round)))],
    iceberg: load(ICEBERG_TABLE, LINEITEM, 'lineitem/*'),
    empty: lineitem().slice(0, 1),
    evolving,
    widened: [...evolving, { op: 'alter', table: TABLE, addColumns: `${NET.column} ${NET.type}` }],
    bucketed: [
      ...lineitem({ bucketKey: ['l_orderkey'], buckets: 8 }),
      ...orders({ bucketKey: ['o_orderkey'], buckets: 8 }),
    ],
    clustered: [...lineitem({}, { clusterBy: ['l_orderkey'] }), ...orders({}, { clusterBy: ['o_orderkey'] })],
    folder: [],
  }[layout];
}

function joinSource(via) {
  const left = { table: TABLE, columns: JOINED.left };
  const right = { table: ORDERS_TABLE, columns: JOINED.right };
  return { join: { left, right, leftOn: [JOINED.left[0]], rightOn: [JOINED.right[0]], via } };
}

/**
 * A workload's specs: `setup` loads its tables into an empty warehouse, and `job` is what is timed. Each location is a
 * path or a URL. `data` holds what `makeData` wrote, and a job that reads writes Parquet to `out`.
 * `folder-upsert` has no setup: copy the files of `lineitem/` in `data` to `folder` first.
 * `buckets` is that of the primary-key table.
 */
export function specsOf(name, { data, folder = 't/', out = 'out/', buckets = 8 }) {
  const { action, layout, changes, text } = WORKLOADS[name];
  const target = { folder: { folder }, iceberg: ICEBERG_TABLE }[layout] ?? TABLE;
  const source = text ? { files: [`${data}/${text}`] } : filesOf(data, changes);
  const job = {
    upsert: upsertSpec(target, source),
    load: { op: 'write', target, source },
    patch: { op: 'merge', target, source, on: KEY, whenMatched: [{ update: { l_discount: 's.l_discount' } }] },
    backfill: { op: 'update', target, set: { [NET.column]: NET.expression } },
    join: { op: 'read', source: joinSource(layout === 'bucketed' ? 'bucket' : 'range'), out },
    scan: { op: 'read', source: { table: TABLE, ...FILTERED }, out },
  }[action];
  return { setup: setupSpecs(layout, data, buckets), job };
}
