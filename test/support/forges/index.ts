// Strict stand-ins for the forges that cannot run here. They refuse what the real ones are known to refuse.
//
//   const github = await startGitHub(t);
//   await w.sync([], { env: github.env });
//   t.is(github.status(sha)?.state, 'success');
//   github.fail();  github.fail('hang');  github.throttle(2);  github.redirect();  github.recover();
import type { Owner } from '../repo.ts';
import { BitbucketStandIn } from './bitbucket.ts';
import { GitHubStandIn } from './github.ts';
import { GitLabStandIn } from './gitlab.ts';
import { Endpoint } from './stand-in.ts';

export type { StandIn } from './stand-in.ts';

export const startGitHub = (t: Owner) => new GitHubStandIn().listen(t);
export const startGitLab = (t: Owner) => new GitLabStandIn().listen(t);
export const startBitbucket = (t: Owner) => new BitbucketStandIn().listen(t);

/** Takes anything and keeps it in `calls`: a chat or webhook endpoint. */
export const startReceiver = (t: Owner) => new Endpoint().listen(t);
