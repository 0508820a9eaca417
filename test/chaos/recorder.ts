/* eslint-disable @typescript-eslint/no-explicit-any -- Nomad's events are read as they come */
import http from 'node:http';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { type NomadEvent, shorten } from './events.ts';

/** Nomad sends a heartbeat every ten seconds. */
const SILENCE = 25_000;
/** Servers that may lack the last event, one after the other, before it counts as lost. */
const MOST_MISSES = 9;
const TOPICS = 'topic=Job&topic=Deployment&topic=Allocation&namespace=*';

/**
 * Records the events of one region, moving from server to server as they die. A new stream must begin by repeating the
 * last event of the old one: that is the proof that nothing lies between them.
 */
export class Recorder {
  readonly events: NomadEvent[] = [];
  readonly gaps: string[] = [];
  /** The Raft index that it has got to. */
  index = 0;
  private misses = 0;
  private readonly stopping = new AbortController();

  constructor(
    readonly region: string,
    private readonly addresses: string[],
    private readonly token: string,
  ) {
    void this.record();
  }

  stop(): void {
    this.stopping.abort();
  }

  private async record(): Promise<void> {
    for (let turn = 0; !this.stopping.signal.aborted; turn++) {
      await this.listen(this.addresses[turn % this.addresses.length]).catch(() => undefined);
      await sleep(100);
    }
  }

  private async listen(address: string): Promise<void> {
    const url = `${address}/v1/event/stream?${TOPICS}&index=${this.index || 1}`;
    const options = { headers: { 'X-Nomad-Token': this.token }, agent: false, signal: this.stopping.signal };
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      const request = http.get(url, options, resolve).on('error', reject);
      request.setTimeout(SILENCE, () => request.destroy());
    });
    let joined = this.index === 0;
    try {
      for await (const line of createInterface({ input: response }).on('error', () => undefined)) {
        const { Index, Events } = JSON.parse(line);
        if (!Events) continue;
        if (!joined && Index > this.index) {
          if (++this.misses < MOST_MISSES) return;
          this.gaps.push(`in ${this.region}, after Raft index ${this.index}`);
        }
        [joined, this.misses] = [true, 0];
        if (Index <= this.index) continue;
        this.index = Index;
        this.events.push(...Events.flatMap((event: any) => shorten(this.region, event, Date.now()) ?? []));
      }
    } finally {
      response.destroy();
    }
  }
}
