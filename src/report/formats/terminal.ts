import { shortSha } from '../../model/identity.js';
import { diffLines } from './diff-lines.js';
import { painter, type Paint } from './paint.js';
import { countsText, type Item, type View } from './view.js';

const SIGN_STYLES = { '+': 'good', '-': 'bad', '~': 'warn', ' ': 'dim' } as const;
const MOST_LINES = 200;
const MOST_ASIDE = 20;

export function terminalReport(view: View, color: boolean): string {
  const paint = painter(color);
  const scope = `${view.name}${view.commit ? ` at ${shortSha(view.commit)}` : ''}`;
  const blocks = [
    ...view.items.map((item) => itemLines(item, paint)),
    asideLines(view).map((line) => paint('dim', line)),
    view.warnings.map((warning) => `${paint('warn', 'warning:')} ${warning}`),
    [`${paint('bold', paint(view.tone, view.headline))} ${paint('dim', `(${scope}: ${countsText(view)})`)}`],
  ];
  const paragraphs = blocks.filter((lines) => lines.length > 0).map((lines) => lines.join('\n'));
  return `${paragraphs.join('\n\n')}\n`;
}

function itemLines(item: Item, paint: Paint): string[] {
  const file = item.label.startsWith(item.file) ? '' : `  ${paint('dim', item.file)}`;
  const details = [
    item.summary,
    paint('dim', item.facts.join(' · ')),
    ...item.warnings.map((warning) => `${paint('warn', '!')} ${warning}`),
    ...diffLines(item.changes, MOST_LINES).map(({ sign, text }) =>
      sign === '~' ? `${paint('warn', sign)} ${text}` : paint(SIGN_STYLES[sign], `${sign} ${text}`),
    ),
  ];
  return [
    `${paint(item.category.tone, item.category.name)}  ${paint('bold', item.label)}${file}`,
    ...details.filter(Boolean).map((line) => `  ${line}`),
  ];
}

function asideLines({ aside: { title, names } }: View): string[] {
  if (names.length === 0) return [];
  const rest = names.length > MOST_ASIDE ? [`… and ${names.length - MOST_ASIDE} more (--json lists them all)`] : [];
  return [`${title}:`, ...[...names.slice(0, MOST_ASIDE), ...rest].map((name) => `  ${name}`)];
}
