import { loadAll, refuse, type Context, type Reader, type Refusal } from '../../core/index.js';
import { PERSONA, type PersonaRecord } from './state.js';

/** The facts of a command that names personas. */
export interface WithPersonas {
  personas: PersonaRecord[];
}

export function readPersonas(reader: Reader, ids: readonly string[]): Promise<PersonaRecord[]> {
  return loadAll(reader, PERSONA, ids);
}

export function ifNoPersona(ids: readonly string[], { facts, caller }: Context<WithPersonas>): Refusal | null {
  const usable = facts.personas.filter(({ owner, erasure }) => owner === caller && !erasure);
  const missing = ids.filter((id) => !usable.some((persona) => persona.id === id));
  if (missing.length === 0) return null;
  return refuse('no_persona', `${caller} has no persona ${missing.join(', ')}`, 'not_found');
}
