import { join } from 'node:path';

export function secretsFolder(data = '.wakeline'): string {
  return process.env.WAKELINE_SECRETS_DIR?.trim() || join(data, 'secrets');
}
