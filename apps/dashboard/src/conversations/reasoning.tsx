import type { ReactNode } from 'react';

/** The model's reasoning, collapsed above its reply. It renders nothing if the provider gave no readable reasoning. */
export function Reasoning({ providerData }: { providerData: string }): ReactNode {
  const reasoning = reasoningTextOf(providerData);
  if (!reasoning) return null;
  return (
    <details>
      <summary>Reasoning</summary>
      <p className="reasoning text muted">{reasoning}</p>
    </details>
  );
}

/** The readable reasoning in a reply's `providerData`. Some providers give their reasoning only in encrypted form. */
function reasoningTextOf(providerData: string): string {
  try {
    const { parts } = JSON.parse(providerData) as { parts: { type: string; text?: string }[] };
    const texts = parts.filter(({ type }) => type === 'reasoning').map(({ text }) => text?.trim());
    return texts.filter(Boolean).join('\n\n');
  } catch {
    // A worker that a user wrote may store anything in `providerData`.
    return '';
  }
}
