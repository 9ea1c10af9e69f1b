import { isDeepStrictEqual } from 'node:util';
import { mapRecord } from '../../core/collections.ts';
import { decoding } from '../../core/errors.ts';
import { withoutUndefined } from '../../core/options.ts';
import type { Field } from '../../core/types.ts';
import { formatFrame, isNamedRange, PANDAS, parseFrame } from '../../files/arrow/pandas.ts';
import { CALENDAR_KEYS, SPARK_SCHEMA } from '../../files/parquet/calendar.ts';
import { ARROW_SCHEMA } from '../../files/parquet/embedded/arrow.ts';
import { describeColumns, embeddedIn, parsedProperty } from '../../files/parquet/embedded/index.ts';
import { isIndex } from '../../files/parquet/footer-columns.ts';
import type { ColumnLayout } from '../../files/parquet/layout.ts';
import { type Footer, type Property, propertyText, withProperty } from '../../files/parquet/metadata.ts';
import type { ParquetReader } from '../../files/parquet/reader.ts';

/** What we keep in the footer of a folder's file. A later version may only add to it, so any version is read. */
export interface FileNote {
  version: 1;
  /** The types of the partition columns, which a path cannot tell. */
  partitionFields: Field[];
  /** Who first wrote a file that we have rewritten, and so chose its path. */
  firstWriter?: string;
  /** The columns that were added as STRING only because their source had no value in them. */
  provisional?: string[];
}

const NOTE = 'lakemerge.folder';
/** Avro's readers make a schema of Parquet's where a file has none. */
const AVRO_SCHEMAS = ['parquet.avro.schema', 'avro.schema'];
const GEOPARQUET = 'geo';

/** The properties, by key, that a file shares with the others of its folder. An embedded schema may be blank here. */
export type Conventions = Record<string, string>;

export function readNote(location: string, { properties, createdBy }: Footer): FileNote {
  const value = properties?.find(({ key }) => key === NOTE)?.value;
  if (!value) return { version: 1, partitionFields: [], firstWriter: createdBy };
  return decoding(location, () => JSON.parse(Buffer.from(value).toString()));
}

export function noteProperty(note: FileNote): Property {
  return { key: NOTE, value: Buffer.from(JSON.stringify(note)) };
}

export function toProperties(conventions: Conventions): Property[] {
  return Object.entries(conventions).map(([key, text]) => ({ key, value: Buffer.from(text) }));
}

/** The properties that new files take over from a file whose columns have these `layouts`. */
export function conventionsOf(parquet: ParquetReader, layouts: readonly ColumnLayout[]): Conventions {
  const own = withoutStaleSchema(parquet);
  const pandas = own.filter(({ key }) => key === PANDAS);
  const blank = (key: string): string | undefined => propertyText(own, key)?.slice(0, 0);
  const texts = {
    ...Object.fromEntries(CALENDAR_KEYS.map((key) => [key, propertyText(own, key)])),
    [SPARK_SCHEMA]: blank(SPARK_SCHEMA),
    [ARROW_SCHEMA]: blank(ARROW_SCHEMA),
    [PANDAS]: pandas.length > 0 ? parsedProperty(describeColumns(pandas, layouts), PANDAS, withoutRanges) : undefined,
    [GEOPARQUET]: parsedProperty(own, GEOPARQUET, withoutExtent),
  };
  return withoutUndefined(texts) as Conventions;
}

/** Whether a file's shapes would mean the same under other properties, which may name another coordinate system. */
export function keepsGeometry(own: Conventions, other: Conventions): boolean {
  if (!(GEOPARQUET in own)) return true;
  const columnsIn = (conventions: Conventions): unknown => JSON.parse(conventions[GEOPARQUET] ?? '{}').columns;
  return isDeepStrictEqual(columnsIn(own), columnsIn(other));
}

/** Takes some columns out of pandas' schema, whose entries would give wrong types to partitions of the same names. */
export function withoutPandasColumns(conventions: Conventions, names: readonly string[]): Conventions {
  if (!(PANDAS in conventions)) return conventions;
  const frame = parseFrame(conventions[PANDAS]);
  const stays = (name: unknown): boolean => !names.includes(name as string);
  const columns = frame.columns.filter((entry) => stays(entry.field_name));
  const pandas = formatFrame({ ...frame, columns, index_columns: frame.index_columns.filter(stays) });
  return { ...conventions, [PANDAS]: pandas };
}

/** The properties of a file's replacement, which has these columns. `changed` says whether those are stored otherwise. */
export function keptProperties(
  location: string,
  parquet: ParquetReader,
  layouts: readonly ColumnLayout[],
  changed: boolean,
  provisional?: string[],
): Property[] {
  const { footer } = parquet;
  const own = footer.properties ?? [];
  const geo = parsedProperty(own, GEOPARQUET, withoutExtent);
  const hasNamedRange = parsedProperty(own, PANDAS, parseFrame)?.index_columns.some(isNamedRange);
  const stale = changed ? [NOTE, ...AVRO_SCHEMAS] : [NOTE];
  const isRedescribed = changed || hasNamedRange || geo !== undefined;
  const rest = (isRedescribed ? withoutStaleSchema(parquet) : own).filter(({ key }) => !stale.includes(key));
  const kept = geo === undefined ? rest : withProperty(rest, GEOPARQUET, geo);
  return [
    ...(isRedescribed ? describeColumns(kept, layouts) : kept),
    noteProperty({ provisional, ...readNote(location, footer) }),
  ];
}

/** pyarrow carries Spark's schema along from a file that it read, whatever has become of the columns since. */
function withoutStaleSchema({ footer: { properties = [] }, columns }: ParquetReader): Property[] {
  const spark = properties.filter(({ key }) => key === SPARK_SCHEMA);
  const embedded = embeddedIn(spark);
  const isCurrent = columns.every((column) => isIndex(column) || embedded(column.name));
  return isCurrent ? properties : properties.filter((property) => !spark.includes(property));
}

/** Drops pandas' range indexes, since a range numbers only the rows of its own file. */
function withoutRanges(text: string): string {
  const frame = parseFrame(text);
  return formatFrame({ ...frame, index_columns: frame.index_columns.filter((index) => typeof index === 'string') });
}

/** GeoParquet's readers skip a file by the box around its shapes and by their kinds. An empty list allows any kind. */
function withoutExtent(text: string): string {
  const geo: { columns: Record<string, object> } = JSON.parse(text);
  const columns = mapRecord(geo.columns, (own) => ({ ...own, bbox: undefined, geometry_types: [] }));
  return JSON.stringify({ ...geo, columns });
}
