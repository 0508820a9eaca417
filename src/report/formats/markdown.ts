import { shortSha } from '../../model/identity.js';
import { compareText, plural, truncate } from '../../model/text.js';
import { diffLines } from './diff-lines.js';
import { countsText, type Item, type View } from './view.js';

/** How much of a report is shown. */
interface Room {
  readonly jobs: number;
  /** Of each job's diff. */
  readonly diffLines: number;
  /** Of each list of warnings or names. */
  readonly listed: number;
  /** Of each sentence. */
  readonly characters: number;
}

/** What differs between GitHub's Markdown, which GitLab and Gitea share, and Bitbucket's. */
interface Dialect {
  /** Makes a line plain text. */
  text(line: string): string;
  /** One job, with the items of its list of warnings and the lines of its code block. */
  job(heading: string, warnings: readonly string[], block: readonly string[]): string;
  aside(title: string, list: string): string;
}

const GITHUB: Dialect = {
  text: (line) => escaped(line, /[\\`*_[\]|~$#]/g),
  job: (heading, warnings, block) => [`- ${heading}`, ...warnings, ...block].join('\n  '),
  aside: (title, list) => `<details><summary>${title}</summary>\n\n${list}\n\n</details>`,
};

/** It has no HTML, takes a code block only at the margin, and shows a backslash that escapes nothing. */
const BITBUCKET: Dialect = {
  text: (line) => escaped(line, /[\\`*_[\]{}#]/g),
  job: (heading, warnings, block) =>
    `${[heading, warnings.join('\n'), block.join('\n')].filter(Boolean).join('\n\n')}\n`,
  aside: (title, list) => `**${title}**\n\n${list}`,
};

const EVERYTHING: Room = { jobs: Infinity, diffLines: Infinity, listed: Infinity, characters: Infinity };
const SHORTENED = '_Shortened to fit. The command’s own output has the whole report._';

/** To fit `limit` bytes it gives up long diffs first, then all diffs, then the jobs that matter least. */
export function markdownReport(view: View, limit = Infinity, dialect?: 'bitbucket'): string {
  for (const room of rooms(view.items.length)) {
    const text = document(view, room, dialect === 'bitbucket' ? BITBUCKET : GITHUB);
    if (Buffer.byteLength(text) <= limit) return text;
  }
  return 'Shortened to fit.\n'.slice(0, Math.max(0, limit));
}

function* rooms(items: number): Generator<Room> {
  yield EVERYTHING;
  for (const diffLines of [60, 10, 0]) yield { jobs: items, diffLines, listed: 10, characters: 500 };
  for (let jobs = items; jobs > 0; jobs = Math.floor(jobs * 0.8))
    yield { jobs, diffLines: 0, listed: 3, characters: 300 };
  yield { jobs: 0, diffLines: 0, listed: 0, characters: 0 };
}

function document(view: View, room: Room, dialect: Dialect): string {
  const { text } = dialect;
  const shown = view.items.slice(0, room.jobs);
  const regions = [...new Set(shown.map(({ region }) => region ?? ''))].sort(compareText);
  const hidden = view.items.length - shown.length;
  const blocks = [
    `## Drover ${view.kind}: ${text(truncate(view.name, 100))}`,
    `**${view.headline}** ${view.commit ? `At ${code(shortSha(view.commit))}: ` : ''}${countsText(view)}.`,
    warningLines(view.warnings, room, dialect).join('\n'),
    ...regions.flatMap((region) => [
      region ? `### Region ${text(region)}` : '### Files',
      ...regionBlocks(
        shown.filter((item) => (item.region ?? '') === region),
        room,
        dialect,
      ),
    ]),
    hidden > 0 ? `… and ${plural(hidden, 'more job')}.` : '',
    aside(view, room, dialect),
    room === EVERYTHING ? '' : SHORTENED,
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function regionBlocks(items: readonly Item[], room: Room, dialect: Dialect): string[] {
  return [...new Set(items.map(({ category }) => category))].flatMap((category) => {
    const members = items.filter((item) => item.category === category);
    const heading = `**${category.name.replace(/^./, (first) => first.toUpperCase())}** (${members.length})`;
    return [heading, members.map((item) => itemText(item, room, dialect)).join('\n')];
  });
}

function itemText(item: Item, room: Room, dialect: Dialect): string {
  const facts = item.facts.length > 0 ? ` (${item.facts.join('; ')})` : '';
  const lines = room.diffLines > 0 ? diffLines(item.changes, room.diffLines) : [];
  // "!" is what a highlighted diff shows as a changed line.
  const diff = lines.map(({ sign, text }) => `${sign === '~' ? '!' : sign} ${text}`);
  const fence = backticks(diff.join('\n'), 3);
  return dialect.job(
    `${code(item.label)}: ${dialect.text(truncate(item.summary, room.characters))}${facts}`,
    warningLines(item.warnings, room, dialect),
    diff.length > 0 ? [`${fence}diff`, ...diff, fence] : [],
  );
}

function warningLines(warnings: readonly string[], room: Room, { text }: Dialect): string[] {
  return listed(warnings, room, (warning) => `⚠️ ${text(truncate(warning, room.characters))}`);
}

function aside({ aside: { title, names } }: View, room: Room, dialect: Dialect): string {
  if (names.length === 0) return '';
  return dialect.aside(title, listed(names, room, code).join('\n'));
}

function listed(all: readonly string[], room: Room, show: (entry: string) => string): string[] {
  const rest = all.length > room.listed ? [`… and ${all.length - room.listed} more`] : [];
  return [...all.slice(0, room.listed).map(show), ...rest].map((line) => `- ${line}`);
}

/**
 * Forges find mentions, references, links and emoji after they have undone Markdown's escapes, so a zero-width space
 * follows each character that could start one.
 */
function escaped(line: string, markup: RegExp): string {
  return line
    .replace(/[@#!~%&$:](?=[^\s.,)])|(?<=www)(?=\.)/gi, '$&\u200b')
    .replace(markup, '\\$&')
    .replace(/[&<>]/g, (character) => ({ '&': '&amp;', '<': '&lt;' })[character] ?? '&gt;');
}

function code(line: string): string {
  const fence = backticks(line, 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`;
}

/** A run of backticks that nothing in `content` can close. */
function backticks(content: string, least: number): string {
  return '`'.repeat((content.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}
