import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import type { Position } from '../../../model/errors.js';
import { lineAndColumn } from '../../../model/position.js';
import type { World } from '../../world.js';

/** The readers of JSON and TOML keep no lines, so the line of `name` is looked for only when it is needed. */
export async function withLine(world: World, position: Position, name: string): Promise<Position> {
  const { file } = position;
  const isOutside = world.options.varFiles.some(({ path }) => path === file);
  if (position.line !== undefined || isOutside || !/\.(?:json|toml)$/i.test(file)) return position;
  const { text } = await world.varFile(file);
  if (/\.toml$/i.test(file)) return { file, line: (await import('../../../toml/lines.js')).lineFinder(text)([name]) };
  const tree = parseTree(text);
  const key = tree && findNodeAtLocation(tree, [name])?.parent;
  return key ? { file, ...lineAndColumn(text, key.offset) } : position;
}
