import { DATABASE, type Database } from '@wakeline/projection';
import type { ServiceDefinition } from '@wakeline/service';
import { AuditController } from './audit/controller.js';

export function persistence(database: Database): ServiceDefinition {
  return {
    name: 'persistence',
    controllers: [AuditController],
    providers: [{ provide: DATABASE, useValue: database }],
  };
}
