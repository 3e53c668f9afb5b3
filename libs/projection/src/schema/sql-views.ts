import { sql, type Kysely } from 'kysely';

const SQL_VIEWS_SCHEMA = 'wakeline';

/**
 * Creates or replaces the SQL views that users query, so that they select from a projection's present tables.
 * `views` has each view's `select` by its name, and the transaction's search path must lead to the tables.
 *
 * The SQL views live outside the projection's schema and are never dropped. So users' grants on them, and users' own
 * views that are built on them, last through a rebuild.
 */
export async function replaceSqlViews<Tables>(tx: Kysely<Tables>, views: Record<string, string>): Promise<void> {
  await sql`create schema if not exists ${sql.id(SQL_VIEWS_SCHEMA)}`.execute(tx);
  for (const [name, query] of Object.entries(views)) {
    await sql`create or replace view ${sql.id(SQL_VIEWS_SCHEMA, name)} as ${sql.raw(query)}`.execute(tx);
    await addPublicAlias(tx, name);
  }
}

/** Makes a view's bare name work too, if that name is free in the schema `public` and we may create it there. */
async function addPublicAlias<Tables>(tx: Kysely<Tables>, name: string): Promise<void> {
  const { rows: usableSchemas } = await sql`
    select from pg_namespace where nspname = 'public' and has_schema_privilege(oid, 'create')
      and not exists (select from pg_class where relnamespace = pg_namespace.oid and relname = ${name})`.execute(tx);
  if (usableSchemas.length === 0) return;

  const alias = sql.id('public', name);
  await sql`create view ${alias} as select * from ${sql.id(SQL_VIEWS_SCHEMA, name)}`.execute(tx);

  // A host such as Supabase grants anonymous callers all that is new in `public`, so every automatic grant is revoked.
  const aliasName = `public.${name}`;
  // This lists every role but the owner that has a right on the alias. The grantee 0 stands for everyone.
  const { rows: grantees } = await sql<{ role: string }>`
    select distinct case grantee when 0 then 'public' else grantee::regrole::text end as role
    from pg_class, aclexplode(relacl) where oid = ${aliasName}::text::regclass and grantee <> relowner`.execute(tx);
  for (const { role } of grantees) await sql`revoke all on ${alias} from ${sql.raw(role)}`.execute(tx);
}
