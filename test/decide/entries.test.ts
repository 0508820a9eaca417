import test from 'ava';
import { type Entry, shownResult } from '../../src/decide/entry.ts';
import { newEntry, next } from '../../src/decide/transitions.ts';
import { finding, resultOf, specOf, SUSPENDED } from './entry-samples.ts';

// Each event's tick is ten times its place, unless it names one. The run that the second event starts is 20.
const survey = (spec, work, rest = {}) => ({ type: 'surveyed', finding: finding(spec, work, rest) });
const look = (spec, work, rest = {}) => ({ ...survey(spec, work, rest), type: 'looked' });
const begun = (tick: number, event: object) => ({ ...event, tick });
const gated = (block: object | null = null) => ({ type: 'gated', block });
const verdict = (outcome, run = 20) => ({ type: 'verdict', run, result: outcome && resultOf(outcome), stderrTail: [] });
const end = (ended, run = 20) => ({ type: 'ended', run, jitter: 1, ending: { ended, result: resultOf('unknown') } });
const STARTED = [survey('a', 'apply'), gated()];
const FIXED = survey('a', 'apply', { settings: { timeout: 1 } });
const LATER = { now: 5000 };

// The events, then the state, what is shown, and the effects of the last event.
const CASES: Record<string, [object[], string, string | undefined, string, { once?: boolean }?]> = {
  'a job with nothing to do is reported': [[survey('a', 'none')], 'settled', 'deployed', 'report'],
  'but only once': [[survey('a', 'none'), survey('a', 'none')], 'settled', 'deployed', ''],
  'a change starts when the gate is open': [STARTED, 'running', undefined, 'start'],
  'and not a second time': [[...STARTED, survey('a', 'apply'), gated()], 'running', undefined, ''],
  'a block is reported': [[survey('a', 'apply'), gated(SUSPENDED)], 'blocked', 'waiting', 'report'],
  'and asked about again when it lifts': [
    [survey('a', 'apply'), gated({ ...SUSPENDED, until: 9 })],
    'blocked',
    'waiting',
    'wake report',
  ],
  'and does not flicker with a new look': [
    [survey('a', 'apply'), gated(SUSPENDED), look('a', 'apply')],
    'blocked',
    'waiting',
    '',
  ],
  'a verdict is reported': [[...STARTED, verdict('deployed')], 'running', 'deployed', 'report'],
  'and stays while the job is looked at again': [
    [...STARTED, verdict('failed'), end('recorded')],
    'ended',
    'failed',
    'look',
  ],
  'a single pass needs no such look': [
    [...STARTED, verdict('failed'), end('recorded')],
    'ended',
    'failed',
    '',
    { once: true },
  ],
  'a look from before the end starts nothing': [
    [...STARTED, end('stale'), begun(25, look('a', 'apply')), gated()],
    'ended',
    undefined,
    '',
  ],
  'a look from after it does': [[...STARTED, end('stale'), look('a', 'apply'), gated()], 'running', undefined, 'start'],
  'a look that was overtaken is dropped': [
    [survey('a', 'none'), begun(5, look('a', 'heal'))],
    'settled',
    'deployed',
    '',
  ],
  'a survey that was overtaken asks for another look': [
    [look('a', 'none'), begun(5, survey('b', 'apply'))],
    'due',
    undefined,
    'look',
  ],
  'and starts nothing until that': [[look('a', 'heal'), begun(5, survey('a', 'none')), gated()], 'due', undefined, ''],
  'a setback waits': [[...STARTED, end('setback'), look('a', 'apply'), gated()], 'due', 'unknown', 'wake'],
  'and is tried again': [
    [...STARTED, end('setback'), look('a', 'apply'), { ...gated(), ...LATER }],
    'running',
    'unknown',
    'start',
  ],
  'at once, for a new spec': [
    [...STARTED, end('setback'), survey('b', 'apply'), gated()],
    'running',
    undefined,
    'start',
  ],
  'or for new settings': [[...STARTED, end('setback'), FIXED, gated()], 'running', undefined, 'start'],
  'which are spared the setback of a run that is under way': [
    [...STARTED, FIXED, end('setback')],
    'ended',
    undefined,
    'look',
  ],
  'or that ended during their survey': [[...STARTED, end('setback'), begun(25, FIXED)], 'due', undefined, ''],
  'also if a look overtook that': [
    [...STARTED, end('setback'), look('a', 'apply'), begun(35, FIXED)],
    'due',
    undefined,
    'look',
  ],
  'a prune is tried again too': [
    [survey(null, 'remove'), gated(), end('setback'), look(null, 'remove'), { ...gated(), ...LATER }],
    'running',
    'unknown',
    'start',
  ],
  'a new spec takes over': [[...STARTED, survey('b', 'apply'), gated()], 'running', undefined, 'start'],
  "and never gets the old one's verdict": [
    [...STARTED, survey('b', 'apply'), verdict('deployed')],
    'due',
    undefined,
    '',
  ],
  'a spec that comes back gets its own': [
    [...STARTED, survey('b', 'apply'), survey('a', 'resume'), verdict('deployed')],
    'running',
    'deployed',
    'report',
  ],
  'a job that comes back is not taken for its prune': [
    [survey(null, 'remove'), gated(), survey('a', 'apply'), verdict('pruned')],
    'due',
    undefined,
    '',
  ],
  'an unfinished rollout is followed while the new spec waits': [
    [survey('b', 'apply', { unfinished: specOf('a') }), gated(SUSPENDED)],
    'blocked',
    'waiting',
    'start report',
  ],
  'a retry ends the wait for a late verdict': [
    [...STARTED, verdict('timed-out'), look('a', 'apply')],
    'due',
    undefined,
    'abort',
  ],
  'a verdict that no longer holds is taken back': [
    [...STARTED, verdict('awaiting-promotion'), verdict(null)],
    'running',
    undefined,
    '',
  ],
  "an autoscaler's move does not turn a good job pending": [
    [survey('a', 'none'), look('a', 'record', { found: true }), gated(), verdict(null, 30)],
    'running',
    'deployed',
    '',
  ],
};

for (const [name, [events, state, shown, effects, { once = false } = {}]] of Object.entries(CASES)) {
  test(name, (t) => {
    let step = { entry: newEntry(finding('a', 'none'), { once }) as Entry, effects: [] as readonly { do: string }[] };
    for (const [index, event] of events.entries()) {
      step = next(step.entry, { tick: 10 * (index + 1), ...event } as never, (event as typeof LATER).now ?? 0);
    }
    const found = [step.entry.state.is, shownResult(step.entry)?.outcome, step.effects.map((one) => one.do).join(' ')];
    t.deepEqual(found, [state, shown, effects]);
  });
}
