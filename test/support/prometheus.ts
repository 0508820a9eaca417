import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { serverFolder, startDaemon } from './daemon.ts';
import { eventually, once } from './eventually.ts';
import { freePort } from './ports.ts';
import { findProgram } from './programs.ts';

export interface Prometheus {
  readonly address: string;
  /** A shell command with which a task publishes `NAME{namespace,alloc} VALUE` for Prometheus to scrape. */
  publish(name: string, value: number | string): string;
  /** Replaces what an allocation has published, and waits until Prometheus has that. */
  override(alloc: string, value: number | string): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a private Prometheus. Its one target serves the files that tasks write, so that a task needs no server. */
export async function startPrometheus(): Promise<Prometheus> {
  const [program, folder] = [await findProgram('prometheus'), serverFolder()];
  const [port, targetPort, samples] = [await freePort(), await freePort(), join(folder, 'samples')];
  mkdirSync(samples);
  const target = createServer((_, response) => {
    const files = readdirSync(samples).map((name) => readFileSync(join(samples, name), 'utf8'));
    response.end(files.join(''));
  });
  target
    .on('connection', (socket) => socket.unref())
    .listen(targetPort, '127.0.0.1')
    .unref();
  const scrape = {
    job_name: 'tasks',
    scrape_interval: '250ms',
    static_configs: [{ targets: [`127.0.0.1:${targetPort}`] }],
  };
  writeFileSync(join(folder, 'config.yml'), JSON.stringify({ scrape_configs: [scrape] }));
  const daemon = startDaemon(folder, program, [
    `--config.file=${join(folder, 'config.yml')}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ]);
  const address = `http://127.0.0.1:${port}`;
  await daemon.ready(async () => (await (await fetch(`${address}/api/v1/query?query=up`)).json()).data.result.length);
  return {
    address,
    publish: (name, value) =>
      `printf '${name}{namespace="%s",alloc="%s"} ${value}\\n' $NOMAD_NAMESPACE $NOMAD_ALLOC_ID > ${samples}/$NOMAD_ALLOC_ID`,
    async override(alloc, value) {
      const series = readFileSync(join(samples, alloc), 'utf8').split(' ')[0];
      writeFileSync(join(samples, alloc), `${series} ${value}\n`);
      const url = `${address}/api/v1/query?query=${encodeURIComponent(series)}`;
      await eventually(async () => (await (await fetch(url)).json()).data.result[0]?.value[1] === String(value));
    },
    async stop() {
      target.close().closeAllConnections();
      await daemon.stop();
    },
  };
}

/** One for the tests of this file. */
export const filePrometheus = once(startPrometheus);
