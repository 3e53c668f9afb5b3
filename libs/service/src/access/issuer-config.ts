import { validate, WakelineError } from '@wakeline/domain';
import { Settings } from '../settings.js';
import type { ClaimRule } from './claims.js';

const PREFIX = 'WAKELINE_OIDC_';
const FIELDS = Object.keys(Settings.shape)
  .filter((variable) => variable.startsWith(PREFIX))
  .map((variable) => variable.slice(PREFIX.length));
/** An issuer's name, if it has one, comes before the field, as in `WAKELINE_OIDC_STAFF_RULES`. */
const ISSUER_VARIABLE = new RegExp(`^${PREFIX}(?:([A-Z][A-Z0-9_]{0,31})_)?(?:${FIELDS.join('|')})$`);

type FieldOf<Variable> = Variable extends `${typeof PREFIX}${infer Field}` ? Field : never;
type Field = FieldOf<keyof Settings>;

/** The settings of one OIDC issuer, from the variables `WAKELINE_OIDC_[<NAME>_]*`. */
export interface IssuerConfig {
  /** The name in the issuer's variables, in lower case. It is empty for the issuer whose variables have no name. */
  name: string;
  issuer: string;
  audience: string;
  rules: ClaimRule[];
  jwksUrl: string | undefined;
  caFile: string | undefined;
  tokenFile: string | undefined;
  /** With a client id, the dashboard offers to sign in with this issuer. */
  clientId: string | undefined;
  scopes: string;
  tokenOrigin: string | undefined;
}

export function isIssuerVariable(variable: string): boolean {
  return ISSUER_VARIABLE.test(variable);
}

/** The OIDC issuers that these variables define, in the order of their names. */
export function readIssuers(env: Record<string, string>): IssuerConfig[] {
  const variables = Object.keys(env).filter((variable) => variable.startsWith(PREFIX));
  const names = new Set(variables.filter(isIssuerVariable).map(nameIn));
  if (variables[0] && names.size === 0) throw missingVariableError(variables[0], `${PREFIX}ISSUER`);
  const issuers = [...names].sort().map((name) => readIssuer(name, env));
  checkDistinct(issuers);
  return issuers;
}

function nameIn(variable: string): string {
  return ISSUER_VARIABLE.exec(variable)?.[1]?.toLowerCase() ?? '';
}

function variableOf(name: string, field: Field): string {
  return name ? `${PREFIX}${name.toUpperCase()}_${field}` : `${PREFIX}${field}`;
}

function readIssuer(name: string, env: Record<string, string>): IssuerConfig {
  function read<F extends Field>(field: F): Settings[`${typeof PREFIX}${F}`] {
    const variable = variableOf(name, field);
    const schema = Settings.shape[`${PREFIX}${field}`];
    return validate(schema, env[variable], variable) as Settings[`${typeof PREFIX}${F}`];
  }

  const issuer = read('ISSUER');
  const rules = read('RULES');
  if (!issuer || !rules) {
    const given = Object.keys(env).filter((variable) => isIssuerVariable(variable) && nameIn(variable) === name);
    throw missingVariableError(given[0] ?? '', variableOf(name, issuer ? 'RULES' : 'ISSUER'));
  }
  return {
    name,
    issuer,
    rules,
    audience: read('AUDIENCE'),
    jwksUrl: read('JWKS_URL'),
    caFile: read('CA_FILE'),
    tokenFile: read('TOKEN_FILE'),
    clientId: read('CLIENT_ID'),
    scopes: read('SCOPES'),
    tokenOrigin: read('TOKEN_ORIGIN'),
  };
}

/** A JWT's `iss` alone chooses the keys and the rules, so two issuers can't share one. */
function checkDistinct(issuers: IssuerConfig[]): void {
  for (const { issuer } of issuers) {
    const variables = issuers.filter((other) => other.issuer === issuer).map(({ name }) => variableOf(name, 'ISSUER'));
    if (variables.length === 1) continue;
    const detail = `${variables.join(' and ')} name the same issuer, ${issuer}; keep one, and give it all the rules`;
    throw new WakelineError('validation', detail);
  }
}

function missingVariableError(given: string, required: string): WakelineError {
  return new WakelineError('validation', `${given} is set, so ${required} is required`);
}
