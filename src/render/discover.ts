import { posix } from 'node:path';
import type { JobFormat } from '../model/project.js';
import { blocks, readBody } from './hcl/body.js';
import { scan } from './hcl/scan.js';
import { jobIn } from './json-job.js';
import { isObject } from './json.js';
import { GROUP_OR_TASK, holdsMistypedJob } from './mistyped-job.js';
import { isTypoOf } from './typos.js';

/** Prose shows jobs as examples. */
const PROSE = /\.(md|mdx|markdown|rst|adoc|html?)$/i;
const BINARY =
  /\.(png|jpe?g|gif|webp|ico|pdf|zip|gz|tgz|xz|bz2|zst|7z|tar|jar|war|exe|dll|so|dylib|wasm|deb|rpm|iso|img|qcow2|mp[34]|mov|woff2?|ttf|sqlite)$/i;
const JOB_LIKE = /\.(hcl|job|json|tpl|tmpl|levant)$/i;

const ACTION = /\[\[((?:(?!\[\[|\]\])[^]){1,4000})\]\]/g;
const PRINTS_NOTHING = /^(?:(?:if|else|end|range|with|define|block|break|continue)\b|\/\*|\$\w+\s*:?=\s)/;
/** How template actions start, and shell tests, TOML tables and HCL lists do not. */
const GO_ACTIONS = [
  /^\$?\.(?:[\p{L}_]|$)/u,
  /^\$\w+(?:\s*,\s*\$\w+)?\s*:=/,
  /^(?:end|else|now|timeNow\w*|uuidv4)$/,
  /^\/\*[^]*\*\/$/,
  /^\(*\s*(?!for\b)[a-z]\w*\s+(?:["`(\d]|\$?\.|\$\w|[a-z]\w*\s+["`(.$])/,
  /^\(+\s*\.\w/,
  /^(?:"[^"]*"|\d+|[a-z]\w*)\s*\|\s*[a-z]/,
];

export function isNamedAsJob(file: string): boolean {
  return /\.nomad/i.test(posix.basename(file)) && !isNeverJob(file);
}

export function isNeverJob(file: string): boolean {
  return PROSE.test(file) || BINARY.test(file);
}

export function hasJobLikeName(file: string): boolean {
  return JOB_LIKE.test(file) || isNamedAsJob(file);
}

export function isBinary(text: string): boolean {
  return text.includes('\0');
}

export function hasJsonName(file: string): boolean {
  return /\.json$/i.test(file);
}

export function isJson(text: string): boolean {
  return /^\s*\{/.test(text);
}

function bodyOf(action: string): string {
  return action.replace(/^-\s|\s-$/g, '').trim();
}

/** What stands between each `[[` and its `]]`. */
export function templateActions(text: string): string[] {
  return [...text.matchAll(ACTION)].map(([, action = '']) => action);
}

export function isLevantTemplate(text: string): boolean {
  // A job that gives these delimiters to its own templates keeps them for Nomad.
  if (!text.includes('[[') || /left_?delim(iter)?"?\s*[=:]\s*"\[\["/i.test(text)) return false;
  for (const [, action = ''] of text.matchAll(ACTION)) {
    const body = bodyOf(action);
    if (GO_ACTIONS.some((pattern) => pattern.test(body))) return true;
  }
  return false;
}

/** Whether the text is a job, or plainly an attempt at one. */
export function holdsJob(file: string, text: string, format: JobFormat | null): boolean {
  if (!(/job|taskgroups/i.test(text) || GROUP_OR_TASK.test(text)) || isBinary(text)) return false;
  const templated = format === 'levant' || isLevantTemplate(text);
  const plain = templated
    ? text.replace(ACTION, (_, action: string) => (PRINTS_NOTHING.test(bodyOf(action)) ? '' : 'x'))
    : text;
  if (isJson(plain) || (hasJsonName(file) && /"TaskGroups"/.test(plain))) return holdsJsonJob(plain);
  if (!/\bjob[\s"]/.test(plain) && !GROUP_OR_TASK.test(plain)) return false;
  const scanned = scan(plain);
  const body = readBody(scanned);
  if (blocks(body.items, 'job').some(({ labels }) => labels.length === 1)) return true;
  const isJobLike = JOB_LIKE.test(file);
  if (body.error !== null && isJobLike && /^job[ \t]+"/m.test(plain)) return true;
  return holdsMistypedJob(scanned, body, { isJobLike });
}

function holdsJsonJob(text: string): boolean {
  try {
    const document: unknown = JSON.parse(text);
    if (jobIn(document)) return true;
    const [only, another] = isObject(document) ? Object.entries(document) : [];
    return only !== undefined && !another && isTypoOf(only[0], 'job') && jobIn(only[1]) !== undefined;
  } catch {
    return /"TaskGroups"\s*:\s*\[/.test(text);
  }
}
