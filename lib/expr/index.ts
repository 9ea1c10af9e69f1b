export { type CompileOptions, checkExpression, compileCondition, compileValue } from './bind.ts';
export { assignTo, isAssignable } from './coerce.ts';
export { evaluate, matchingRows } from './evaluate.ts';
export {
  allOf,
  anyOf,
  columnExpr,
  columnsOf,
  conjunctsOf,
  type Expr,
  overColumns,
  remapColumns,
  replaceColumns,
} from './expr.ts';
export { literalExpr } from './literal.ts';
export { parseExpression, readExpression, syntaxOf } from './parse.ts';
export { between, compare, isIn, isNull, not } from './predicates.ts';
export { mayMatch, mustMatch } from './prune.ts';
export { requiredValues } from './required-values.ts';
export type { ScopeField, ScopeRelation } from './scope.ts';
export { leadingFilters, readFiltered, type SimpleFilter, simpleFiltersOf } from './simple-filter.ts';
export { dottedNamesIn, formatExpression, nodesOf, type Syntax, tree } from './syntax.ts';
