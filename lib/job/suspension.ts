/** Unwinds an operation that can go no further in this call: it waits for tasks, or has explained itself. */
export class Suspension {}

/** Ends a step from inside `remember`. The next step makes that call again, with a whole invocation before it. */
export class Postponement extends Suspension {}
