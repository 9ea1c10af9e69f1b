/**
 * The loops over rows that most jobs spend their time in, in AssemblyScript. As WebAssembly they are fast from their first
 * call, and all threads share their machine code, where each thread would warm up its own copy of a JavaScript loop.
 */

export * from './columns/bytes';
export * from './columns/formula';
export * from './columns/gather';
export * from './columns/groups';
export { findExtremes } from './columns/integers';
export * from './columns/keys';
export * from './columns/murmur';
export * from './columns/select';
export * from './columns/sort';
export * from './parquet/delta';
export * from './parquet/dictionary';
export { decodeBits, decodeHybrid, encodeBits, encodeHybrid, encodeRepeat, repeatsOnly } from './parquet/hybrid';
export * from './parquet/indexed';
export * from './parquet/plain';
export * from './parquet/snappy';
