import { type JobKey, keyText } from '../model/identity.js';
import type { NomadClient } from '../nomad/client.js';
import { listNamespaces, streamEvents, type StreamListener } from '../nomad/events.js';

export interface Watch {
  /** Resolves after `ms`, or as soon as something has happened to the job since the last wait. */
  wait(ms: number, signal: AbortSignal): Promise<void>;
  close(): void;
}

interface Watcher {
  readonly region: string;
  dirty: boolean;
  wake?: () => void;
}

interface Stream {
  /** Nomad sends the events of only those namespaces that there were when the stream began. These are known to be such. */
  readonly namespaces: Set<string>;
  readonly replaced: AbortController;
  state: 'listing' | 'connecting' | 'connected';
}

/** One event stream for each region, opened when first needed and shared by all who wait on a job there. */
export class EventStreams {
  private readonly watchers = new Map<string, Set<Watcher>>();
  private readonly listeners = new Set<StreamListener>();
  private readonly streams = new Map<string, Stream>();
  private readonly closing = new AbortController();

  constructor(private readonly nomad: NomadClient) {}

  isConnected(region: string): boolean {
    return this.streams.get(region)?.state === 'connected';
  }

  /** Hears the events of every open stream. Returns the way to stop. */
  listen(listener: StreamListener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  open(region: string): void {
    if (!this.streams.has(region)) void this.follow(region, []);
  }

  /** Makes an open stream cover a namespace that has been seen to exist. */
  cover(region: string, namespace: string): void {
    const stream = this.streams.get(region);
    if (!stream || stream.namespaces.has(namespace)) return;
    stream.namespaces.add(namespace);
    if (stream.state === 'listing') return;
    stream.replaced.abort();
    void this.follow(region, stream.namespaces);
  }

  /** Start watching before reading, so that nothing falls between the read and the wait. */
  watch(key: JobKey): Watch {
    const name = keyText(key);
    const watcher: Watcher = { region: key.region, dirty: false };
    const set = this.watchers.get(name) ?? new Set();
    this.watchers.set(name, set.add(watcher));
    return {
      wait: async (ms, signal) => {
        this.open(key.region);
        this.cover(key.region, key.namespace);
        if (!watcher.dirty && !signal.aborted) await doze(watcher, ms, signal);
        watcher.dirty = false;
        signal.throwIfAborted();
      },
      close: () => {
        set.delete(watcher);
        if (set.size === 0) this.watchers.delete(name);
      },
    };
  }

  close(): void {
    this.closing.abort();
  }

  private async follow(region: string, known: Iterable<string>): Promise<void> {
    const stream: Stream = { namespaces: new Set(known), replaced: new AbortController(), state: 'listing' };
    this.streams.set(region, stream);
    const signal = AbortSignal.any([this.closing.signal, stream.replaced.signal]);
    for (const name of await listNamespaces(this.nomad, region, signal).catch(() => [])) stream.namespaces.add(name);
    stream.state = 'connecting';
    const listener: StreamListener = {
      event: (event) => {
        this.watchers.get(keyText(event.key))?.forEach(rouse);
        for (const one of this.listeners) one.event(event);
      },
      failed: (_, error) => this.listeners.forEach((one) => one.failed?.(region, error)),
      changed: (_, connected) => {
        if (stream.replaced.signal.aborted) return;
        stream.state = connected ? 'connected' : 'connecting';
        for (const set of this.watchers.values()) for (const one of set) if (one.region === region) rouse(one);
        for (const one of this.listeners) one.changed(region, connected);
      },
    };
    await streamEvents(this.nomad, region, listener, signal);
  }
}

function rouse(watcher: Watcher): void {
  watcher.dirty = true;
  watcher.wake?.();
}

function doze(watcher: Watcher, ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', wake);
      watcher.wake = undefined;
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal.addEventListener('abort', wake);
    watcher.wake = wake;
  });
}
