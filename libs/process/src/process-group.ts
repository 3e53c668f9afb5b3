import { readdir, readFile } from 'node:fs/promises';

/** In /proc/<pid>/stat, the process id and the command's name. The name may itself hold spaces and parentheses. */
const PID_AND_COMMAND = /^.*\) /s;
const ZOMBIE_STATE = 'Z';

/** Whether any process of a process group is still alive. On Linux, zombies don't count. */
export async function hasLiveMember(groupId: number): Promise<boolean> {
  if (!sendSignal(-groupId, 0)) return false;
  // A zombie takes signals too, and in a container nobody may ever reap it. Only Linux shows which processes are
  // zombies.
  if (process.platform !== 'linux') return true;

  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  for (const pid of pids) {
    const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch(() => '');
    // The fields after the command's name are the state, the parent's id and the group's id.
    const [state, , groupOfProcess] = stat.replace(PID_AND_COMMAND, '').split(' ');
    if (Number(groupOfProcess) === groupId && state !== ZOMBIE_STATE) return true;
  }
  return false;
}

/**
 * Sends a signal to a process, or to a process group if the id is negative. Returns whether any process was there.
 * The signal 0 only tests for that.
 */
export function sendSignal(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}
