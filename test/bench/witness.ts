/* eslint-disable @typescript-eslint/no-explicit-any -- events are read as they come */
import { once } from 'node:events';
import http from 'node:http';
import { createInterface } from 'node:readline';
import { momentOf, type Scope } from './measure.ts';

/** Nomad's events about one job, each with the moment at which it arrived. */
export class Witness {
  private readonly events: { at: number; payload: any }[] = [];

  static async open(scope: Scope, address: string, id: string): Promise<Witness> {
    const witness = new Witness();
    const request = http.get(`${address}/v1/event/stream?topic=Job:${id}&topic=Deployment:${id}`, { agent: false });
    scope.teardown(() => void request.destroy());
    const [response] = await once(request, 'response');
    createInterface(response)
      .on('line', (line) => {
        const at = performance.now();
        for (const { Payload } of JSON.parse(line).Events ?? []) witness.events.push({ at, payload: Payload });
      })
      // The stream ends by being cut.
      .on('error', () => {});
    return witness;
  }

  registered(version: number): Promise<number> {
    return this.first(`version ${version} to be registered`, ({ Job }) => Job?.Version === version);
  }

  succeeded(version: number): Promise<number> {
    return this.first(
      `the deployment of version ${version}`,
      ({ Deployment }) => Deployment?.JobVersion === version && Deployment.Status === 'successful',
    );
  }

  private async first(what: string, matches: (payload: any) => boolean): Promise<number> {
    const find = () => this.events.find(({ payload }) => matches(payload));
    await momentOf(what, find);
    return find()!.at;
  }
}
