import { nearest, truncate } from '../../model/text.js';
import { Mistake } from '../limits.js';
import { TemplateError } from '../syntax.js';
import { BUILTINS } from './builtins.js';
import { DATES } from './dates.js';
import { DEFAULTS } from './defaults.js';
import type { TemplateFunction } from './define.js';
import { DICTS } from './dicts.js';
import { ENCODING } from './encoding.js';
import { LEVANT } from './levant.js';
import { LISTS } from './lists.js';
import { MATHS } from './maths.js';
import { REGEX } from './regex.js';
import { STRINGS } from './strings.js';
import { WORDS } from './words.js';

/** Sprig's `slice` comes after Go's, and replaces it as it does in Levant. */
const FAMILIES = [BUILTINS, LEVANT, STRINGS, WORDS, LISTS, DICTS, MATHS, DEFAULTS, ENCODING, REGEX, DATES];
const FUNCTIONS = new Map(FAMILIES.flatMap((family) => Object.entries(family)));

/** Many Sprig functions have a twin that returns its error instead of panicking. Both end the render. */
const MUST_TWINS = `append chunk compact deepCopy first has initial last merge mergeOverwrite prepend push regexFind
  regexFindAll regexMatch regexReplaceAll regexReplaceAllLiteral regexSplit rest reverse slice toJson toPrettyJson
  toRawJson uniq without`;
for (const name of MUST_TWINS.split(/\s+/)) {
  FUNCTIONS.set(`must${name.charAt(0).toUpperCase()}${name.slice(1)}`, functionNamed(name));
}

/** `and` and `or` skip arguments, so the evaluator runs them itself. */
export const FUNCTION_NAMES: ReadonlySet<string> = new Set(['and', 'or', ...FUNCTIONS.keys()]);

/** Sprig's functions for certificates, ciphers, the network, versions and URLs. */
const LEFT_OUT =
  /^(gen[A-Z]|buildCustomCert|derivePassword|(en|de)cryptAES|bcrypt|htpasswd|getHostByName|semver|url(Parse|Join))/;

export function functionNamed(name: string): TemplateFunction {
  const found = FUNCTIONS.get(name);
  if (!found) throw new Mistake(`the function "${name}" is not supported`);
  return found;
}

export function checkFunction(name: string, at: number): void {
  if (FUNCTION_NAMES.has(name)) return;
  const near = LEFT_OUT.test(name) ? undefined : nearest(name, FUNCTION_NAMES);
  const hint = near ? `Did you mean "${near}"? A variable starts with a dot.` : 'docs/levant.md lists the functions.';
  throw new TemplateError(at, `the function "${truncate(name, 60)}" is not supported`, hint);
}
