/** Who caused an event, in words. It is nothing where access is not checked, as nobody is known then. */
export function callerOf({
  authtype,
  authid,
}: {
  authtype?: string | undefined;
  authid?: string | undefined;
}): string | undefined {
  if (authtype === 'system') return 'Wakeline';
  return authid === 'unauthenticated' ? undefined : authid;
}

/** The end of a sentence that says who did it, if that is known. */
export function byWhom(caller: Parameters<typeof callerOf>[0]): string {
  const name = callerOf(caller);
  return name ? ` by ${name}` : '';
}
