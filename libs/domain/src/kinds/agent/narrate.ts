import type { AgentChange } from './events.js';

const TRIGGER_PHRASES: Record<string, string> = {
  report: 'by report',
  exit: 'because its program exited',
  signal: 'because its process got a signal',
  restart: "by its supervisor's restart policy",
  operator: "by an operator's hand",
  order_timeout: 'because an order was not carried out in time',
  order_lapsed: 'because no process took its order, which lapsed',
  lease_expired: 'because its lease expired',
  restored: 'because a restore voided its lease',
};

/** Describes an agent's event for people, as the rest of a sentence that begins with the agent's id. */
export function narrate({ name, data }: AgentChange): string {
  switch (name) {
    case 'registered':
    case 'reregistered':
      return `was registered as ${data.name} ${data.version}`;
    case 'transitioned':
      if (data.order) return `was ordered to ${data.order}`;
      return `went from ${data.from} to ${data.to} ${describeTrigger(data.trigger)}`;
    case 'ordered':
      return `was ordered to ${data.order}`;
    case 'lapsed':
      return `had an order to ${data.order} that no process took, and that lapsed`;
    case 'attached': {
      const takeOverNote = data.takeOver ? ', which was told to take over' : '';
      return `was attached to ${data.holder ?? 'a process'}${takeOverNote}`;
    }
    case 'waited':
      return `had ${data.holder ?? 'a process'} wait, because its last holder may still be at work`;
    case 'released':
      return 'was released from its last holder, which is said to be gone';
    case 'detached':
      return `was detached ${describeTrigger(data.trigger)}`;
    case 'retired':
    case 'deleted':
    case 'erased':
      return `was ${name}`;
  }
}

function describeTrigger(trigger: string): string {
  return TRIGGER_PHRASES[trigger] ?? `(${trigger})`;
}
