// Runs one server for the process that forked it. When that process lets go or dies, even by kill -9, the keeper ends
// the server and everything the server started, and removes its folder. Usage: keeper.js FOLDER USER_ID PROGRAM ARGS...
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const [folder, userId, program, ...args] = process.argv.slice(2);
const user = userId ? { uid: Number(userId), gid: Number(userId) } : {};
const log = openSync(join(folder, 'log'), 'a');

/** Process id -> start time, which tells our process from a later one that was given the same id. */
const descendants = new Map();
let server;
let exited;

function processes() {
  const table = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,lstart='], { encoding: 'utf8' });
  return [...table.matchAll(/^\s*(\d+)\s+(\d+)\s+(.*)$/gm)].map(([, pid, parent, started]) => ({
    pid: Number(pid),
    parent: Number(parent),
    started,
  }));
}

/** Nomad's executors start sessions of their own and outlive the agent, so a process group would miss them. */
function noteDescendants() {
  const all = processes();
  const ours = all.filter(({ pid, started }) => descendants.get(pid) === started);
  const family = new Set([process.pid, ...ours.map(({ pid }) => pid)]);
  for (const member of family) {
    for (const { pid, started } of all.filter(({ parent }) => parent === member)) {
      family.add(pid);
      descendants.set(pid, started);
    }
  }
  return all.filter(({ pid, started }) => descendants.get(pid) === started);
}

function start() {
  server = spawn(program, args, { cwd: folder, stdio: ['ignore', log, log], ...user });
  exited = once(server, 'exit').catch((error) => console.error(`${program}: ${error.message}`));
  exited.then(() => tell('exited'));
}

function tell(message) {
  if (process.connected) process.send(message, () => {});
}

/** As root, Nomad mounts a tmpfs in each task's folder, and a killed agent leaves it mounted. */
function unmount() {
  if (!existsSync('/proc/mounts')) return;
  const points = readFileSync('/proc/mounts', 'utf8').match(/(?<=^\S+ )\S+/gm) ?? [];
  for (const point of points.filter((path) => path.startsWith(`${folder}/`))) spawnSync('umount', ['-l', point]);
}

async function stop() {
  noteDescendants();
  server.kill('SIGCONT');
  server.kill('SIGINT');
  await Promise.race([exited, sleep(3000)]);
  server.kill('SIGSTOP');
  for (const { pid } of noteDescendants()) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has ended by itself since the listing.
    }
  }
  server.kill('SIGKILL');
  await exited;
  unmount();
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  process.exit(0);
}

let stopping;
for (const event of ['disconnect', 'SIGINT', 'SIGTERM', 'SIGHUP']) process.on(event, () => (stopping ??= stop()));
process.on('message', (order) => {
  if (order === 'start') return start();
  noteDescendants();
  server.kill(order);
});
start();
if (!process.connected) stopping ??= stop();
