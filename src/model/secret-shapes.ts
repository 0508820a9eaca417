/** Knows a secret by how it looks. This is a second guard, for one that someone has committed or that a task prints. */
import { looksSecret, MASK, redact } from './secrets.js';

/** `name = value`, `name: value` or `--name value`, as in a configuration file or a command line. */
export const ASSIGNMENT =
  /(?<![\w.-])(?:([\w.-]{1,80})(["']?[ \t]{0,40}[=:][ \t]{0,40})|(-[\w-]{1,80})([ \t]{1,40})(?!-))/g;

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

/** A credential with no sign before it, as nginx and SQL write one, and the proof in a signed URL. */
const CREDENTIAL =
  /(?<=\b(?:bearer|basic) )(?=[a-z]{0,200}\d)[\w+/=.~-]{16,2000}|(?<=\b(?:password|api-key) {1,3}["'])(?![{$(])[^\s"']{4,200}(?=["'])|(?<=[?&](?:x-(?:amz|goog)-)?sig(?:nature)?=)[\w%+/=-]{16,2000}/gi;

/** What a diff has already put in the place of a value that changed. */
const CHANGED = /^\(masked, (old|new)\)$/;

/** True if part of the text looks like a secret: `password = x`, a private key, a token, a URL with a password. */
export function holdsSecret(text: string): boolean {
  return redact(scrub(text), []) !== text;
}

/** Masks the secret-looking parts of a text that is otherwise shown. */
export function scrub(text: string): string {
  const rest = scrubShapes(text);
  return looksSecret(rest) ? rest.split('\n').map(scrubLine).join('\n') : rest;
}

/** Those parts that need no name of a setting to be known. */
export function scrubShapes(text: string): string {
  let rest = text.replace(PRIVATE_KEY, MASK).replace(TOKEN, MASK);
  if (/@(tcp|unix)\(|hooks/.test(rest)) rest = rest.replace(IN_ADDRESS, MASK);
  if (/authorization|<(pass|secret|token)|requirepass|masterauth/i.test(rest)) rest = rest.replace(AFTER_WORD, MASK);
  return /bearer|basic|password|api-key|sig/i.test(rest) ? rest.replace(CREDENTIAL, MASK) : rest;
}

function scrubLine(line: string): string {
  if (!looksSecret(line)) return line;
  for (const match of line.matchAll(ASSIGNMENT)) {
    const end = match.index + match[0].length;
    // A reference, which Nomad fills in on the client, is no secret. Nor is the port of a host called "auth".
    const isReference = /^(["']?(\{\{|\$\{)|$)/.test(line.slice(end, end + 3));
    const isAddress = match[2] === ':' && /^(\/\/|v?\d)/.test(line.slice(end, end + 2));
    if (CHANGED.test(line.slice(end, end + 20))) return line;
    if (!isReference && !isAddress && looksSecret(match[1] ?? match[3] ?? '')) return line.slice(0, end) + MASK;
  }
  return line;
}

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
