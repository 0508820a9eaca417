import type { Snapshot } from '../model/snapshot.js';
import { decodeText } from '../model/text.js';
import { ownerName } from './preview.js';

/** `name` from a drover.toml that may be broken, so that its error lands on the status that people are watching. */
export async function peekOwnerName(snapshot: Snapshot): Promise<string | null> {
  const { path } = snapshot.source;
  const prefix = path === '' ? '' : `${path}/`;
  const file = snapshot.files.find((one) => one.startsWith(prefix) && /^drover\.toml$/i.test(one.slice(prefix.length)));
  const bytes = await snapshot.read(file ?? `${prefix}drover.toml`).catch(() => undefined);
  const [top = ''] = bytes ? decodeText(bytes).split(/^[ \t]*\[/m, 1) : [];
  return ownerName(/^[ \t]*name[ \t]*=[ \t]*["']([\w.-]{1,64})["']/m.exec(top)?.[1] ?? null, snapshot.source);
}
