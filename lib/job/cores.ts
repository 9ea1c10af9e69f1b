import { sum } from '../core/collections.ts';
import type { Environment } from './job.ts';
import type { MeteredStore } from './metered-store.ts';
import { LIGHT_BYTES, type Packable, packInto } from './packing.ts';
import { addUsage } from './resources.ts';
import { assignTasks, readResults } from './stage.ts';
import type { StageHeader, TaskContext, TaskKind } from './task.ts';

/**
 * Does what `kind.run` does, on as many of the environment's cores as the work can use. Each thread gets some of the
 * items as a task of its own, and a share of the memory and the disk. Items that fail so run again with all of both.
 */
export async function runOnCores<Shared, Item, Output>(
  environment: Environment,
  context: TaskContext & { store: MeteredStore },
  header: StageHeader,
  kind: Packable<Shared, Item> & Pick<TaskKind<Shared, Item, Output>, 'run'>,
  items: Item[],
): Promise<Output[]> {
  const shared = header.shared as Shared;
  const weight = sum(items, kind.weigh);
  const count = header.isRepeat ? 1 : threadCount(environment, context, weight);
  const shares = count > 1 ? packInto(count, (1.5 * weight) / count, kind, shared, items) : [];
  if (shares.length < 2) return kind.run(context, shared, items);

  const limits = { ...header.setting.limits, threads: shares.length };
  const tasks = await assignTasks(
    environment,
    { ...header, setting: { ...header.setting, limits, priority: undefined } },
    shares.map((own) => ({ items: own, repeats: 0, divisions: 0 })),
  );
  await environment.cores?.run(tasks.flatMap((task) => ('pointer' in task ? [task.pointer] : [])));
  const results = (await readResults(environment, tasks)).map((result) =>
    result && 'outputs' in result ? result : undefined,
  );
  for (const { usage, uploads } of results.flatMap((result) => result ?? [])) {
    addUsage(context.usage, { ...usage, tasks: 0 });
    for (const location of uploads) context.store.uploads.push(location);
  }
  const outputs: Output[][] = [];
  for (const [index, result] of results.entries()) {
    outputs.push(result ? (result.outputs as Output[]) : await kind.run(context, shared, shares[index]));
  }
  return outputs.flat();
}

/** Each thread must have the `memory` that the job asks for, and enough work to pay for its start. */
function threadCount({ cores, machine }: Environment, { limits }: TaskContext, weight: number): number {
  const fitting = (machine.ceilings?.memory ?? Infinity) / limits.memory;
  return Math.floor(Math.min(cores?.count ?? 1, fitting, weight / LIGHT_BYTES));
}
