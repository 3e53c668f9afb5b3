import type { ReactNode } from 'react';

/** The readable parts of a reply's `providerData`. Some providers give their reasoning only in encrypted form. */
function reasoningIn(providerData: string): string {
  try {
    const { parts } = JSON.parse(providerData) as { parts: { type: string; text?: string }[] };
    const texts = parts.flatMap(({ type, text }) => (type === 'reasoning' && text?.trim()) || []);
    return texts.join('\n\n');
  } catch {
    // A worker of the user's own may store anything there.
    return '';
  }
}

export function Reasoning({ providerData }: { providerData: string }): ReactNode {
  const reasoning = reasoningIn(providerData);
  if (!reasoning) return null;
  return (
    <details>
      <summary>Reasoning</summary>
      <p className="reasoning text muted">{reasoning}</p>
    </details>
  );
}
