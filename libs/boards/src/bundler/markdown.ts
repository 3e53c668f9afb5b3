const SPACES_AND_CONTROLS = /[\s\p{Cc}]+/gu;
/** The "#" of a reference to an issue, such as "#12". */
const ISSUE_REFERENCE_SIGN = /#(?=\d)/g;

/**
 * Puts a user's text into a Markdown code span, for the body of an issue or a pull request. There the text can't
 * mention a person, close an issue, or act as markup.
 */
export function formatCodeSpan(text: string): string {
  const safeText = text.replace(SPACES_AND_CONTROLS, ' ').replaceAll('`', "'").replace(ISSUE_REFERENCE_SIGN, '# ');
  return `\` ${safeText} \``;
}
