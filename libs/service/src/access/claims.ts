import { toValidId, LIMITS, messageOf, Role, type Caller } from '@wakeline/domain';
import { sha256 } from '@wakeline/log';
import { z } from 'zod';

/** One rule of `WAKELINE_OIDC_RULES`: a JWT whose claims match `when` gets this role, owner and agent id. */
const ClaimRule = z
  .strictObject({
    when: z
      .record(
        z.string(),
        z.union([z.string(), z.number(), z.boolean()], 'must be one value, and not a list or an object'),
      )
      .refine((when) => Object.keys(when).length > 0, 'must name a claim; {"sub": "*"} matches everyone'),
    role: Role,
    owner: z.string().min(1).default('{sub}'),
    agent: z.string().min(1).optional(),
  })
  .refine(({ role, agent }) => (role === 'agent') === (agent !== undefined), {
    path: ['agent'],
    message: 'is required for the role agent, and is only for that role',
  });
export type ClaimRule = z.output<typeof ClaimRule>;

/** The variable's text, parsed as a list of rules. */
export const ClaimRules = z
  .string()
  .transform((text, context): unknown => {
    try {
      return JSON.parse(text);
    } catch (error) {
      context.addIssue(`is not valid JSON: ${messageOf(error)}`);
      return z.NEVER;
    }
  })
  .pipe(z.array(ClaimRule).min(1, 'must have a rule'));

type Claims = Record<string, unknown>;

/**
 * Finds a nested claim. A path has dots between its parts, but a part may have dots of its own, as `kubernetes.io`
 * does.
 */
function claimAt(claims: unknown, path: string): unknown {
  if (typeof claims !== 'object' || claims === null) return undefined;
  if (Object.hasOwn(claims, path)) return (claims as Claims)[path];
  const [key] = Object.keys(claims)
    .filter((name) => path.startsWith(`${name}.`))
    .sort((a, b) => b.length - a.length);
  return key === undefined ? undefined : claimAt((claims as Claims)[key], path.slice(key.length + 1));
}

/** A list matches if any of its items does. A wanted text that ends in `*` matches by its prefix. */
function matches(claim: unknown, wanted: ClaimRule['when'][string]): boolean {
  if (Array.isArray(claim)) return claim.some((item) => matches(item, wanted));
  if (typeof claim !== 'string' || typeof wanted !== 'string' || !wanted.endsWith('*')) return claim === wanted;
  return claim.startsWith(wanted.slice(0, -1));
}

/**
 * Replaces each `{path}` with that claim. It returns undefined if a claim is missing, because all callers who lack the
 * claim would then share one name.
 */
function fillTemplate(template: string, claims: Claims): string | undefined {
  let hasAllClaims = true;
  const text = template.replace(/\{([^{}]+)\}/g, (_, path: string) => {
    const claim = claimAt(claims, path);
    if (typeof claim === 'number' || (typeof claim === 'string' && claim.trim())) return String(claim);
    hasAllClaims = false;
    return '';
  });
  return hasAllClaims ? text : undefined;
}

/** The prefix of a named issuer's owners. It keeps them apart from the owners of every other issuer. */
export function ownerPrefixOf(issuerName: string): string {
  return issuerName ? `${issuerName}/` : '';
}

/**
 * An event's `authid` has a limit on its length, and a JWT's subject has none. So a name that doesn't fit is shortened
 * with a hash.
 */
function ownerNameOf(prefix: string, owner: string): string {
  const fits = prefix.length + owner.length <= LIMITS.nameChars && owner.trim() !== '';
  return prefix + (fits ? owner : toValidId(owner, sha256));
}

/**
 * Maps a verified JWT's claims to a caller. The first rule that matches, and that names no missing claim, gives the
 * role. With no such rule the caller has no role.
 */
export function callerOf(claims: Claims, rules: readonly ClaimRule[], issuerName = ''): Caller {
  const prefix = ownerPrefixOf(issuerName);
  const authtype = 'kubernetes.io' in claims ? 'service_account' : 'user';
  for (const { when, role, ...templates } of rules) {
    if (!Object.entries(when).every(([path, wanted]) => matches(claimAt(claims, path), wanted))) continue;
    const owner = fillTemplate(templates.owner, claims);
    const agent = fillTemplate(templates.agent ?? '', claims);
    if (owner === undefined || agent === undefined) continue;
    return { authtype, authid: ownerNameOf(prefix, owner), role, agent: agent ? toValidId(agent, sha256) : undefined };
  }
  return { authtype, authid: ownerNameOf(prefix, String(claims.sub)), role: null };
}
