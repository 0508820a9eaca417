/** The notifier's targets, from the settings, and its memory, in the ledger. */
import { type Secret, secretFile } from '../config/secrets.js';
import { choiceOption, requiredSecret, type Settings } from '../config/settings.js';
import type { Codec } from '../ledger/codec.js';
import type { Ledger } from '../ledger/ledger.js';
import { ROOT } from '../ledger/paths.js';
import { DroverError } from '../model/errors.js';
import { Notifier, NOTIFY_EVENTS, type NotifyEvent, type NotifyTarget } from '../report/notify/notifier.js';
import type { Log } from './log.js';

/** The notifier checks what it is given. */
const MEMORY: Codec<unknown> = {
  format: 1,
  noun: 'record of notifications',
  repair: 'It is replaced.',
  parse: (data) => data,
};

export function targetsOf({ file, env }: Settings, source: string): NotifyTarget[] {
  const secretOf = (variable?: string, path?: string): Secret | undefined =>
    variable !== undefined ? requiredSecret(env, variable) : path !== undefined ? secretFile(path) : undefined;
  return (file.notifications ?? []).flatMap((entry, index) => {
    if (entry.sources && !entry.sources.includes(source)) return [];
    const where = `notifications[${index + 1}]`;
    const secretUrl = secretOf(entry.url_env, entry.url_file);
    const url = (): string => secretUrl?.() ?? '';
    if (!/^https?:\/\//i.test(url()) || !URL.canParse(url())) {
      throw new DroverError(`the URL of ${where} is not a URL`, 'Start it with https:// or http://.');
    }
    const events = entry.events?.map((name) => eventCalled(name, where));
    return [{ kind: entry.kind, url, secret: secretOf(entry.secret_env, entry.secret_file), events }];
  });
}

function eventCalled(name: string, where: string): NotifyEvent {
  try {
    return choiceOption('events', name, NOTIFY_EVENTS) as NotifyEvent;
  } catch (error) {
    throw new DroverError(`${where} lists an unknown event`, (error as DroverError).hint);
  }
}

/** A notifier that knows what has been told before. Every region keeps that, so any one is enough. Throws if none answers. */
export async function openNotifier(
  { notify: targets, publicUrl }: { notify: readonly NotifyTarget[]; publicUrl: string | null },
  { name, path: leaf, ledgers }: { name: string | null; path: string; ledgers: () => readonly Ledger[] },
  log: Log,
): Promise<Notifier> {
  const path = `${ROOT}notices/${leaf}`;
  const stored = await inAny(ledgers(), ({ store }) => store.read(path, MEMORY));
  const notifier = new Notifier({
    name: name ?? 'default',
    targets,
    store: {
      save: async (state) => void (await inAny(ledgers(), ({ store }) => store.update(path, MEMORY, () => state))),
    },
    link: (event, commit) =>
      publicUrl && (commit && !event.startsWith('drift') ? `${publicUrl}/commits/${commit}` : `${publicUrl}/`),
    warn: (text) => log.warn(text),
  });
  for (const { value } of stored) notifier.restore(value);
  return notifier;
}

async function inAny<T>(ledgers: readonly Ledger[], work: (ledger: Ledger) => Promise<T>): Promise<T[]> {
  const tries = ledgers.map(work);
  const settled = await Promise.allSettled(tries);
  const values = settled.flatMap((one) => (one.status === 'fulfilled' ? [one.value] : []));
  if (values.length > 0) return values;
  throw settled.find((one) => one.status === 'rejected')?.reason ?? new DroverError('no region has answered');
}
