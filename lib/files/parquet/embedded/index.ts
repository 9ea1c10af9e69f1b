import { type DataType, type Field, hasDuration, isInteger } from '../../../core/types.ts';
import { formatFrame, isNamedRange, PANDAS, type PandasColumn, parseFrame } from '../../arrow/pandas.ts';
import { type ArrowField, type ArrowSchema, decodeSchema, encodeSchema } from '../../arrow/schema.ts';
import { SPARK_SCHEMA } from '../calendar.ts';
import { type Property, propertyText, type SchemaElement, withProperty } from '../metadata.ts';
import { ARROW_SCHEMA, arrowFieldOf } from './arrow.ts';
import { formatSparkFields, parseSparkFields, type SparkField, sparkFieldOf } from './spark.ts';

/**
 * Arrow's writers, pandas and Spark embed a schema of their own in the footer, which their readers trust over
 * Parquet's. It alone says that a column is an Enum, a duration or a vector, and which zone its instants have.
 * A schema that cannot be parsed counts as absent, since the rows do not depend on it.
 */

/** A column's entries in the embedded schemas of its file, as plain JSON. */
export interface Embedded {
  arrow?: ArrowField;
  pandas?: PandasColumn;
  spark?: SparkField;
}

type Described = Field & { elements: readonly SchemaElement[]; embedded?: Embedded };

/** The files of a job mostly have one schema, so the last one is kept. */
let lastArrowSchema: { text: string; schema: ArrowSchema } | undefined;

function arrowSchemaIn(properties: readonly Property[] | undefined): ArrowSchema | undefined {
  return parsedProperty(properties, ARROW_SCHEMA, (text) => {
    if (lastArrowSchema?.text !== text) lastArrowSchema = { text, schema: decodeSchema(Buffer.from(text, 'base64')) };
    return lastArrowSchema.schema;
  });
}

/** Gives the entries of each of a file's columns, by its name, or undefined for a column that has none. */
export function embeddedIn(properties: readonly Property[] | undefined): (name: string) => Embedded | undefined {
  const arrow = new Map(arrowSchemaIn(properties)?.fields.map((field) => [field.name, field]));
  const pandas = new Map(
    parsedProperty(properties, PANDAS, parseFrame)?.columns.map((entry) => [entry.field_name, entry]),
  );
  const spark = new Map(
    parsedProperty(properties, SPARK_SCHEMA, parseSparkFields)?.map((field) => [field.name, field]),
  );
  return (name) => {
    const embedded = { arrow: arrow.get(name), pandas: pandas.get(name), spark: spark.get(name) };
    return Object.values(embedded).some(Boolean) ? embedded : undefined;
  };
}

/** Makes the embedded schemas among some properties describe these columns. Arrow's is added where a column needs it. */
export function describeColumns(given: readonly Property[], columns: readonly Described[]): Property[] {
  let properties = [...given];
  if (propertyText(properties, SPARK_SCHEMA) !== undefined) {
    const fields = columns.map(({ name, type, elements, embedded }) => ({
      ...(embedded?.spark ?? sparkFieldOf(name, type, elements)),
      name,
      nullable: !type.notNull,
    }));
    properties = withProperty(properties, SPARK_SCHEMA, formatSparkFields(fields));
  }
  const frame = parsedProperty(properties, PANDAS, (text) => describeFrame(text, columns));
  if (frame) properties = withProperty(properties, PANDAS, frame);

  const needsArrow = columns.some(({ type, embedded }) => embedded?.arrow || hasDuration(type));
  if (!needsArrow && propertyText(properties, ARROW_SCHEMA) === undefined) return properties;
  const fields = columns.map(({ name, type, elements, embedded }) => ({
    ...(embedded?.arrow ?? arrowFieldOf(name, type, elements)),
    name,
    nullable: !type.notNull,
  }));
  // Where a file has an Arrow schema, pyarrow takes the other properties from that and not from the footer.
  const others = properties.filter(({ key }) => key !== ARROW_SCHEMA);
  const metadata = Object.fromEntries(others.map(({ key }) => [key, propertyText(others, key) ?? '']));
  return withProperty(properties, ARROW_SCHEMA, encodeSchema({ fields, metadata }).toString('base64'));
}

/** A named range that has become a column stays the index. One that only repeats a column goes, as it would go stale. */
function describeFrame(text: string, columns: readonly Described[]): string {
  const frame = parseFrame(text);
  const stored = new Set(columns.map(({ name }) => name));
  const listed = new Set(frame.columns.map((entry) => entry.field_name));
  const index = frame.index_columns.flatMap((entry): typeof frame.index_columns => {
    if (!isNamedRange(entry)) return [entry];
    const name = String(entry.name);
    return listed.has(name) ? [] : [stored.has(name) ? name : entry];
  });
  const entries = columns.map(({ name, type, embedded }) => ({
    ...(embedded?.pandas ?? pandasColumnOf(name, type, index.includes(name))),
    field_name: name,
  }));
  // The entries that no stored column has are those of partition columns.
  const others = frame.columns.filter((entry) => entry.field_name !== undefined && !stored.has(entry.field_name));
  return formatFrame({ ...frame, index_columns: index, columns: [...entries, ...others] });
}

/** pandas reads integers with a NULL among them as floats, which round, unless their entry names its nullable type. */
function pandasColumnOf(name: string, type: DataType, isIndex: boolean): PandasColumn {
  const isCount = isInteger(type) && !hasDuration(type);
  const numpy = isCount && !isIndex ? 'Int64' : 'object';
  return { name, pandas_type: isCount ? 'int64' : 'object', numpy_type: numpy, metadata: null };
}

/** Reads a property with `parse`. The result is undefined where the property is absent, or where `parse` throws. */
export function parsedProperty<T>(
  properties: readonly Property[] | undefined,
  key: string,
  parse: (text: string) => T,
): T | undefined {
  const text = propertyText(properties, key);
  try {
    return text === undefined ? undefined : parse(text);
  } catch {
    return undefined;
  }
}
