/** What only `drover run` is told, checked before anything starts. */
import { resolve } from 'node:path';
import { DroverError } from '../model/errors.js';
import { type Secret, secretFrom } from './secrets.js';
import { settingsOfSource } from './settings-sources.js';
import { choiceOption, durationOption, type Settings, urlOption } from './settings.js';
import { quote } from './toml.js';
import { cronProblem, isTimeZone } from './windows.js';

const DEFAULT_INTERVAL = 30_000;
const SHORTEST_INTERVAL = 100;
const DEFAULT_LEASE_TIME = 10_000;
const SHORTEST_LEASE_TIME = 1000;
const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;

export interface Schedules {
  readonly timezone: string;
  /** Cron lines. */
  readonly sync: string | null;
  readonly report: string | null;
  readonly reportFile: string | null;
}

export interface SourceSettings {
  readonly name: string;
  readonly settings: Settings;
  /** DIR, if it was typed. */
  readonly dir: string | undefined;
  readonly interval: number;
  readonly schedules: Schedules;
}

export interface OperatorSettings {
  readonly listen: string;
  readonly token: Secret;
  readonly metricsToken: Secret;
  readonly waiveAuth: boolean;
  /** People may sign in with their own Nomad tokens. */
  readonly byNomad: boolean;
  readonly tls: { readonly cert: string; readonly key: string } | null;
  readonly webhookSecret: Secret;
  readonly publicUrl: string | null;
  readonly dryRun: boolean;
  readonly leaseTime: number;
  readonly logLevel: (typeof LOG_LEVELS)[number];
  readonly sources: readonly SourceSettings[];
}

export function operatorSettings(settings: Settings, dir: string | undefined): OperatorSettings {
  const { options, file, env } = settings;
  return {
    listen: options.listen ?? '127.0.0.1:4747',
    token: secretFrom(env, 'DROVER_API_TOKEN', file.api_token_file),
    metricsToken: secretFrom(env, 'DROVER_METRICS_TOKEN', file.metrics_token_file),
    waiveAuth: options['allow-anonymous'] ?? false,
    byNomad: signsInByNomad(settings),
    tls: tlsOf(settings),
    webhookSecret: secretFrom(env, 'DROVER_WEBHOOK_SECRET', file.webhook_secret_file),
    publicUrl: urlOption('public-url', options['public-url']) ?? null,
    dryRun: options['dry-run'] ?? false,
    leaseTime: atLeast('lease-time', options['lease-time'], SHORTEST_LEASE_TIME) ?? DEFAULT_LEASE_TIME,
    logLevel: choiceOption('log-level', options['log-level'], LOG_LEVELS) ?? 'info',
    sources: sourcesOf(settings, dir),
  };
}

function signsInByNomad({ options, clusterOptions }: Settings): boolean {
  const byNomad = choiceOption('sign-in', options['sign-in'], ['nomad']) !== undefined;
  const hasOidc = [options, ...(clusterOptions?.values() ?? [])].some((one) => one['oidc-method'] !== undefined);
  if (hasOidc && !byNomad) throw new DroverError('--oidc-method goes with --sign-in nomad', 'Add that.');
  if (hasOidc && options['public-url'] === undefined)
    throw new DroverError('--oidc-method needs --public-url', 'The provider sends people back to that address.');
  if (byNomad && options['allow-anonymous'])
    throw new DroverError('--allow-anonymous would show everyone what --sign-in nomad keeps to each team', 'Drop one.');
  return byNomad;
}

function tlsOf({ options: { 'tls-cert': cert, 'tls-key': key } }: Settings): OperatorSettings['tls'] {
  if (cert !== undefined && key !== undefined) return { cert, key };
  if (cert === key) return null;
  throw new DroverError('--tls-cert and --tls-key go together', 'Give both.');
}

/** A source that is named on the command line is the only one. */
function sourcesOf(settings: Settings, dir: string | undefined): SourceSettings[] {
  const listed = (dir ?? settings.flags.repo ?? settings.source) === undefined ? (settings.file.sources ?? []) : [];
  const each = listed.length > 0 ? listed.map(({ name }) => settingsOfSource(settings, name)) : [settings];
  const sources = each.map((own) => {
    const name = own.source?.name ?? 'default';
    const interval = atLeast('interval', own.options.interval, SHORTEST_INTERVAL) ?? DEFAULT_INTERVAL;
    return { name, settings: own, dir, interval, schedules: schedulesOf(own, name) };
  });
  if (settings.flags.timezone !== undefined && sources.every(({ schedules }) => !schedules.sync && !schedules.report)) {
    const hint = 'It is for --sync-schedule and --report-schedule. A window has a timezone of its own in drover.toml.';
    throw new DroverError('--timezone has no effect on run without a schedule', hint);
  }
  const files = sources.flatMap(({ schedules }) => schedules.reportFile ?? []);
  const shared = files.find((one, index) => files.indexOf(one) < index);
  if (shared === undefined) return sources;
  throw new DroverError(`two sources would write their drift reports to ${shared}`, 'Put {source} in the name.');
}

function schedulesOf({ options, file }: Settings, source: string): Schedules {
  const { timezone = 'UTC', 'report-file': reportFile } = options;
  if (!isTimeZone(timezone)) {
    throw new DroverError(`--timezone is ${quote(timezone)}`, 'Use a name such as Europe/Berlin or UTC.');
  }
  const report = cronOption('report-schedule', options['report-schedule']);
  if (report === null && reportFile !== undefined) {
    throw new DroverError('--report-file goes with --report-schedule', 'Say when, such as "0 8 * * MON".');
  }
  if (report !== null && reportFile === undefined && !file.notifications?.length) {
    throw new DroverError('the drift report has nowhere to go', 'Add --report-file, or [[notifications]].');
  }
  return {
    timezone,
    sync: cronOption('sync-schedule', options['sync-schedule']),
    report,
    reportFile: reportFile === undefined ? null : resolve(reportFile.replaceAll('{source}', source)),
  };
}

function cronOption(name: string, text: string | undefined): string | null {
  const problem = text === undefined ? undefined : cronProblem(text);
  if (problem === undefined) return text?.trim() ?? null;
  throw new DroverError(
    `--${name} ${problem}`,
    'Write minute, hour, day of month, month and day of week: "0 3 * * *".',
  );
}

function atLeast(name: string, text: string | undefined, least: number): number | undefined {
  const ms = durationOption(name, text);
  if (ms === undefined || ms >= least) return ms;
  throw new DroverError(`--${name} is ${quote(text ?? '')}`, `Give at least ${least}ms.`);
}
