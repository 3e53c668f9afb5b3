/** The CloudEvents attributes that say who caused an event. */
interface AuthAttributes {
  authtype?: string | undefined;
  authid?: string | undefined;
}

/**
 * The name to show for whoever caused an event.
 * It is undefined where access is not checked, as no caller is known then.
 */
export function callerNameOf({ authtype, authid }: AuthAttributes): string | undefined {
  if (authtype === 'system') return 'Wakeline';
  return authid === 'unauthenticated' ? undefined : authid;
}

/** The end of a sentence, such as " by ada". It is empty if the caller is not known. */
export function describeCaller(attributes: AuthAttributes): string {
  const name = callerNameOf(attributes);
  return name ? ` by ${name}` : '';
}
