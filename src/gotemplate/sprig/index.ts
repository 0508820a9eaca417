import type { FunctionTable } from '../functions.js';
import { DATES } from './dates.js';
import { DEFAULTS } from './defaults.js';
import { DICTS } from './dicts.js';
import { ENCODING } from './encoding.js';
import { LISTS } from './lists.js';
import { MATHS } from './maths.js';
import { REGEX } from './regex.js';
import { STRINGS } from './strings.js';
import { WORDS } from './words.js';

const PLAIN = { ...STRINGS, ...WORDS, ...LISTS, ...DICTS, ...MATHS, ...DEFAULTS, ...ENCODING, ...REGEX, ...DATES };

/** Many Sprig functions have a twin that returns its error instead of panicking. Both end the render. */
const WITH_TWIN = `append chunk compact deepCopy first has initial last merge mergeOverwrite prepend push regexFind
  regexFindAll regexMatch regexReplaceAll regexReplaceAllLiteral regexSplit rest reverse slice toJson toPrettyJson
  toRawJson uniq without`.split(/\s+/);

const TWINS = Object.entries(PLAIN)
  .filter(([name]) => WITH_TWIN.includes(name))
  .map(([name, callee]) => [`must${name.charAt(0).toUpperCase()}${name.slice(1)}`, callee] as const);

/** Sprig, less the functions of `environment.ts` and those that are left out. */
export const SPRIG: FunctionTable = { ...PLAIN, ...Object.fromEntries(TWINS) };

/** Sprig's functions for certificates, ciphers, the network, versions and URLs. */
export function isLeftOutOfSprig(name: string): boolean {
  return /^(gen[A-Z]|buildCustomCert|derivePassword|(en|de)cryptAES|bcrypt|htpasswd|getHostByName|semver|url(Parse|Join))/.test(
    name,
  );
}
