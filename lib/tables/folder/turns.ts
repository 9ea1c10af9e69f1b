import { below, type Store } from '../../storage/store.ts';
import { isHidden, type ListedFile, listEntries, namesIn, outerFolders } from '../../table/paths/listing.ts';

/** The journal's folder. Each file in it also begins with `_`, since some readers look into a hidden folder. */
export const OWN = '_lakemerge';
const TURNS = `${OWN}/turns`;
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
    const names = await namesIn(store, below(home, TURNS));
    if (names.length > 0) return { home, number: lastNumber(names) };
  }
  const records = await listEntries(store, below(folder, TURNS));
  return { home: folder, number: lastNumber(records.map(({ path }) => path)) };
}

/** The turns that may be unfinished, among the records of all journals in a folder's listing. */
export function openTurns(folder: string, entries: readonly ListedFile[]): JournalTurn[] {
  return entries.flatMap(({ path, size }) => {
    const [, inner = '', number] = RECORD_PATH.exec(path) ?? [];
    const isOpen = number !== undefined && size > FINISHED_BYTES && !isHidden({ path: `${inner}/` });
    return isOpen ? [{ home: below(folder, inner), number: Number(number) }] : [];
  });
}

function lastNumber(names: readonly string[]): number {
  return names.reduce((last, name) => Math.max(last, Number(/^_(\d+)$/.exec(name)?.[1] ?? 0)), 0);
}
