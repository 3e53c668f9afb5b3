// The parts of the deployment files that list kinds or views. `npm run generate` writes them from the catalogue.
import { KINDS, VIEWS } from '@wakeline/domain';

export const FILES_WITH_GENERATED_PARTS = ['k8s/base/nats/users.conf', 'deploy/alerts.yml'];

/** A part lies between the comments `# generated: NAME` and `# end`, and has their indentation. */
const GENERATED_PART = /^( *)# generated: (.+)\n[^]*?^ *# end$/gm;

const VIEW_NAMES = VIEWS.map(({ name }) => name);

const LINES_BY_PART: Record<string, string[]> = {
  "the registry's views": viewSubjects('registry'),
  "persistence's views": [...viewSubjects('persistence'), ...watchedSubjects('persistence')],
  'the kinds that have leases': KINDS.filter(({ commands }) => 'heartbeat' in commands).map(
    ({ name }) => `"wakeline.v1.event.${name}.*"`,
  ),
  'a view has no writer': forAnyView(
    (view) => `label_replace(absent(wakeline_${view}_view_writer == 1), "view", "${view}", "", "")`,
  ),
  'a view is behind': forAnyView((view) => `max(wakeline_${view}_view_lag_events) > 10000`),
  'a view is stalled': forAnyView((view) => `max(wakeline_${view}_view_stalled) == 1`),
  'a view is set aside': forAnyView((view) => `max(wakeline_${view}_view_set_aside) == 1`),
  'a view has quarantined an entity': forAnyView((view) => `max(wakeline_${view}_view_quarantined) > 0`),
};

/** Returns a file's text with each generated part rewritten. The rest of the text stays as it is. */
export function regenerate(text: string): string {
  return text.replace(GENERATED_PART, (_, indent: string, name: string) => {
    const lines = LINES_BY_PART[name];
    if (!lines) {
      throw new Error(`There is no generated part "${name}"; choose from ${Object.keys(LINES_BY_PART).join(', ')}`);
    }
    return [`# generated: ${name}`, ...lines, '# end'].map((line) => indent + line).join('\n');
  });
}

/** The NATS subjects on which a service answers for its views. */
function viewSubjects(service: string): string[] {
  return VIEWS.filter((view) => view.service === service).map(({ name }) => `"wakeline.internal.view.${name}.*"`);
}

/** The NATS subjects on which a service tells the sweeper which entities have a lease or pending work. */
function watchedSubjects(service: string): string[] {
  const kinds = VIEWS.filter((view) => view.service === service).flatMap(({ kind }) => kind ?? []);
  return kinds.map((kind) => `"wakeline.internal.watched.${kind}"`);
}

/** An alert's expression that holds when the condition holds for any view. */
function forAnyView(conditionFor: (view: string) => string): string[] {
  const [first, ...others] = VIEW_NAMES.map(conditionFor);
  return ['expr: |', `  ${first}`, ...others.map((condition) => `    or ${condition}`)];
}
