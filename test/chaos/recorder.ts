/* eslint-disable @typescript-eslint/no-explicit-any -- Nomad's events are read as they come */
import http from 'node:http';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

export interface NomadEvent {
  Topic: string;
  Type: string;
  Index: number;
  Payload: any;
  /** When it arrived. */
  at: number;
}

/** Nomad sends a heartbeat every ten seconds. */
const SILENCE = 25_000;
/** Servers that may lack the last event, one after the other, before it counts as lost. */
const MOST_MISSES = 9;

/**
 * Records Nomad's job and deployment events, moving from server to server as they die. A new stream must begin by
 * repeating the last event of the old one: that is the proof that nothing lies between them.
 */
export class Recorder {
  readonly events: NomadEvent[] = [];
  readonly gaps: number[] = [];
  private index = 0;
  private misses = 0;
  private readonly stopping = new AbortController();

  constructor(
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
    const url = `${address}/v1/event/stream?topic=Job&topic=Deployment&index=${this.index || 1}`;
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
          this.gaps.push(this.index);
        }
        [joined, this.misses] = [true, 0];
        if (Index <= this.index) continue;
        this.index = Index;
        this.events.push(...Events.map((event) => ({ ...event, at: Date.now() })));
      }
    } finally {
      response.destroy();
    }
  }
}
