/** The commands that move a build from one environment to the next. */
import { type CommandSpec, FETCH, INPUTS, LOOKUP, NOMAD, SOURCE } from './command-spec.js';

const MOVE = 'Move a build along:';
/** For a command that changes variables in Git. */
const EDIT = ['commit', 'push', 'wait', 'timeout', ...INPUTS, ...FETCH, ...LOOKUP] as const;

export const ENVIRONMENT_COMMANDS: readonly CommandSpec[] = [
  {
    usage: 'set [DIR] [K=V...]',
    group: MOVE,
    summary: 'change a variable where it takes effect, and leave every other byte alone',
    flags: [...EDIT, 'source', 'operator'],
    examples: [
      ['drover set staging tag=1.3', 'change the file'],
      ['drover set staging tag=1.3 --commit --push --wait', 'end with the true outcome of that build'],
    ],
    epilogue: 'Exit code: 0 it is done, 1 nothing was changed; with --wait, as for sync.',
    load: async () => (await import('./commands/set.js')).set,
  },
  {
    usage: 'advance <FROM> <TO> <K...>',
    group: MOVE,
    summary: 'copy variables to another folder, if they run green and healthy in the first',
    flags: ['soaked', ...EDIT],
    examples: [
      ['drover advance staging prod tag --soaked 30m --push --wait', 'move the build that staging has proved'],
    ],
    epilogue: 'Exit code: 0 it is done, 1 it was refused; with --wait, as for sync.',
    load: async () => (await import('./commands/advance.js')).advance,
  },
  {
    usage: 'wait [DIR]',
    group: MOVE,
    summary: "wait for the operator's verdict on a commit",
    flags: ['commit', 'timeout', 'only', 'operator', ...SOURCE, 'ledger-namespace', ...NOMAD],
    flagHelp: { commit: 'the commit to wait for (default: the one that is checked out)' },
    examples: [['git push && drover wait prod', 'end a pipeline with the outcome of its own commit']],
    epilogue: 'Exit code: as for sync. It is 1 too if no operator is at work, or the time is up.',
    load: async () => (await import('./commands/wait.js')).wait,
  },
  {
    usage: 'destroy [DIR]',
    group: MOVE,
    summary: "stop and purge a review app's jobs, and delete its records",
    flags: ['preview', 'previews-older-than', ...SOURCE, 'ledger-namespace', ...NOMAD],
    examples: [
      ['drover destroy staging --preview pr-42', 'when its pull request is closed'],
      ['drover destroy staging --previews-older-than 7d', 'sweep up those that were forgotten'],
    ],
    epilogue: 'Exit code: 0 nothing of it is left, 1 something is.',
    load: async () => (await import('./commands/destroy.js')).destroy,
  },
];
