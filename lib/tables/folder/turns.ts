import { unlessKind } from '../../core/errors.ts';
import { below, type Store } from '../../storage/store.ts';
import { isHidden, type ListedFile, listEntries, outerFolders } from '../../table/paths/listing.ts';

/** The journal's folder. Each file in it also begins with `_`, since some readers look into a hidden folder. */
export const OWN = '_lakemerge';
export const TOKENS = `${OWN}/tokens`;
const TURNS = `${OWN}/turns`;
/** The empty file `_12` here says that the journal has reached turn 1200, so that nobody need list the turns before. */
const HUNDREDS = `${OWN}/hundreds`;
const RECORD_PATH = new RegExp(`^(?:(.*)/)?${TURNS}/_(\\d+)$`);
/** A record of at most this size is finished, since the list of pending steps would make it larger. */
const FINISHED_BYTES = 100;

/** A place in a folder's journal. The first record has the number 1. */
export interface JournalTurn {
  /** The folder that has the journal. */
  home: string;
  number: number;
}

export function after({ home, number }: JournalTurn): JournalTurn {
  return { home, number: number + 1 };
}

export function recordOf({ home, number }: JournalTurn): string {
  return below(home, TURNS, `_${number}`);
}

/** The jobs that share a journal keep their priority marks beside it. */
export function marksFolderOf({ home }: JournalTurn): string {
  return below(home, OWN, 'priority');
}

/** The last turn of the journal that governs a folder: that of the outermost folder of which it is a partition. */
export async function lastTurn(store: Store, folder: string): Promise<JournalTurn> {
  for (const home of outerFolders(folder)) {
    const number = await lastNumberIn(store, home).catch(unlessKind('unavailable', 'invalid'));
    if (number) return { home, number };
  }
  return { home: folder, number: await lastNumberIn(store, folder) };
}

/** Marks every hundredth turn. A mark that is missing only makes a listing longer. */
export async function markTurn(store: Store, { home, number }: JournalTurn): Promise<void> {
  if (number % 100 > 0) return;
  await store.write(below(home, HUNDREDS, `_${number / 100}`), new Uint8Array()).catch(unlessKind('unavailable'));
}

/** Lists a folder without the parts of its own journal that grow with every commit. */
export function listWithoutHistory(store: Store, folder: string, { home }: JournalTurn): Promise<ListedFile[]> {
  return listEntries(store, folder, { without: home === folder ? [TOKENS, TURNS] : [TOKENS] });
}

/** The turns that may be unfinished, among the records of all journals in a folder's listing. */
export function openTurns(folder: string, entries: readonly ListedFile[]): JournalTurn[] {
  return entries.flatMap(({ path, size }) => {
    const [, inner = '', number] = RECORD_PATH.exec(path) ?? [];
    const isOpen = number !== undefined && size > FINISHED_BYTES && !isHidden({ path: `${inner}/` });
    return isOpen ? [{ home: below(folder, inner), number: Number(number) }] : [];
  });
}

async function lastNumberIn(store: Store, home: string): Promise<number> {
  const greatest = async (folder: string, startsWith = '_'): Promise<number> => {
    const objects = await store.list(below(home, folder), { shallow: true, startsWith });
    return objects.reduce((last, { location }) => Math.max(last, Number(/\/_(\d+)$/.exec(location)?.[1] ?? 0)), 0);
  };
  const hundreds = await greatest(HUNDREDS);
  const number = hundreds > 0 ? await greatest(TURNS, `_${hundreds}`) : 0;
  const isLast =
    hundreds > 0 &&
    Math.floor(number / 100) === hundreds &&
    (number % 100 < 99 || !(await store.stat(recordOf({ home, number: number + 1 }))));
  return isLast ? number : greatest(TURNS);
}
