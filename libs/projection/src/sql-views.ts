import { sql, type Kysely } from 'kysely';

const SCHEMA = 'wakeline';

/**
 * Points users' SQL views at a projection's tables, which the search path must lead to. They live outside its schema
 * and are only ever replaced, so grants on them and views that are built on them last through a rebuild.
 */
export async function pointSqlViews<Tables>(tx: Kysely<Tables>, views: Record<string, string>): Promise<void> {
  await sql`create schema if not exists ${sql.id(SCHEMA)}`.execute(tx);
  for (const [name, query] of Object.entries(views)) {
    await sql`create or replace view ${sql.id(SCHEMA, name)} as ${sql.raw(query)}`.execute(tx);
    await addToPublic(tx, name);
  }
}

/** So that the bare name works too, where it is free and we may use that schema. */
async function addToPublic<Tables>(tx: Kysely<Tables>, name: string): Promise<void> {
  const [alias, text] = [sql.id('public', name), `public.${name}`];
  const { rows } = await sql`
    select from pg_namespace where nspname = 'public' and has_schema_privilege(oid, 'create')
      and not exists (select from pg_class where relnamespace = pg_namespace.oid and relname = ${name})`.execute(tx);
  if (rows.length === 0) return;
  await sql`create view ${alias} as select * from ${sql.id(SCHEMA, name)}`.execute(tx);
  // A host such as Supabase grants all that is new in that schema to anonymous callers.
  const granted = await sql<{ role: string }>`
    select distinct case grantee when 0 then 'public' else grantee::regrole::text end as role
    from pg_class, aclexplode(relacl) where oid = ${text}::text::regclass and grantee <> relowner`.execute(tx);
  for (const { role } of granted.rows) await sql`revoke all on ${alias} from ${sql.raw(role)}`.execute(tx);
}
