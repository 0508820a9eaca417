import { serve } from './serve.ts';
import { Stage } from './stage.ts';
import { breakAndRevert, deploy, serveErrors, showLog } from './story.ts';

/** Plays the story on a throw-away stage, takes the stage down whatever happens, and returns the exit code. */
export async function runDemo(args: string[]): Promise<number> {
  const unknown = args.find((arg) => arg !== '--serve');
  if (unknown !== undefined) {
    console.error(`Unknown argument "${unknown}". Usage: npm run demo [-- --serve]`);
    return 1;
  }
  const stage = new Stage();
  const interrupted = new Promise<number>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(130));
  });
  try {
    return await Promise.race([interrupted, args.length > 0 ? serve(stage) : play(stage)]);
  } catch (error) {
    console.error(`\nThe demo failed: ${error instanceof Error ? error.message : error}`);
    return 1;
  } finally {
    await stage.close();
  }
}

async function play(stage: Stage): Promise<number> {
  await stage.open();
  await deploy(stage);
  await breakAndRevert(stage);
  await serveErrors(stage);
  await showLog(stage);
  return 0;
}
