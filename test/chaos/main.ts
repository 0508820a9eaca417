import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { nomadVersion } from '../support/index.ts';
import { Campaign, type Ruling } from './campaign.ts';
import { Dice } from './dice.ts';
import { type Options, readOptions, USAGE } from './options.ts';
import { Outputs } from './outputs.ts';
import { Stage } from './stage.ts';
import { tally } from './summary.ts';
import { timeline } from './timeline.ts';

/** The faults before the last commit of a round. */
const ROUND = 70;
const LINES_SHOWN = 60;

const seconds = (since: number) => Math.round((performance.now() - since) / 1000);

/** These are for finding a cause. Drover's logs and requests are in the folder already. */
function keepRecords(stage: Stage, { evidence }: Ruling): void {
  const write = (name: string, lines: string[]) =>
    writeFileSync(join(stage.outputs.folder, name), `${lines.join('\n')}\n`);
  const commits = evidence.commits.map(({ sha, parent, at, wants, slip }) => ({ sha, parent, at, wants, slip }));
  write('timeline.txt', timeline(evidence, stage.notes));
  write('evidence.json', [JSON.stringify({ ...evidence, commits, outputs: [] })]);
  write(
    'events.jsonl',
    stage.observer.events.map((event) => JSON.stringify(event)),
  );
}

function report({ seed }: Options, stage: Stage, campaign: Campaign, { evidence, violations }: Ruling): void {
  for (const [name, count] of campaign.struck) console.log(`${String(count).padStart(5)}  ${name}`);
  const searched = [...stage.outputs.counts].map(([where, count]) => `${where} (${count})`);
  console.log(`Searched for secrets: ${searched.join(', ')}`);
  if (violations.length > 0) console.log(timeline(evidence, stage.notes, violations[0]).slice(-LINES_SHOWN).join('\n'));
  for (const { invariant, message, sha, at } of violations) {
    const where = [sha && `commit ${sha.slice(0, 7)}`, at && new Date(at).toISOString().slice(11, 23)].filter(Boolean);
    console.log(`VIOLATED, ${invariant}: ${message}${where.length > 0 ? ` (${where.join(', ')})` : ''}`);
  }
  console.log(tally(evidence).join('\n'));
  console.log(`Seed ${seed}: ${campaign.total} faults, ${violations.length} violations, in ${seconds(0)} s`);
}

async function play(options: Options, stage: Stage, campaign: Campaign): Promise<number> {
  await stage.open();
  console.error(`The servers are up after ${seconds(0)} s`);
  let ruling = await campaign.calm();
  console.error(`Ready after ${seconds(0)} s`);
  while (ruling.violations.length === 0 && campaign.total < options.faults) {
    await campaign.storm(Math.min(ROUND, options.faults - campaign.total));
    const ended = performance.now();
    ruling = await campaign.calm();
    console.error(`${campaign.total} faults after ${seconds(0)} s; judged ${seconds(ended)} s after the last`);
  }
  report(options, stage, campaign, ruling);
  keepRecords(stage, ruling);
  return ruling.violations.length > 0 ? 1 : 0;
}

/** Runs one campaign, ends all that it started, and returns the exit code. */
export async function runChaos(args: string[]): Promise<number> {
  const options = readOptions(args);
  if (!options) {
    console.error(USAGE);
    return 1;
  }
  console.error(`Seed ${options.seed}: ${options.faults} faults, on two regions of Nomad ${nomadVersion()}`);
  const cleanUps: (() => unknown)[] = [];
  const dice = new Dice(String(options.seed));
  const outputs = new Outputs(mkdtempSync(join(tmpdir(), 'chaos-')));
  const stage = new Stage({ teardown: (cleanUp) => void cleanUps.push(cleanUp) }, options, outputs, dice);
  const interrupted = new Promise<number>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(130));
  });
  const overdue = sleep(600_000 + options.faults * 10_000).then(() => Promise.reject(new Error('Out of time')));
  const campaign = new Campaign(stage, options.without, dice.fork('faults'));
  const code = await Promise.race([play(options, stage, campaign), interrupted, overdue]).catch((error) => {
    console.error(`Seed ${options.seed} could not be played to its end:`, error);
    return 1;
  });
  outputs.take();
  if (code === 0 && !options.keep) rmSync(outputs.folder, { recursive: true });
  else console.log(`The whole timeline, the evidence and Drover's logs and requests are in ${outputs.folder}`);
  // A fault that is still under way may start a process meanwhile, and adds to the list.
  while (cleanUps.length > 0) await Promise.allSettled([(async () => cleanUps.pop()!())()]);
  return code;
}
