import { randomInt } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { nomadVersion } from '../support/index.ts';
import { Campaign, type Ruling } from './campaign.ts';
import { Dice } from './dice.ts';
import { Stage } from './stage.ts';
import { Story } from './story.ts';
import { timeline } from './timeline.ts';

const USAGE = 'Usage: npm run chaos -- [--seed N] [--faults 1..2000] [--keep]';
/** One shuffle of the deck. */
const ROUND = 29;
const LINES_SHOWN = 80;

interface Options {
  seed: number;
  faults: number;
  keep: boolean;
}

function readOptions(args: string[]): Options | undefined {
  try {
    const options = { seed: { type: 'string' }, faults: { type: 'string' }, keep: { type: 'boolean' } } as const;
    const { seed = String(randomInt(1e6)), faults = '200', keep = false } = parseArgs({ args, options }).values;
    const sound = /^\d{1,15}$/.test(seed) && /^[1-9]\d*$/.test(faults) && Number(faults) <= 2000;
    return sound ? { seed: Number(seed), faults: Number(faults), keep } : undefined;
  } catch {
    return undefined;
  }
}

/** The logs are for finding a cause. Nothing is judged by them. */
function keepRecords(stage: Stage, { evidence }: Ruling): void {
  const folder = mkdtempSync(join(tmpdir(), 'chaos-'));
  const write = (name: string, lines: string[]) => writeFileSync(join(folder, name), `${lines.join('\n')}\n`);
  write('timeline.txt', timeline(evidence, stage.notes));
  write(
    'events.jsonl',
    stage.recorder.events.map((event) => JSON.stringify(event)),
  );
  for (const { name, runs, nomad, forge } of stage.actors) {
    write(
      `${name}.log`,
      runs.map(({ stdout, stderr }) => stderr + stdout),
    );
    const sent = [...nomad.requests, ...forge.requests].sort((a, b) => a.at - b.at);
    write(
      `${name}.requests`,
      sent.map(
        ({ at, method, path, query, body }) => `${new Date(at).toISOString()} ${method} ${path}?${query} ${body}`,
      ),
    );
  }
  console.log(`The whole timeline, Nomad's events and Drover's logs and requests are in ${folder}`);
}

function report({ seed }: Options, stage: Stage, campaign: Campaign, { evidence, violations }: Ruling): void {
  for (const [name, count] of [...campaign.struck].sort()) console.log(`${String(count).padStart(5)}  ${name}`);
  for (const { invariant, message, sha } of violations) {
    console.log(`VIOLATED, ${invariant}: ${message}${sha ? ` (commit ${sha.slice(0, 7)})` : ''}`);
  }
  if (violations.length > 0) console.log(timeline(evidence, stage.notes, violations[0]).slice(-LINES_SHOWN).join('\n'));
  const { commits, versions, statuses } = evidence;
  const green = statuses.filter(({ state }) => state === 'success');
  console.log(
    `Seed ${seed}: ${campaign.total} faults, ${commits.length} commits, ${versions.length} job versions, ` +
      `${statuses.length} statuses (${green.length} green), ${violations.length} violations, ` +
      `in ${Math.round(process.uptime())} s`,
  );
}

async function play(options: Options, stage: Stage, campaign: Campaign): Promise<number> {
  await stage.open();
  let ruling = await campaign.calm();
  console.error(`Ready after ${Math.round(process.uptime())} s`);
  while (ruling.violations.length === 0 && campaign.total < options.faults) {
    await campaign.storm(Math.min(options.faults, campaign.total + ROUND));
    const ended = Date.now();
    ruling = await campaign.calm();
    console.error(`${campaign.total} faults; judged ${Math.round((Date.now() - ended) / 1000)} s after the last`);
  }
  report(options, stage, campaign, ruling);
  if (options.keep || ruling.violations.length > 0) keepRecords(stage, ruling);
  return ruling.violations.length > 0 ? 1 : 0;
}

/** Runs one campaign, ends all that it started, and returns the exit code. */
export async function runChaos(args: string[]): Promise<number> {
  const options = readOptions(args);
  if (!options) {
    console.error(USAGE);
    return 1;
  }
  console.error(`Seed ${options.seed}: ${options.faults} faults, on three servers of Nomad ${nomadVersion()}`);
  const cleanUps: (() => unknown)[] = [];
  const dice = new Dice(String(options.seed));
  const stage = new Stage({ teardown: (cleanUp) => void cleanUps.push(cleanUp) }, new Story(dice.fork('story')));
  const interrupted = new Promise<number>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(130));
  });
  const overdue = sleep(600_000 + options.faults * 10_000).then(() => Promise.reject(new Error('Out of time')));
  try {
    return await Promise.race([play(options, stage, new Campaign(stage, dice.fork('faults'))), interrupted, overdue]);
  } catch (error) {
    console.error(`Seed ${options.seed} could not be played to its end:`, error);
    return 1;
  } finally {
    // A fault that is still under way may start a process meanwhile, and adds to the list.
    while (cleanUps.length > 0) await Promise.allSettled([(async () => cleanUps.pop()!())()]);
  }
}
