import { findNats } from '../../apps/cli/src/dev/nats-binary.js';
import { dockerAnswers, startPostgresContainer } from './containers.js';
import { memoryFolder } from './memory-folder.js';
import { startLocalPostgres } from './postgres.js';
import { cleanUp } from './scope.js';

/**
 * Prepares a test run: starts its shared Postgres, finds nats-server, and names both in the environment for the test
 * files. Returns the function that cleans up.
 */
export async function prepare(): Promise<() => Promise<void>> {
  process.env.TEST_FOLDER ??= memoryFolder() ?? '';
  const hasDocker = await dockerAnswers();
  process.env.TEST_DOCKER = hasDocker ? 'yes' : '';
  process.env.TEST_NATS_SERVER = (await findNats(console.error)).path;
  process.env.TEST_POSTGRES_URL = await (hasDocker ? startPostgresContainer() : startLocalPostgres({ fsync: false }));
  return cleanUp;
}
