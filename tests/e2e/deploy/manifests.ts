import { readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { manualPages } from '../../support/docs.js';
import { tempDir } from '../../support/index.js';
import { output } from './tools.js';

type Labels = Record<string, string>;
type Probe = { httpGet?: { path: string; port: string } };

export interface Container {
  name: string;
  image: string;
  command?: string[];
  args?: string[];
  envFrom?: { configMapRef?: { name: string }; secretRef?: { name: string } }[];
  env?: { name: string; value?: string; valueFrom?: { secretKeyRef?: { name: string; key: string } } }[];
  ports?: { name: string; containerPort: number }[];
  volumeMounts?: { name: string; mountPath: string }[];
  startupProbe?: Probe;
  readinessProbe?: Probe;
  livenessProbe?: Probe;
}

export interface Volume {
  name: string;
  configMap?: { name: string };
  secret?: { secretName: string; optional?: boolean };
  projected?: {
    sources: { serviceAccountToken?: { path: string; audience?: string }; configMap?: { name: string } }[];
  };
  persistentVolumeClaim?: { claimName: string };
}

export interface Template {
  metadata: { labels: Labels };
  spec: { serviceAccountName?: string; initContainers?: Container[]; containers: Container[]; volumes?: Volume[] };
}

/** As much of a Kubernetes object as the tests' helpers read. */
export interface Manifest {
  kind: string;
  metadata: { name: string };
  data?: Record<string, string>;
  spec?: {
    replicas?: number;
    minReplicas?: number;
    template?: Template;
    jobTemplate?: { spec: { template: Template } };
    serviceName?: string;
    selector?: Labels;
    ports?: { port: number; targetPort?: string }[];
  };
}

/** The text of all pages of the manual. */
function manual(): string {
  return manualPages()
    .map((page) => readFileSync(page, 'utf8'))
    .join('\n');
}

/** The Kubernetes objects that kustomize renders from an overlay. */
export class Manifests {
  readonly all: Manifest[];

  private constructor(readonly text: string) {
    this.all = parseAllDocuments(text).map((document) => document.toJS() as Manifest);
  }

  /**
   * Renders a shipped overlay, or one that the manual tells its reader to write. `edit` changes only the manual's text.
   */
  static async render(name: string, edit = (text: string): string => text): Promise<Manifests> {
    const block = new RegExp(`# k8s/overlays/${name}/kustomization.yaml\n([^\`]+)`);
    const documented = block.exec(manual())?.[1];
    if (!documented) return new Manifests(await output('kubectl', ['kustomize', `k8s/overlays/${name}`]));
    const dir = tempDir();
    // The overlay is written to another folder, so its relative paths must be adjusted.
    const moved = edit(documented).replace(/\.\.\/[\w./-]+/g, (path) =>
      relative(dir, join('k8s/overlays', name, path)),
    );
    writeFileSync(join(dir, 'kustomization.yaml'), moved);
    return new Manifests(await output('kubectl', ['kustomize', dir]));
  }

  ofKind(...kinds: string[]): Manifest[] {
    return this.all.filter(({ kind }) => kinds.includes(kind));
  }

  get(name: string, ...kinds: string[]): Manifest {
    const found = this.ofKind(...kinds).find(({ metadata }) => metadata.name === name);
    if (!found) throw new Error(`There is no ${kinds.join(' or ')} ${name}`);
    return found;
  }

  get workloads(): Manifest[] {
    return this.ofKind('Deployment', 'StatefulSet', 'CronJob', 'Job');
  }

  template(name: string): Template {
    const { spec } = this.workloads.find(({ metadata }) => metadata.name === name) ?? {};
    const template = spec?.template ?? spec?.jobTemplate?.spec.template;
    if (!template) throw new Error(`There is no workload ${name}`);
    return template;
  }

  /** The fewest pods that a workload runs with. */
  replicas(name: string): number {
    const counts = this.all.map(
      ({ metadata, spec }) => metadata.name === name && (spec?.minReplicas ?? spec?.replicas),
    );
    return Math.max(1, ...counts.map((count) => count || 0));
  }
}

/** Whether a label selector matches the labels. */
export function selects(selector: Labels = {}, labels: Labels = {}): boolean {
  return Object.entries(selector).every(([name, value]) => labels[name] === value);
}
