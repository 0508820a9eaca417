/** The acting half of /api/v1, which the dashboard's buttons use too. */
import { Hono } from 'hono';
import * as z from 'zod';
import { parseDuration } from '../model/duration.js';
import type { JobKey } from '../model/identity.js';
import { decodeText, truncate } from '../model/text.js';
import type { Asker, Controls } from '../control/controls.js';
import type { JobAction } from './dashboard/buttons.js';
import { jobStory } from './dashboard/stories.js';
import type { Facade } from '../operator/facade.js';
import type { Access } from './access.js';
import { MAX_FORM_BYTES, readBody } from './body.js';
import { asRefusal, type Call, type Env, Refusal } from './context.js';
import { JOB_PATH, keyOf, NO_JOB } from './parameters.js';

const DEADLINE = 30_000;

const REQUEST = z.strictObject({
  reason: z.string().max(200).nullish(),
  by: z.string().max(60).optional(),
  version: z.int().nonnegative().optional(),
  restart: z.boolean().optional(),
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

const ACTIONS: Record<JobAction, (controls: Controls, key: JobKey, request: ActionRequest) => Promise<string>> = {
  promote: (controls, key) => controls.promote(key),
  abort: async (controls, key) => (await controls.abort(key)).summary,
  retry: (controls, key, { restart = false }) => controls.retry(key, { restart }),
  suspend: (controls, key, request) => controls.suspend(key.region, key, request.for ?? null),
  resume: (controls, key) => controls.resume(key.region, key, { all: false }),
  prune: (controls, key) => controls.prune(key),
};

/** Hears of each action that was carried out. `job` is null for a sync. */
export type ActionListener = (done: Asker & { readonly action: string; readonly job: JobKey | null }) => void;

export function actionRoutes(facade: Facade, access: Access, onAction: ActionListener): Hono<Env> {
  const app = new Hono<Env>();
  const admit = async (c: Call): Promise<{ asker: Asker; request: ActionRequest }> => {
    const name = access.requireActor(c);
    const request = await readRequest(c);
    const [who, where] = name === null ? [request.by, 'API'] : [name, 'dashboard'];
    return { request, asker: { by: who ? `${who} (${where})` : `the ${where}`, reason: request.reason ?? null } };
  };
  app.post('/sync', async (c) => {
    const { asker } = await admit(c);
    facade.syncNow();
    onAction({ action: 'sync', job: null, ...asker });
    return c.json({ summary: 'syncing every source' }, 202);
  });
  for (const [action, act] of Object.entries(ACTIONS)) {
    app.post(`${JOB_PATH}/${action}`, async (c) => {
      const [job, { asker, request }] = [keyOf(c), await admit(c)];
      requireVersion(facade, job, request.version);
      try {
        const summary = await inTime(act(facade.controls(asker), job, request));
        onAction({ action, job, ...asker });
        return c.json({ summary });
      } catch (error) {
        throw asRefusal(error, 409) ?? error;
      }
    });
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

/** Someone who looked at the canaries of one version must not promote those of the next. */
function requireVersion(facade: Facade, key: JobKey, version: number | undefined): void {
  const story = jobStory(facade, key);
  if (!story) throw new Refusal(404, NO_JOB);
  if (version === undefined || version === story.job?.version) return;
  throw new Refusal(409, `The job is no longer at v${version}, so nothing was done. Look at it again first.`);
}

function inTime(work: Promise<string>): Promise<string> {
  let timer: NodeJS.Timeout;
  const late = new Promise<never>((_, reject) => {
    const message = "Nomad has not answered yet. The action may still take effect: look at the job's history.";
    timer = setTimeout(() => reject(new Refusal(504, message)), DEADLINE).unref();
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
