import { readFileSync } from 'node:fs';
import { Ajv, type ValidateFunction } from 'ajv';
import { forgeTool } from './tools.js';

interface Schema {
  $ref?: string;
  type?: string;
  nullable?: boolean;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

interface Content {
  required?: boolean;
  content?: Record<string, { schema: Schema }>;
}

interface OperationDescription {
  operationId: string;
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: Content;
  responses: Record<string, Content>;
}

interface Description {
  paths: Record<string, Record<string, OperationDescription>>;
  components: { schemas: Record<string, Schema> };
}

export interface Operation extends OperationDescription {
  /** The values of the path's parameters, decoded. */
  values: Record<string, string>;
}

/** Any operation can fail with these statuses, though the description lists them for only some operations. */
const GENERAL_FAILURES = [401, 403, 404, 429, 500, 502, 503, 504];
const BASIC_ERROR = { $ref: '#/components/schemas/basic-error' };
const BLANKS: Record<string, unknown> = { string: '', integer: 0, number: 0, boolean: false, array: [], object: {} };

/** A request or a reply that violates GitHub's published description. */
export class Mismatch extends Error {}

/**
 * Checks the mock GitHub's requests and replies against GitHub's published OpenAPI description. A failed check throws a
 * Mismatch.
 */
export class OpenApi {
  private readonly ajv = new Ajv({
    strict: false,
    validateFormats: false,
    validateSchema: false,
    inlineRefs: false,
    code: { optimize: false },
  });
  private readonly validators = new Map<Schema, ValidateFunction>();
  private readonly addedSchemaIds = new Set<string>();
  private readonly templates: { template: string; parts: string[] }[];

  private constructor(private readonly description: Description) {
    // A literal segment wins over a parameter, as /issues/events does over /issues/{issue_number}.
    this.templates = Object.keys(description.paths)
      .map((template) => ({ template, parts: template.split('/') }))
      .sort((a, b) => a.template.split('{').length - b.template.split('{').length);
  }

  static async load(): Promise<OpenApi> {
    return new OpenApi(JSON.parse(readFileSync(await forgeTool('openapi'), 'utf8')) as Description);
  }

  /** Checks a request's parameters and body, and returns the operation that it calls. */
  checkRequest(method: string, path: string, query: URLSearchParams, body: unknown): Operation {
    const operation = this.operation(method, path);
    const parameters = (operation.parameters ?? []).map((parameter) => this.resolve(parameter));
    const given = { path: new Map(Object.entries(operation.values)), query: new Map(query) };
    for (const [place, values] of Object.entries(given)) {
      const known = parameters.filter((parameter) => parameter.in === place);
      const missing = known.find(({ name, required }) => required && !values.has(name));
      if (missing) throw new Mismatch(`the parameter ${missing.name} is missing`);
      for (const [name, text] of values) {
        const schema = known.find((parameter) => parameter.name === name)?.schema;
        if (!schema) throw new Mismatch(`the parameter ${name} is not described`);
        const isInteger = this.resolve(schema).type === 'integer' && /^\d+$/.test(text);
        this.check(schema, isInteger ? Number(text) : text, name);
      }
    }

    const schema = this.schemaOf(operation.requestBody);
    if (schema && (body !== undefined || operation.requestBody?.required)) this.check(schema, body, 'request');
    else if (body !== undefined) throw new Mismatch('it takes no body');
    return operation;
  }

  /** Adds blanks for the required fields that the reply leaves out, and checks the whole. */
  completeReply(operation: Operation, status: number, body: unknown): unknown {
    const described = operation.responses[status];
    if (!described && !GENERAL_FAILURES.includes(status)) throw new Mismatch(`the status ${status} is not described`);
    const schema = this.schemaOf(described) ?? (status >= 400 ? BASIC_ERROR : undefined);
    if (!schema && body !== undefined) throw new Mismatch(`the status ${status} has no body`);
    if (!schema) return undefined;
    const whole = this.complete(schema, body);
    this.check(schema, whole, 'reply');
    return whole;
  }

  private operation(method: string, path: string): Operation {
    const given = path.split('/');
    for (const { template, parts } of this.templates) {
      const described = this.description.paths[template]?.[method.toLowerCase()];
      if (!described || parts.length !== given.length) continue;
      if (!parts.every((part, i) => part.startsWith('{') || part === given[i])) continue;
      const values = parts.flatMap((part, i): [string, string][] =>
        part.startsWith('{') ? [[part.slice(1, -1), decodeURIComponent(given[i] ?? '')]] : [],
      );
      return { ...described, values: Object.fromEntries(values) };
    }
    throw new Mismatch('no such operation is described');
  }

  private check(schema: Schema, value: unknown, name: string): void {
    const validate = this.validators.get(schema) ?? this.ajv.compile(this.toJsonSchema(schema) as object);
    this.validators.set(schema, validate);
    if (!validate(value)) throw new Mismatch(this.ajv.errorsText(validate.errors, { dataVar: name }));
    this.checkFieldNames([schema], value, name);
  }

  /**
   * Refuses fields that are not described. The description allows any extra field, so a name that both the client and
   * the mock misspell would otherwise pass.
   */
  private checkFieldNames(schemas: Schema[], value: unknown, name: string): void {
    if (typeof value !== 'object' || value === null) return;
    const variants = schemas.flatMap((schema) => this.variantsOf(schema));
    for (const [key, inner] of Object.entries(value)) {
      const described = variants.flatMap((form) => (Array.isArray(value) ? form.items : form.properties?.[key]) ?? []);
      if (described.length === 0) throw new Mismatch(`${name}/${key} is not described`);
      this.checkFieldNames(described, inner, `${name}/${key}`);
    }
  }

  /** Fills in blank values for whatever the schema requires and `given` lacks. */
  private complete(schema: Schema, given: unknown): unknown {
    const variants = this.variantsOf(schema);
    const typed = variants.find(({ type }) => type);
    if (given === undefined && variants[0]?.nullable) return null;
    const value = given === undefined ? (typed?.enum?.[0] ?? BLANKS[typed?.type ?? 'object']) : given;
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.complete(typed?.items ?? {}, item));

    const fields: Record<string, unknown> = { ...value };
    for (const key of new Set([...Object.keys(fields), ...variants.flatMap((form) => form.required ?? [])])) {
      const field = variants.find((form) => form.properties?.[key])?.properties?.[key];
      fields[key] = this.complete(field ?? {}, fields[key]);
    }
    return fields;
  }

  /** A schema and all the alternatives and parts that it is composed of. */
  private variantsOf(reference: Schema): Schema[] {
    const schema = this.resolve(reference);
    const parts = [schema.allOf, schema.anyOf, schema.oneOf].flatMap((list) => list ?? []);
    return [schema, ...parts.flatMap((part) => this.variantsOf(part))];
  }

  /**
   * Translates for Ajv, since OpenAPI 3.0 has its own keyword for null. Only the schemas that are reached are added to
   * Ajv.
   */
  private toJsonSchema(node: unknown): unknown {
    if (Array.isArray(node)) return node.map((item) => this.toJsonSchema(item));
    if (typeof node !== 'object' || node === null) return node;
    const { $ref, nullable, example, examples, ...rest } = node as Schema & Record<string, unknown>;
    if ($ref) {
      const id = $ref.replace(/.*\//, 'schema:');
      if (!this.addedSchemaIds.has(id)) {
        this.addedSchemaIds.add(id);
        this.ajv.addSchema(this.toJsonSchema(this.resolve(node)) as object, id);
      }
      return { $ref: id };
    }
    const schema = Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, this.toJsonSchema(value)]));
    return nullable ? { if: { type: 'null' }, else: schema } : schema;
  }

  private schemaOf(content: Content | undefined): Schema | undefined {
    return content && this.resolve(content).content?.['application/json']?.schema;
  }

  private resolve<T extends object>(node: T): T {
    const { $ref } = node as Schema;
    if (!$ref) return node;
    const step = (parent: unknown, key: string): unknown => (parent as Record<string, unknown>)[key];
    return this.resolve($ref.split('/').slice(1).reduce(step, this.description) as T);
  }
}
