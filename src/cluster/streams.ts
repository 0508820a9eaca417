import { type JobKey, keyText } from '../model/identity.js';
import type { NomadClient } from '../nomad/client.js';
import { listNamespaces, streamEvents, type StreamListener } from '../nomad/events.js';
import { Pacer } from '../timing/pacer.js';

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
  connected: boolean;
  /** Nomad sends the events of only those namespaces that there were when the stream connected. */
  namespaces: ReadonlySet<string>;
  /** Others that have been asked for since the last `recheck`. */
  readonly wanted: Set<string>;
  readonly recheck: Pacer;
}

/** One event stream for each region, opened when first needed and shared by all who wait on a job there. */
export class EventStreams {
  private readonly watchers = new Map<string, Set<Watcher>>();
  private readonly listeners = new Set<StreamListener>();
  private readonly streams = new Map<string, Stream>();
  private readonly closing = new AbortController();

  constructor(private readonly nomad: NomadClient) {}

  isConnected(region: string): boolean {
    return this.streams.get(region)?.connected === true;
  }

  /** Hears the events of every open stream. Returns the way to stop. */
  listen(listener: StreamListener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  open(region: string): void {
    if (!this.streams.has(region)) this.follow(region);
  }

  /** Opens the stream again if the namespace is newer than it. Listeners hear of that, as of any new connection. */
  cover(region: string, namespace: string): void {
    const stream = this.streams.get(region);
    if (!stream?.connected || stream.namespaces.has(namespace)) return;
    stream.wanted.add(namespace);
    void stream.recheck.run();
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

  private follow(region: string): void {
    const replaced = new AbortController();
    const signal = AbortSignal.any([this.closing.signal, replaced.signal]);
    const list = (): Promise<string[]> => listNamespaces(this.nomad, region, signal).catch(() => []);
    const recheck = new Pacer(async () => {
      const wanted = [...stream.wanted];
      stream.wanted.clear();
      if (!(await list()).some((name) => wanted.includes(name)) || signal.aborted) return;
      replaced.abort();
      this.follow(region);
    });
    const stream: Stream = { connected: false, namespaces: new Set(), wanted: new Set(), recheck };
    this.streams.set(region, stream);
    const listener: StreamListener = {
      connecting: async () => void (stream.namespaces = new Set(await list())),
      event: (event) => {
        this.watchers.get(keyText(event.key))?.forEach(rouse);
        for (const one of this.listeners) one.event(event);
      },
      failed: (_, error) => this.listeners.forEach((one) => one.failed?.(region, error)),
      changed: (_, connected) => {
        if (replaced.signal.aborted) return;
        stream.connected = connected;
        for (const set of this.watchers.values()) for (const one of set) if (one.region === region) rouse(one);
        for (const one of this.listeners) one.changed(region, connected);
      },
    };
    void streamEvents(this.nomad, region, listener, signal);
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
