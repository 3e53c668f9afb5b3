import type { ServiceDefinition } from '@wakeline/service';
import { ApiController } from './api.controller.js';
import { Door } from './door.js';
import { EventStreams } from './event-streams.js';
import { Relay } from './relay.js';

export function gateway(): ServiceDefinition {
  return { name: 'gateway', controllers: [ApiController], providers: [Door, Relay, EventStreams] };
}
