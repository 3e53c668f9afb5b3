import type { BoardItem } from '@wakeline/domain';

/** The prompt for a coding program: the item's text, and why each earlier attempt at it failed. */
export function promptFor({ item, title, body, failures = [], commit }: BoardItem): string {
  const paragraphs = [
    // The prompt may be passed as an argument. It begins with a word, so that no title is read as an option.
    `Item ${item}: ${title}`,
    body,
    commit && 'This branch has the commits of an earlier attempt.',
    ...failures.map(({ reason }, index) => `${index === 0 ? 'It' : 'Then it'} came back with this:\n\n${reason}`),
  ];
  // A program's argument can't hold a NUL.
  return `${paragraphs.filter(Boolean).join('\n\n').replaceAll('\0', '')}\n`;
}
