import { diffLines } from './diff-lines.js';
import type { Item, View } from './view.js';

/** One test case per job, so that a CI system's own test page shows the report. */
export function junitReport(view: View): string {
  const items = [...view.items, ...view.quiet];
  const count = (result: Item['result']): number => items.filter((item) => item.result === result).length;
  const name = escape(`drover ${view.kind}: ${view.name}`);
  const totals = `name="${name}" tests="${items.length}" failures="${count('failure')}" errors="${count('error')}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite ${totals} skipped="${count('skipped')}">`,
    ...items.map((item) => `    ${testCase(view, item)}`),
    ...(view.warnings.length > 0 ? [`    <system-err>${escape(view.warnings.join('\n'))}</system-err>`] : []),
    '  </testsuite>',
    '</testsuites>',
    '',
  ].join('\n');
}

function testCase(view: View, item: Item): string {
  const { result, summary } = item;
  const diff = diffLines(item.changes).map(({ sign, text }) => `${sign} ${text}`);
  const details = escape([summary, ...item.facts, ...item.warnings, ...diff].join('\n'));
  const type = result === 'skipped' ? '' : ` type="${item.category.name}"`;
  const body =
    result === 'passed'
      ? `<system-out>${details}</system-out>`
      : `<${result} message="${escape(summary)}"${type}>${details}</${result}>`;
  const names = `classname="${escape(`${view.kind}.${view.name}`)}" name="${escape(item.label)}"`;
  return `<testcase ${names} file="${escape(item.file)}">${body}</testcase>`;
}

/** XML has no way at all to write a lone surrogate, U+FFFE or U+FFFF. */
function escape(text: string): string {
  return text
    .replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
