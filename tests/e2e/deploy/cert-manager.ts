import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { tempDir } from '../../support/index.js';
import type { Manifests } from './manifests.js';
import type { Network } from './network.js';
import { tempFile, type Secret } from './tools.js';

interface CertificateSpec {
  issuerRef: { name: string };
  secretName: string;
  commonName: string;
  isCA?: boolean;
  dnsNames?: string[];
  usages?: string[];
}

interface IssuerSpec {
  ca?: { secretName: string };
}

const EXTENDED_USAGES: Record<string, string> = { 'server auth': 'serverAuth', 'client auth': 'clientAuth' };
const NEW_CERTIFICATE = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'.split(' ');

/** Stands in for cert-manager: it creates each Certificate's Secret with openssl, from the Certificate's own fields. */
export class CertManager {
  readonly secrets: Record<string, Secret> = {};

  constructor(
    private readonly manifests: Manifests,
    private readonly network: Network,
  ) {}

  /** Issues every Certificate in the manifests. CAs come first, since they sign the others. */
  issueAll(): Record<string, Secret> {
    const names = this.manifests.ofKind('Certificate').map(({ metadata }) => metadata.name);
    const authorities = names.filter((name) => this.specOf(name).isCA);
    for (const name of new Set([...authorities, ...names])) this.issue(name);
    return this.secrets;
  }

  issue(name: string): Secret {
    const spec = this.specOf(name);
    const { ca } = this.manifests.get(spec.issuerRef.name, 'Issuer').spec as IssuerSpec;
    const signer = ca && this.secrets[ca.secretName];
    if (ca && !signer) throw new Error(`The Issuer of ${name} has no Secret ${ca.secretName}`);

    const dir = tempDir();
    const args = [...NEW_CERTIFICATE, '-subj', `/CN=${spec.commonName}`, '-out', 'tls.crt', '-keyout', 'tls.key'];
    for (const extension of this.extensionsOf(spec)) args.push('-addext', extension);
    if (signer) {
      args.push('-CA', tempFile('ca.crt', signer['tls.crt'] ?? ''));
      args.push('-CAkey', tempFile('ca.key', signer['tls.key'] ?? ''));
    }
    execFileSync('openssl', args, { cwd: dir, stdio: 'pipe' });

    const certificate = readFileSync(join(dir, 'tls.crt'), 'utf8');
    const key = readFileSync(join(dir, 'tls.key'), 'utf8');
    const secret = { 'tls.crt': certificate, 'tls.key': key, 'ca.crt': signer?.['tls.crt'] ?? certificate };
    this.secrets[spec.secretName] = secret;
    return secret;
  }

  private specOf(name: string): CertificateSpec {
    return this.manifests.get(name, 'Certificate').spec as unknown as CertificateSpec;
  }

  /** Clients here connect to the local host that stands in for a DNS name, so the certificate names that host too. */
  private extensionsOf({ isCA = false, dnsNames = [], usages = [] }: CertificateSpec): string[] {
    const extensions = [`basicConstraints=critical,CA:${isCA}`];
    const hosts = new Set(dnsNames.flatMap((name) => [name, ...this.network.localHosts(name)]));
    const altNames = [...hosts].map((host) => (isIP(host) ? `IP:${host}` : `DNS:${host}`));
    if (altNames.length > 0) extensions.push(`subjectAltName=${altNames.join(',')}`);
    const extendedUsages = usages.flatMap((usage) => EXTENDED_USAGES[usage] ?? []);
    if (extendedUsages.length > 0) extensions.push(`extendedKeyUsage=${extendedUsages.join(',')}`);
    return extensions;
  }
}
