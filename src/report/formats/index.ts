import { type DriftReport, type PlanReport, publicEntries } from '../../model/report.js';
import { driftView, planView, type View } from './view.js';

export const FORMATS = ['terminal', 'json', 'markdown', 'html', 'junit'] as const;

export type Format = (typeof FORMATS)[number];

const BY_EXTENSION = new Map<string, Format>(
  Object.entries({ json: 'json', md: 'markdown', html: 'html', xml: 'junit' }),
);

/** The format that a file's ending asks for, if it asks for one. */
export function formatOfFile(file: string): Format | undefined {
  return BY_EXTENSION.get(file.toLowerCase().split('.').at(-1) ?? '');
}

export interface FormatOptions {
  /** For `terminal`. */
  readonly color: boolean;
  /** For `markdown`: the most bytes that it may take. A report that had to be shortened says so. */
  readonly limit?: number;
  /** For `markdown`. Default: GitHub's. */
  readonly dialect?: 'bitbucket';
}

/** The whole document, ending in a newline. */
export async function formatPlan(report: PlanReport, format: Format, options: FormatOptions): Promise<string> {
  return format === 'json'
    ? jsonText({ ...report, ...publicEntries(report.jobs) })
    : render(planView(report), format, options);
}

/** The whole document, ending in a newline. */
export async function formatDrift(report: DriftReport, format: Format, options: FormatOptions): Promise<string> {
  return format === 'json'
    ? jsonText({ ...report, ...publicEntries(report.jobs) })
    : render(driftView(report), format, options);
}

/** JSON allows C1 controls and bidirectional overrides unescaped, and a terminal would obey them. */
export function jsonText(document: unknown): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(document, null, 2).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escape)}\n`;
}

async function render(view: View, format: Exclude<Format, 'json'>, options: FormatOptions): Promise<string> {
  switch (format) {
    case 'terminal':
      return (await import('./terminal.js')).terminalReport(view, options.color);
    case 'markdown':
      return (await import('./markdown.js')).markdownReport(view, options.limit, options.dialect);
    case 'html':
      return (await import('./html.js')).htmlReport(view);
    case 'junit':
      return (await import('./junit.js')).junitReport(view);
  }
}
