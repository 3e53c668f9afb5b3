import { readFileSync } from 'node:fs';
import { FILES_WITH_GENERATED_PARTS, regenerate } from '../../scripts/generated-parts.js';
import { referencePages } from '../../scripts/reference/pages.js';

it.each(Object.entries(referencePages()))('has %s as `npm run generate` writes it', (file, text) => {
  expect(readFileSync(file, 'utf8')).toBe(text);
});

describe.each(FILES_WITH_GENERATED_PARTS)('%s', (file) => {
  const text = readFileSync(file, 'utf8');

  it('is as `npm run generate` writes it', () => expect(text).toBe(regenerate(text)));

  it('gets back the lines of a view that it lacks', () => {
    const stale = text.replace(/^.*(view\.personas\.|wakeline_personas_view).*\n/gm, '');
    expect(stale).not.toBe(text);
    expect(regenerate(stale)).toBe(text);
  });
});

it('refuses a part whose name it does not know', () => {
  expect(() => regenerate('# generated: typo\n# end\n')).toThrow('There is no generated part "typo"');
});
