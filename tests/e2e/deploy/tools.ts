import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child, tempDir } from '../../support/index.js';

/** The keys and values of a Kubernetes Secret, or any other map of texts, such as an environment. */
export type Secret = Record<string, string>;

/** Runs a program, and returns its stdout. Throws if the program fails. */
export async function output(program: string, args: string[], env?: NodeJS.ProcessEnv): Promise<string> {
  const { code, stdout, stderr } = await new Child(program, args, { env }).result();
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${code}:\n${stderr}`);
  return stdout;
}

export function tempFile(name: string, content: string): string {
  const file = join(tempDir(), name);
  writeFileSync(file, content);
  return file;
}

/** Generates an installation's secrets with the shipped script. */
export async function newSecrets(): Promise<{ envFile: string; secret: Secret; adminToken: string }> {
  const { stdout, stderr } = await new Child('deploy/secrets.sh', []).result();
  const pairs = [...stdout.matchAll(/^(\w+)=(.*)$/gm)].map(([, name = '', value = '']) => [name, value] as const);
  return {
    envFile: tempFile('.env', stdout),
    secret: Object.fromEntries(pairs),
    adminToken: stderr.trim().split(' ').at(-1) ?? '',
  };
}

/** The paths of a certificate and of its key. */
export interface Certificate {
  cert: string;
  key: string;
}

/** Creates a CA's self-signed certificate or, with an issuer, a certificate for this machine. */
export function certificate(name: string, issuer?: Certificate, names = 'DNS:localhost,IP:127.0.0.1'): Certificate {
  const dir = tempDir();
  const cert = join(dir, 'tls.crt');
  const key = join(dir, 'tls.key');
  const leaf = issuer && [
    ...['-CA', issuer.cert, '-CAkey', issuer.key],
    ...['-addext', 'basicConstraints=CA:FALSE', '-addext', `subjectAltName=${names}`],
  ];
  const args = ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '1'];
  execFileSync('openssl', [...args, '-subj', `/CN=${name}`, '-out', cert, '-keyout', key, ...(leaf ?? [])], {
    stdio: 'pipe',
  });
  return { cert, key };
}
