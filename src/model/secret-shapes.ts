/** Knows a secret by how it looks. This is a second guard, for one that someone has committed or that a task prints. */
import { looksSecret, MASK, redact } from './secrets.js';

/** `name = value`, `name: value` or `--name value`, as in a configuration file or a command line. */
const ASSIGNMENT = /(?<![\w.-])(?:([\w.-]{1,80})(["']?[ \t]{0,40}[=:][ \t]{0,40})|(-[\w-]{1,80})([ \t]{1,40})(?!-))/g;

const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----[^]*?(-----END [A-Z ]*-----|$)/g;

/** The prefixes of Stripe, GitHub, GitLab, Slack, Vault, npm, AWS and Google, and a JSON Web Token. */
const TOKEN =
  /(?<![\w-])(?:(?:[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hv[sb]\.)[\w-]{8,}|npm_[A-Za-z\d]{36}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{35}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)/g;

/** The password in an address for Go's MySQL driver, and the key at the end of a chat's webhook. */
const IN_ADDRESS =
  /(?<=\w:)[^\s:@"']{1,200}(?=@(?:tcp|unix)\()|(?<=hooks\.slack\.com\/services\/|discord(?:app)?\.com\/api\/webhooks\/)[\w/-]{8,200}/g;

/** A header's credential, an XML element, and Redis's settings. */
const AFTER_WORD =
  /(?<=\bauthorization["']?: {0,3}["']?(?:bearer|basic) |<(?:password|secret|token)>|^(?:requirepass|masterauth) )(?![{$(])[^\s<"']{1,2000}/gim;

/** What a diff has already put in the place of a value that changed. */
const CHANGED = /^\(masked, (old|new)\)$/;

/** True if part of the text looks like a secret: `password = x`, a private key, a token, a URL with a password. */
export function holdsSecret(text: string): boolean {
  return redact(scrub(text), []) !== text;
}

/** Whether what follows a secret-looking name and its sign is to be taken for a secret. */
export type Judge = (name: string, sign: string, rest: string) => boolean;

/** Masks the secret-looking parts of a text that is otherwise shown. */
export function scrub(text: string): string {
  return scrubBy(text, () => true);
}

export function scrubBy(text: string, isSecret: Judge): string {
  let rest = text.replace(PRIVATE_KEY, MASK).replace(TOKEN, MASK);
  if (/@(tcp|unix)\(|hooks/.test(rest)) rest = rest.replace(IN_ADDRESS, MASK);
  if (/authorization|<(pass|secret|token)|requirepass|masterauth/i.test(rest)) rest = rest.replace(AFTER_WORD, MASK);
  return looksSecret(rest)
    ? rest
        .split('\n')
        .map((line) => scrubLine(line, isSecret))
        .join('\n')
    : rest;
}

function scrubLine(line: string, isSecret: Judge): string {
  if (!looksSecret(line)) return line;
  for (const match of line.matchAll(ASSIGNMENT)) {
    const end = match.index + match[0].length;
    // A reference, which Nomad fills in on the client, is no secret. Nor is the port of a host called "auth".
    const isReference = /^(["']?(\{\{|\$\{)|$)/.test(line.slice(end, end + 3));
    const isAddress = match[2] === ':' && /^(\/\/|v?\d)/.test(line.slice(end, end + 2));
    if (CHANGED.test(line.slice(end, end + 20))) return line;
    const [name, sign] = [match[1] ?? match[3] ?? '', match[2] ?? ' '];
    if (!isReference && !isAddress && looksSecret(name) && isSecret(name, sign, line.slice(end, end + 200)))
      return line.slice(0, end) + MASK;
  }
  return line;
}

/** A setting that is about a secret, as `TOKEN_TTL` and `passwordFile` are. */
const ABOUT_SECRET =
  /(?:url|uri|addr|address|endpoint|host|port|file|path|dir|name|prefix|header|ttl|timeout|length|size|mode|method|type|provider|enabled|disabled|required)s?$/i;
/** A switch, a short number, or what the node fills in. */
const NO_SECRET = /^["']?(?:true|false|null|none|on|off|yes|no|\d{0,3}|\$\{[\w.-]+\})["']?,?\s*$/i;
const PLAIN_WORD = /^(?:key|auth|token|private)$/i;
/** No word of a sentence is like this. */
const CODE = /^\S{20}|^(?=\S*\d)\S{6}/;

/** For where a false alarm costs much. It lets `AUTH_MODE=oidc` and `invalid token: expired` pass. */
export const isLikelySecret: Judge = (name, sign, rest) =>
  !ABOUT_SECRET.test(name) &&
  !NO_SECRET.test(rest) &&
  !(PLAIN_WORD.test(name) && sign.startsWith(': ') && !CODE.test(rest));

/** `password: |`, `tokens = [`, `secret = """` and the like, with the name captured. */
const OPENS_VALUE = /(?<![\w.-])([\w.-]{1,200})["']?[ \t]{0,40}[=:][ \t]{0,40}(?:[|>][+-]?|\[|"""|'''|\\)?\s?$/;
/** `name: DB_PASSWORD`, whose `value` is on the next line. */
const NAMES_VALUE = /\b(?:name|key)["']?[ \t]{0,40}[=:][ \t]{0,40}["']?([\w.-]{1,80})["']?,?\s?$/;
const VALUE = /^[\s"']*value["']?[ \t]{0,40}[=:]/;
const SETTING = /^[\s"'-]*[\w.-]{1,80}["']?(?::\s|:$|[ \t]{1,40}=)/;

/** The lines that show no sign of a secret themselves, and hold one by what stands above them. */
export function continuedSecrets(lines: readonly string[]): Set<number> {
  const found = new Set<number>();
  const depthOf = (line: string): number => line.search(/\S|$/);
  let isValue: ((line: string) => boolean) | undefined;
  let isInKey = false;
  for (const [at, line] of lines.entries()) {
    const end = line.slice(-200);
    const isKey: boolean = isInKey || /-----BEGIN [A-Z ]{0,30}PRIVATE KEY/.test(line);
    isInKey = isKey && !line.includes('-----END ');
    if (isKey || isValue?.(line)) {
      if (isKey || !/^[\s"'-]*(\{\{|\$\{|$)/.test(line)) found.add(at);
      continue;
    }
    isValue = undefined;
    if (!looksSecret(end)) continue;
    const quotes = /"""\s?$|'''\s?$/.exec(end)?.[0].trim();
    const isBare = /[=:]\s*$/.test(end);
    if (looksSecret(NAMES_VALUE.exec(end)?.[1] ?? '')) isValue = (next) => VALUE.test(next);
    else if (!looksSecret(OPENS_VALUE.exec(end)?.[1] ?? '')) continue;
    else if (quotes) isValue = untilClosed(quotes);
    else isValue = (next) => depthOf(next) > depthOf(line) && !(isBare && SETTING.test(next));
  }
  return found;
}

function untilClosed(quotes: string): (line: string) => boolean {
  let isOpen = true;
  return (line) => {
    const wasOpen = isOpen;
    isOpen &&= !line.includes(quotes);
    return wasOpen;
  };
}
