import type { ServiceDefinition } from '@wakeline/service';
import { AddressLimit } from './address-limit.js';
import { ApiController } from './api.controller.js';
import { Contents } from './contents.js';
import { DashboardController } from './dashboard.controller.js';
import { Door } from './door.js';
import { EventStreams } from './event-streams.js';
import { Relay } from './relay.js';
import { ReplyStreams } from './reply-streams.js';
import { Streams } from './streams.js';

export function gateway(): ServiceDefinition {
  return {
    name: 'gateway',
    controllers: [ApiController, DashboardController],
    providers: [Door, AddressLimit, Relay, Contents, Streams, EventStreams, ReplyStreams],
  };
}
