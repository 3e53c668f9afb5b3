import { appendFileSync, cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { block } from '../../support/docs.js';
import { Child, defer, tempDir } from '../../support/index.js';
import { output } from '../deploy/tools.js';
import { kubectl, TIMEOUT } from './kubectl.js';
import { S3_SETTINGS } from './s3.js';

const FOLDERS = ['k8s', 'deploy', 'docs'];

/** Installs Wakeline in a cluster by running the deployment guide's own commands, in a copy of the manifests. */
export class Guide {
  private readonly dir = tempDir();
  /** The text of the guide's pages, in one file. */
  private readonly page = join(this.dir, 'guide.md');

  /** `overlay` replaces `ha`, which the guide's examples name. The cluster must be able to pull the image. */
  private constructor(
    private readonly overlay: string,
    private readonly image: string,
  ) {}

  /** The guide and the manifests of the working tree. */
  static current(overlay: string): Guide {
    const guide = new Guide(overlay, process.env.TEST_IMAGE ?? 'wakeline:test');
    for (const folder of FOLDERS) cpSync(folder, join(guide.dir, folder), { recursive: true });
    guide.gatherPages(['operations/deploy.md', 'operations/backup.md']);
    return guide;
  }

  /** The guide and the manifests of an earlier release. */
  static async released(commit: string, overlay: string): Promise<Guide> {
    const guide = new Guide(overlay, process.env.TEST_RELEASED_IMAGE ?? 'wakeline:released');
    const archive = join(tempDir(), 'release.tar');
    await output('git', ['archive', '--output', archive, commit, ...FOLDERS]);
    await output('tar', ['-xf', archive, '-C', guide.dir]);
    guide.gatherPages(['deploy.md']);
    return guide;
  }

  /** Follows the steps of a first installation, and returns the first admin token. The namespace is deleted in the end. */
  async install(): Promise<string> {
    if (await kubectl('get', 'namespace', 'wakeline', '--ignore-not-found')) {
      throw new Error('This cluster has a namespace wakeline, which these tests would destroy');
    }
    defer(() => kubectl('delete', 'namespace', 'wakeline', '--ignore-not-found', TIMEOUT));
    const printed = await this.run('create secret generic wakeline --from-env-file');
    await this.run('create secret generic wakeline-backup', S3_SETTINGS);
    await this.configure();
    await this.apply();
    return /shown only now: (\S+)/.exec(printed)?.[1] ?? '';
  }

  /** Sets the image and the cluster's OIDC issuer, which the guide has its reader do by hand. */
  async configure(): Promise<void> {
    this.setImage(this.overlay);
    const { issuer } = JSON.parse(await kubectl('get', '--raw', '/.well-known/openid-configuration')) as {
      issuer: string;
    };
    this.edit('k8s/base/settings.env', (text) => text.replace(/(?<=^WAKELINE_OIDC_ISSUER=).*/m, issuer));
  }

  async apply(): Promise<void> {
    await this.runLine('kubectl apply -k k8s/overlays/ha');
  }

  /** Writes the overlay that the guide shows for a restore. */
  writeRestoreOverlay(): void {
    const shown = block(this.page, 'yaml', 'k8s/overlays/restore/').replace(/^ {3}/gm, '');
    this.writeOverlay('restore', shown.replace('../ha', `../${this.overlay}`).replace(/^images:.*\n/m, ''));
    this.setImage('restore');
  }

  writeOverlay(name: string, text: string): void {
    mkdirSync(join(this.dir, 'k8s/overlays', name));
    writeFileSync(join(this.dir, 'k8s/overlays', name, 'kustomization.yaml'), text);
  }

  edit(file: string, change: (text: string) => string): void {
    const path = join(this.dir, file);
    writeFileSync(path, change(readFileSync(path, 'utf8')));
  }

  /** Runs the example that contains `text`, with `values` in place of its placeholders. Returns all that it printed. */
  run(text: string, values: Record<string, string> = {}): Promise<string> {
    let script = block(this.page, 'sh', text).replace(/^ {3}/gm, '');
    for (const [shown, value] of Object.entries(values)) script = script.replaceAll(shown, value);
    return this.shell(script);
  }

  /** Runs only the line of an example that has this text. */
  runLine(text: string): Promise<string> {
    const lines = block(this.page, 'sh', text).split('\n');
    return this.shell(lines.filter((line) => line.includes(text)).join('\n'));
  }

  private gatherPages(pages: string[]): void {
    const texts = pages.map((page) => readFileSync(join(this.dir, 'docs', page), 'utf8'));
    writeFileSync(this.page, texts.join('\n'));
  }

  private setImage(overlay: string): void {
    const [newName, newTag] = this.image.split(/:(?=[^:/]+$)/);
    const images = JSON.stringify([{ name: 'wakeline', newName, newTag }]);
    appendFileSync(join(this.dir, 'k8s/overlays', overlay, 'kustomization.yaml'), `images: ${images}\n`);
  }

  private async shell(script: string): Promise<string> {
    const commands = script.replaceAll('overlays/ha', `overlays/${this.overlay}`);
    const { code, stdout, stderr } = await new Child('sh', ['-ec', commands], { cwd: this.dir }).result();
    if (code !== 0) throw new Error(`${commands}\nended with ${code}:\n${stdout}${stderr}`);
    return stdout + stderr;
  }
}
