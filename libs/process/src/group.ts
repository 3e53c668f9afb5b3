import { readdir, readFile } from 'node:fs/promises';

/** Sends a signal to a process, or to a process group if the id is negative. It tells whether any process was there. */
export function sendSignal(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

export async function hasLiveMember(group: number): Promise<boolean> {
  if (!sendSignal(-group, 0)) return false;
  // A zombie takes signals too, and in a container nobody may ever collect it. Only Linux lets us tell them apart.
  if (process.platform !== 'linux') return true;
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  for (const pid of pids) {
    const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => '');
    const [state, , itsGroup] = stat.replace(/^.*\) /s, '').split(' ');
    if (Number(itsGroup) === group && state !== 'Z') return true;
  }
  return false;
}
