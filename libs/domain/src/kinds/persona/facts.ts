// How the commands of other kinds, conversations and feedback, read and check the personas that they name.
import { loadAll, refuse, type Context, type Reader, type Refusal } from '../../core/index.js';
import { PERSONA, type PersonaRecord } from './state.js';

/** The facts of a command that names personas. */
export interface PersonaFacts {
  personas: PersonaRecord[];
}

/** The personas that exist. Missing ids are left out. */
export function readPersonas(reader: Reader, ids: readonly string[]): Promise<PersonaRecord[]> {
  return loadAll(reader, PERSONA, ids);
}

/** Personas are private to their owner, so another owner's persona counts as missing. So does a deleted persona. */
export function refuseIfPersonaMissing(
  ids: readonly string[],
  { facts, caller }: Context<PersonaFacts>,
): Refusal | null {
  const usablePersonas = facts.personas.filter(({ owner, erasure }) => owner === caller && !erasure);
  const missingIds = ids.filter((id) => !usablePersonas.some((persona) => persona.id === id));
  if (missingIds.length === 0) return null;
  return refuse('no_persona', `${caller} has no persona ${missingIds.join(', ')}`, 'not_found');
}
