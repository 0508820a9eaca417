import { GitHubStandIn } from '../support/forges/github.ts';
import type { Answer, Call } from '../support/forges/stand-in.ts';
import type { Status } from './evidence.ts';
import { PLANTED } from './secrets.ts';

const SUMMARY = 'drover/chaos';

/** The strict GitHub, which also notes when it accepted each status of a deployment. */
export class Forge extends GitHubStandIn {
  override token = PLANTED['the forge token'];
  readonly record: Status[] = [];
  private noted = 0;

  /** The state that the commit's summary shows. */
  summaryOf(sha: string): string | undefined {
    return this.record.findLast((status) => status.sha === sha && status.subject === null)?.state;
  }

  protected override answer(call: Call): Answer {
    const answer = super.answer(call);
    for (const { sha, context, state, description } of this.posted.slice(this.noted)) {
      const subject = context.slice(SUMMARY.length + 1) || null;
      const isOurs = context.startsWith(SUMMARY) && subject !== 'plan';
      if (isOurs) this.record.push({ sha, subject, state, description, at: Date.now() });
    }
    this.noted = this.posted.length;
    return answer;
  }
}
