/** What can be told of a template's actions without the template engine, which takes a while to load. */
const ACTION = /\[\[((?:(?!\[\[|\]\])[^]){1,4000})\]\]/g;
/** V8 looks for plain text more slowly than for this, where single brackets are many. */
const OPENER = /\[{2}/;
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

function bodyOf(action: string): string {
  return action.replace(/^-\s|\s-$/g, '').trim();
}

export function isLevantTemplate(text: string): boolean {
  // A job that gives these delimiters to its own templates keeps them for Nomad.
  if (!OPENER.test(text) || /left_?delim(iter)?"?\s*[=:]\s*"\[\["/i.test(text)) return false;
  for (const [, action = ''] of text.matchAll(ACTION)) {
    const body = bodyOf(action);
    if (GO_ACTIONS.some((pattern) => pattern.test(body))) return true;
  }
  return false;
}

/** Roughly what the template gives: each action that prints something becomes one letter. */
export function withoutActions(text: string): string {
  return withActions(text, () => undefined);
}

/** The same, but an action becomes what `print` makes of it, if anything. */
export function withActions(text: string, print: (action: string) => string | undefined): string {
  return text.replace(ACTION, (_, action: string) => {
    const body = bodyOf(action);
    return print(body) ?? (PRINTS_NOTHING.test(body) ? '' : 'x');
  });
}

/** Whether it prints an included file, and no text of its own but comments. Levant expands nothing that is included, so it is no part. */
export function onlyIncludes(text: string): boolean {
  if (!text.includes('fileContents')) return false;
  const output = withActions(text, (action) => (/\bfileContents\b/.test(action) ? '\0' : ''));
  return output.includes('\0') && !/^[ \t\0]*(?!#|\/\/)[^\s\0]/m.test(output);
}

/** The fields and quoted words in the actions. */
export function* namesInActions(text: string): Iterable<string> {
  for (const [, action = ''] of text.matchAll(ACTION)) {
    for (const [, name = ''] of action.matchAll(/[."`]([\p{L}\p{N}_-]+)/gu)) yield name;
  }
}
