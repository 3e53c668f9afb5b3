// Each kind has a file `api.samples.ts` in its folder, from which the tests of roles, of the contract and of awkward
// input learn about that kind. This file defines what such a file exports, and has the helpers that those files share.
import { fileURLToPath } from 'node:url';
import { KINDS, type Role } from '@wakeline/domain';
import { folderOf } from './stored.js';

// The sets of roles that a command or a query can be open to.
export const EVERYONE: Role[] = ['viewer', 'agent', 'worker', 'operator', 'admin'];
export const READERS: Role[] = ['viewer', 'worker', 'operator', 'admin'];
export const HOLDERS: Role[] = ['agent', 'worker', 'operator', 'admin'];
export const RUNNERS: Role[] = ['worker', 'operator', 'admin'];
export const WORKERS: Role[] = ['worker', 'admin'];
export const OPERATORS: Role[] = ['operator', 'admin'];
export const ADMINS: Role[] = ['admin'];

/** An image in base64 that is large enough to need a blob. */
export const PNG = `iVBORw0KGg${'A'.repeat(500_002)}`;

/** Sends the largest awkward input that a command accepts, with the given fields fixed, and returns the reply. */
type Send = (verb: string, fixed?: object) => Promise<unknown>;

/** What the test of awkward input gives to a kind's `sendAwkwardly`. */
export interface AwkwardTools {
  /** Sends to the entity under test, whose id is `id`. */
  send: Send;
  id: string;
  /** Returns the function that sends to another entity. */
  other: (kind: string, id: string) => Send;
  /** Generates an awkward text. */
  text: (length: number) => string;
  /** A pool that no worker serves, so that the test can play the worker. */
  pool: string;
  /** A lease's TTL that outlasts the test. */
  ttlMs: number;
}

/**
 * What a kind's `api.samples.ts` exports. It repeats the catalogue on purpose, so that a mistake in either one fails a
 * test.
 */
export interface Samples {
  plural: string;
  /** For every command and query: the roles that may use it, and an input that passes validation, if it needs one. */
  access: Record<string, [roles: Role[], input?: object]>;
  /** The kinds whose entity of the same id must exist first. */
  needs?: string[];
  /** The command that creates an entity. */
  firstCommand?: (id: string) => [verb: string, input: object];
  /** Takes one entity through every command that accepts free text. */
  sendAwkwardly?: (tools: AwkwardTools) => Promise<void>;
  /** The commands that accept free text, and that `sendAwkwardly` can't send. */
  notSentAwkwardly?: string[];
}

type KindSamples = Samples & { kind: string };

/** The queries that belong to no kind. */
export const OTHER_SAMPLES: KindSamples[] = [
  { kind: 'event', plural: 'events', access: { list: [EVERYONE] } },
  { kind: 'spend', plural: 'spend', access: { list: [READERS] } },
  { kind: 'view', plural: 'views', access: { get: [ADMINS], rebuild: [ADMINS] } },
  { kind: 'caller', plural: 'caller', access: { get: [EVERYONE] } },
  { kind: 'storage', plural: 'storage', access: { get: [ADMINS] } },
  { kind: 'finding', plural: 'findings', access: { list: [ADMINS] } },
];

/** The samples of every kind. Each kind comes after the kinds that it needs. */
export async function loadSamples(): Promise<KindSamples[]> {
  const loaded = new Map<string, KindSamples>();
  async function load(kind: string): Promise<void> {
    const file = fileURLToPath(new URL('api.samples.ts', folderOf({ name: kind })));
    const samples = (await import(file)) as Samples;
    for (const needed of samples.needs ?? []) await load(needed);
    loaded.set(kind, { ...samples, kind });
  }
  for (const { name } of KINDS) await load(name);
  return [...loaded.values()];
}

/** Fixes fields as absent, so that an awkward input leaves them out. */
export function without(...fields: string[]): Record<string, undefined> {
  return Object.fromEntries(fields.map((field) => [field, undefined]));
}
