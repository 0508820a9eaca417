/** Reads a job's files as they were when its live version was deployed, so that a diff can show the old side too. */
import { posix } from 'node:path';
import PQueue from 'p-queue';
import { isSha } from '../../model/identity.js';
import type { JobRecord } from '../../model/record.js';
import type { History, Snapshot } from '../../model/snapshot.js';
import { decodeText } from '../../model/text.js';
import { FilePattern } from '../../render/glob.js';
import { LIMITS } from '../../render/limits.js';
import { memoize } from '../../render/memory.js';

/** In a checkout, each file costs two Git processes. What the rest hold stays masked. */
const MOST_FILES = 20;

const calls = new PQueue({ concurrency: 4 });

/** Jobs share variable files, and an operator makes many passes over one commit. */
const answers = new WeakMap<History, Map<string, Promise<readonly string[]>>>();

/** Never rejects: what Git cannot give is left out. */
export async function deployedTexts(record: JobRecord, { history, source, readAt }: Snapshot): Promise<string[]> {
  if (!history) return [];
  const cache = answers.get(history) ?? new Map<string, Promise<readonly string[]>>();
  answers.set(history, cache);
  const ask = (key: string, call: () => Promise<readonly string[]>): Promise<readonly string[]> =>
    memoize(cache, key, () => calls.add(call).catch(() => []));
  const reads = (kinds: RegExp): string[] => record.inputs.reads.flatMap((read) => kinds.exec(read)?.[1] ?? []);
  const patterns = reads(/^files:(.*)/s).map((pattern) => new FilePattern(pattern));

  const texts = deployingCommits(record).map(async (sha) => {
    const changed = patterns.length > 0 ? await ask(sha, async () => [...(await history.changesSince(sha))]) : [];
    const files = new Set([
      record.file,
      posix.join(source.path, 'drover.toml'),
      ...reads(/^(?:text|file):(.*)/s),
      ...changed.filter((path) => patterns.some((pattern) => pattern.matches(path))),
    ]);
    const read = async (file: string): Promise<string[]> => {
      const bytes = await (readAt ? readAt(sha, file) : history.fileAt(sha, file));
      return bytes && bytes.length <= LIMITS.fileBytes ? [decodeText(bytes)] : [];
    };
    return Promise.all([...files].slice(0, MOST_FILES).map((file) => ask(`${sha}:${file}`, () => read(file))));
  });
  return (await Promise.all(texts)).flat(2);
}

/** After a rollback, or a register that never landed, what runs is the last version that came up. */
function deployingCommits({ commit, checkedOut, history }: JobRecord): string[] {
  const lastGood = history.findLast((one) => one.event === 'deployed' && one.commit !== null)?.commit;
  return [...new Set([commit ?? checkedOut, lastGood])].filter(
    (sha): sha is string => typeof sha === 'string' && isSha(sha),
  );
}
