import { truncate } from '../../model/text.js';
import { ReplyError } from './api.js';
import { ForgeError } from './forge.js';

const MAX_PAGES = 100;
const SHORTENED = '\n\nShortened to fit in a comment.';

export interface Comment {
  readonly id: number;
  readonly text: string;
  /** The account's id; undefined for a deleted account. */
  readonly author: string | undefined;
}

/** The comments on one pull request. */
export interface Thread {
  /** Oldest first; pages count from 1. */
  page(number: number): Promise<{ comments: Comment[]; hasNext: boolean }>;
  /** The `author` of what this token writes; undefined if the forge will not say. */
  self(): Promise<string | undefined>;
  create(text: string): Promise<Comment>;
  edit(id: number, text: string): Promise<unknown>;
  remove(id: number): Promise<unknown>;
}

/**
 * Keeps one comment with `marker` up to date. Anyone can copy a marker, and a token that may write comments may often
 * edit other people's, so only a comment by the token's own account counts.
 */
export async function upsertComment(thread: Thread, marker: string, body: string, limit: number): Promise<void> {
  const text = fitComment(marker, body, limit);
  const marked = await markedComments(thread, marker);
  let self = marked.length > 0 ? await thread.self() : undefined;
  let created: Comment | undefined;
  if (self === undefined) {
    // A token that may not ask who it is finds out from a comment of its own.
    created = await thread.create(text);
    self = created.author;
  }
  const own = marked.find(({ author }) => author !== undefined && author === self);
  if (!own) {
    if (!created) await thread.create(text);
    return;
  }
  if (own.text.trim() !== text.trim()) await thread.edit(own.id, text);
  if (created) await thread.remove(created.id);
}

/** For `Thread.self`: being forbidden to ask is no failure. */
export function unlessDenied(error: unknown): undefined {
  if (error instanceof ReplyError && error.kind === 'access') return undefined;
  throw error;
}

async function markedComments(thread: Thread, marker: string): Promise<Comment[]> {
  const marked: Comment[] = [];
  for (let number = 1; number <= MAX_PAGES; number++) {
    const { comments, hasNext } = await thread.page(number);
    marked.push(...comments.filter(({ text }) => carries(text, marker)));
    if (!hasNext || comments.length === 0) return marked;
  }
  throw new ForgeError(`The pull request has more than ${MAX_PAGES} pages of comments`, 'refused');
}

/** A quotation has `> ` in front of the marker. */
function carries(text: string, marker: string): boolean {
  return text.startsWith(marker) || text.includes(`\n${marker}`);
}

function fitComment(marker: string, body: string, limit: number): string {
  if (carries(body, marker) && body.length <= limit) return body;
  const text = body.startsWith(marker) ? body : `${marker}\n${body}`;
  return text.length <= limit ? text : truncate(text, limit - SHORTENED.length) + SHORTENED;
}
