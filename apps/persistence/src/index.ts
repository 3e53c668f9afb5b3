import { Runner, type Database } from '@wakeline/projection';
import { hostView, type ServiceDefinition } from '@wakeline/service';
import { AuditController } from './audit/controller.js';
import { audit } from './audit/projection.js';

export function persistence(database: Database): ServiceDefinition {
  const { controllers, providers } = hostView(
    audit.name,
    ({ logger }, log) => new Runner(audit, database, log, logger),
  );
  return { name: 'persistence', controllers: [...controllers, AuditController], providers };
}
