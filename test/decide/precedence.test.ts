import test from 'ava';
import { precedenceByAncestry, precedenceByBranches } from '../../src/decide/precedence.ts';

const SYNCED = { sha: 'a'.repeat(40), time: 0, seenAt: 0, branch: 'main' };
const TIP = { names: ['main', 'side'], isTip: true, isDefault: false };
const BEHIND = { ...TIP, isTip: false };

// The ancestry, the commit's branch, whether Drover fetched it, what the origin says, and the answer.
const CASES = {
  'a descendant': ['newer', 'side', false, null, 'ahead'],
  'an ancestor in a checkout, even the tip of a branch': ['older', 'side', false, TIP, 'older'],
  'a commit of unknown place': ['unknown', 'main', false, TIP, 'unproved'],
  'a diverged tip': ['diverged', 'side', false, TIP, 'ahead'],
  'a diverged commit that is no tip': ['diverged', 'side', false, BEHIND, 'aside'],
  'a diverged commit while the origin is down': ['diverged', 'side', false, null, 'unproved'],
  'a tip after the synced commit was rewritten away': ['absent', 'main', false, TIP, 'ahead'],
  'a followed branch that was reset': ['older', 'main', true, TIP, 'ahead'],
  'a followed branch that has moved on since it was fetched': ['older', 'main', true, BEHIND, 'older'],
  'a followed branch that lags behind the synced one': ['older', 'side', true, TIP, 'older'],
  'a followed branch after the synced one was deleted': ['older', 'side', true, { ...TIP, names: ['side'] }, 'ahead'],
  'a force-push that the origin cannot confirm': ['diverged', 'main', true, null, 'older'],
} as const;

for (const [name, [ancestry, branch, followed, branches, expected]] of Object.entries(CASES)) {
  test(`${name}: ${expected}`, (t) => {
    const candidate = { ancestry, branch, followed };
    t.is(precedenceByAncestry(candidate) ?? precedenceByBranches(candidate, SYNCED, branches), expected);
  });
}
