import { looksSecret } from '../model/secrets.js';

/** What may be a secret on a command line. After a slip it is taken for a flag or a folder, which an error then quotes. */
export function secretsAmong(args: readonly string[]): string[] {
  return args.flatMap((arg, at) => {
    const assigned = [...arg.matchAll(/([\w.-]{1,80})=/g)].find(([, name = '']) => looksSecret(name));
    if (assigned) return arg.slice(assigned.index + assigned[0].length);
    const [flag = '', name = '='] = at < 2 ? [] : args.slice(at - 2, at);
    return /^--?var$/.test(flag) && !name.includes('=') && !arg.startsWith('-') ? arg : [];
  });
}
