// A lint rule against cycles of imports between files. Imports of types and dynamic imports count too, because a reader
// has to follow them as well. It follows only relative imports: eslint.config.mjs rules out cycles between projects.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';

/**
 * Returns the shortest path that leaves `start` by one of `firstSteps` and comes back to it, if there is one.
 * @param {string} start
 * @param {string[]} firstSteps
 * @param {(node: string) => string[]} stepsFrom
 * @returns {string[] | undefined}
 */
export function findCycle(start, firstSteps, stepsFrom) {
  const paths = new Map(firstSteps.map((node) => [node, [start, node]]));
  // A map's iterator also visits the entries that are added meanwhile, which makes this a breadth-first search.
  for (const [node, path] of paths) {
    if (node === start) return path;
    for (const next of stepsFrom(node)) {
      if (!paths.has(next)) paths.set(next, [...path, next]);
    }
  }
  return undefined;
}

/**
 * The files that a text imports by relative paths, each with the offset of its import.
 * @param {string} file
 * @param {string} text
 */
function importsIn(file, text) {
  const { importedFiles } = ts.preProcessFile(text);
  return importedFiles.flatMap(({ fileName, pos }) => {
    if (!fileName.startsWith('.')) return [];
    const importedPath = resolve(dirname(file), fileName);
    // An import names a `.js` file even when the source is TypeScript.
    const target = [importedPath.replace(/\.js$/, '.ts'), importedPath.replace(/\.js$/, '.tsx'), importedPath].find(
      existsSync,
    );
    return target ? [{ target, offset: pos }] : [];
  });
}

/** @type {Map<string, { changedMs: number, targets: string[] }>} */
const importCache = new Map();

/**
 * An editor keeps the linter running, so a file is scanned again once it has changed.
 * @param {string} file
 */
function filesImportedBy(file) {
  const changedMs = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  if (changedMs === undefined) return [];
  const cached = importCache.get(file);
  if (cached?.changedMs === changedMs) return cached.targets;
  const targets = importsIn(file, readFileSync(file, 'utf8')).map(({ target }) => target);
  importCache.set(file, { changedMs, targets });
  return targets;
}

/** @type {import('eslint').Rule.RuleModule} */
export const noImportCycles = {
  meta: { type: 'problem', messages: { cycle: 'This import makes a cycle: {{ files }}' } },
  create: (context) => ({
    Program() {
      const { filename, sourceCode } = context;
      for (const { target, offset } of importsIn(filename, sourceCode.text)) {
        const cycle = findCycle(filename, [target], filesImportedBy);
        if (!cycle) continue;
        const files = cycle.map((file) => relative(dirname(filename), file)).join(' → ');
        context.report({ loc: sourceCode.getLocFromIndex(offset), messageId: 'cycle', data: { files } });
      }
    },
  }),
};
