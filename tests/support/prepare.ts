import { findNats } from '../../apps/cli/src/dev/nats-binary.js';
import { dockerAnswers, startPostgresContainer } from './containers.js';
import { memoryFolder } from './memory-folder.js';
import { startLocalPostgres } from './postgres.js';
import { cleanUp } from './scope.js';

/** Gets the servers that a test run shares, names them in its environment, and returns how to end them. */
export async function prepare(): Promise<() => Promise<void>> {
  process.env.TEST_FOLDER ??= memoryFolder() ?? '';
  const docker = await dockerAnswers();
  process.env.TEST_DOCKER = docker ? 'yes' : '';
  process.env.TEST_NATS_SERVER = (await findNats(console.error)).path;
  process.env.TEST_POSTGRES_URL = await (docker ? startPostgresContainer() : startLocalPostgres({ fsync: false }));
  return cleanUp;
}
