import { GitHubStandIn } from '../support/forges/github.ts';
import type { Answer, Call } from '../support/forges/stand-in.ts';
import type { Status } from './evidence.ts';

/** The strict GitHub, which also notes when it accepted each status. */
export class Forge extends GitHubStandIn {
  readonly record: Status[] = [];

  protected override answer(call: Call): Answer {
    const answer = super.answer(call);
    for (const { sha, context, state, description } of this.posted.slice(this.record.length)) {
      this.record.push({ sha, job: context.split('/')[4] ?? null, state, description, at: Date.now() });
    }
    return answer;
  }
}
