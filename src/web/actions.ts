/** The acting half of /api/v1, which the dashboard's buttons use too. */
import { Hono } from 'hono';
import * as z from 'zod';
import { parseDuration } from '../model/duration.js';
import type { JobKey } from '../model/identity.js';
import { decodeText, truncate } from '../model/text.js';
import { type Actor, type Asker, requireSeen } from '../control/actor.js';
import { abort, promote } from '../control/deployment.js';
import { prune } from '../control/prune.js';
import { recheck } from '../control/recheck.js';
import { release } from '../control/release.js';
import { beginRollback } from '../control/rollback.js';
import { nameOfVersion } from '../decide/rollback.js';
import { retry } from '../control/retry.js';
import { resume, suspend } from '../control/suspend.js';
import { atMost } from '../timing/timers.js';
import type { JobAction } from './dashboard/buttons.js';
import { jobDetails } from './details.js';
import { MAX_FORM_BYTES, readBody } from './body.js';
import { asRefusal, type Call, type Env, Refusal } from './context.js';
import { KEY_PATHS, keyOf, NO_JOB } from './parameters.js';

const DEADLINE = 30_000;
const MAY_YET_ACT = "Nomad has not answered yet. The action may still take effect: look at the job's history.";

const REQUEST = z.strictObject({
  reason: z.string().max(200).nullish(),
  by: z.string().max(60).optional(),
  version: z.int().nonnegative().optional(),
  commit: z
    .string()
    .regex(/^[\da-f]{40,64}$/, 'expected a whole SHA')
    .optional(),
  restart: z.boolean().optional(),
  recheck: z.boolean().optional(),
  to: z.string().max(64).optional(),
  for: z
    .string()
    .transform(parseDuration)
    .pipe(
      z
        .number('expected a duration such as "2h"')
        .positive()
        .max(366 * 86_400_000, 'expected at most a year'),
    )
    .optional(),
});

type ActionRequest = z.infer<typeof REQUEST>;

const ACTIONS: Record<JobAction | 'release', (actor: Actor, key: JobKey, request: ActionRequest) => Promise<string>> = {
  promote,
  abort: async (actor, key, seen) => (await abort(actor, key, seen)).summary,
  retry: async (actor, key, { restart = false, ...request }) => {
    if (restart && request.recheck) throw new Refusal(400, 'Ask for restart or for recheck, not both.');
    return request.recheck ? recheck(actor, key, request) : retry(actor, key, { ...request, restart });
  },
  rollback: async (actor, key, request) => {
    const { undo } = (await beginRollback(actor, key, request)).rollout;
    return undo ? `rolling back to ${nameOfVersion(undo.to)}` : 'a new rollout has taken the place of the rollback';
  },
  suspend: (actor, key, request) => suspend(actor, key.region, { job: key }, request.for ?? null),
  resume: (actor, key) => resume(actor, key.region, { job: key }, { all: false }),
  prune,
  release,
};

/** These check the version against Nomad itself, at the moment of acting. */
const CHECKS_VERSION = ['promote', 'abort', 'retry', 'rollback'];

export const JOB_ACTIONS = Object.keys(ACTIONS);

/** Reads the request, and notes for the audit line who says that they ask, and why. */
async function admit(c: Call): Promise<{ asker: Asker; request: ActionRequest }> {
  const request = await readRequest(c);
  const asker = { by: c.var.who(request.by) ?? '', reason: request.reason ?? null };
  c.set('deed', asker);
  return { request, asker };
}

export function actionRoutes(): Hono<Env> {
  const app = new Hono<Env>();
  app.post('/sync', async (c) => {
    await admit(c);
    c.var.facade.syncNow();
    return c.json({ summary: 'syncing every source' }, 202);
  });
  for (const [action, act] of Object.entries(ACTIONS)) {
    app.on(
      'POST',
      KEY_PATHS.map((path) => `${path}/${action}`),
      async (c) => {
        const [{ facade }, { asker, request }] = [c.var, await admit(c)];
        const details = jobDetails(facade, keyOf(c));
        if (!details) throw new Refusal(404, NO_JOB);
        // The job that was meant may be on a cluster that has not been read.
        if (
          details.key.cluster !== keyOf(c).cluster &&
          facade.targets().some(({ source }) => source.cluster !== details.key.cluster)
        )
          throw new Refusal(
            400,
            `This operator has several clusters. Add ?cluster=${details.key.cluster} if you mean that one.`,
          );
        const [{ cluster, ...job }, shown] = [details.key, details.job];
        try {
          if (!CHECKS_VERSION.includes(action)) requireSeen(request, shown);
          const summary = await inTime(act(facade.actor(asker, details.key), job, request));
          c.set('deed', { ...asker, cluster, summary });
          return c.json({ summary });
        } catch (error) {
          throw asRefusal(error, 409) ?? error;
        }
      },
    );
  }
  return app;
}

async function readRequest(c: Call): Promise<ActionRequest> {
  const text = decodeText(await readBody(c, MAX_FORM_BYTES)).trim();
  let json: unknown;
  try {
    json = JSON.parse(text || '{}');
  } catch {
    throw new Refusal(400, 'The body is not JSON. Send an object such as {"reason": "…"}, or nothing.');
  }
  const { data, error } = REQUEST.safeParse(json);
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new Refusal(400, truncate(problems.join('; '), 300));
}

export async function inTime<T>(work: Promise<T>, message = MAY_YET_ACT): Promise<T> {
  const done = await atMost(
    DEADLINE,
    work.then((value) => ({ value })),
  );
  if (!done) throw new Refusal(504, message);
  return done.value;
}
