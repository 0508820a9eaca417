// Loaded into the command that is measured. It writes what the process used to file descriptor 3.
import { writeSync } from 'node:fs';

const TICK_MS = 20;
const cpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;
let [stall, lastTick, lastCpu] = [0, performance.now(), cpuMs()];

// On a busy machine the clock runs on without the process, and that is no stall of its own making.
function tick() {
  stall = Math.max(stall, Math.min(performance.now() - lastTick, cpuMs() - lastCpu));
  [lastTick, lastCpu] = [performance.now(), cpuMs()];
}

setInterval(tick, TICK_MS).unref();
process.on('exit', () => {
  tick();
  writeSync(3, JSON.stringify({ cpu: cpuMs(), stall, bytes: process.resourceUsage().maxRSS * 1024 }));
});
