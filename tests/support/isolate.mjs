// Importing this keeps a test, and every process that it starts, away from the developer's own accounts with providers.
// Above all, the AWS SDK must not ask the machine's metadata service for credentials.
import { devNull } from 'node:os';

const PROVIDER_VARIABLES = /^(AWS_|(GEMINI|GOOGLE_GENERATIVE_AI|ANTHROPIC|OPENAI|OPENAI_PLATFORM)_API_KEY$)/;

for (const name of Object.keys(process.env)) {
  if (PROVIDER_VARIABLES.test(name)) delete process.env[name];
}
process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_CONFIG_FILE = devNull;
process.env.AWS_SHARED_CREDENTIALS_FILE = devNull;
