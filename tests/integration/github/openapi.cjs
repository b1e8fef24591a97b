// @ts-check
// Usage: node openapi.cjs EXCHANGES.json...
// Prints, as JSON, where the exchanges depart from GitHub's OpenAPI description.

const { readFileSync } = require("node:fs");
const { default: Ajv } = require("ajv");
const { default: addFormats } = require("ajv-formats");

/**
 * @typedef {Record<string, any>} Json
 * @typedef {object} Exchange
 * @property {string} method
 * @property {string} path
 * @property {string} query
 * @property {Record<string, string>} headers
 * @property {Json | null} request
 * @property {number} status
 * @property {unknown} response
 * @property {boolean} injected
 * @typedef {{ method: string, pattern: RegExp, literal: number, operation: Json }} Route
 */

/** GitHub's guides give these for any operation, and the description lists them for only some. */
const GENERAL_STATUSES = new Set([301, 304, 307, 401, 403, 404, 410, 422, 429]);

/**
 * Turns OpenAPI 3.0's `nullable` into JSON Schema.
 * @param {string} _key
 * @param {any} value
 */
function withNull(_key, value) {
  if (typeof value?.nullable !== "boolean") return value;
  const { nullable, ...schema } = value;
  return nullable ? { anyOf: [{ type: "null" }, schema] } : schema;
}

const source = require.resolve("@octokit/openapi/generated/api.github.com.json");
/** @type {Json} */
const description = JSON.parse(readFileSync(source, "utf8"), withNull);

// The description does not allow what GitHub is known to send for a deleted fork.
for (const name of ["pull-request", "pull-request-simple"]) {
  const head = description.components.schemas[name].properties.head.properties;
  head.repo = { anyOf: [{ type: "null" }, head.repo] };
}

/** @param {boolean} coerceTypes */
function validator(coerceTypes) {
  const ajv = new Ajv({ strict: false, validateSchema: false, inlineRefs: false, logger: false, coerceTypes });
  addFormats(ajv);
  ajv.addSchema({ components: { schemas: description.components.schemas } }, "github");
  /** @type {Map<Json, import("ajv").ValidateFunction>} */
  const compiled = new Map();
  /** @type {(schema: Json, value: unknown, what: string) => string[]} */
  return (schema, value, what) => {
    const validate =
      compiled.get(schema) ??
      ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/components/', '"github#/components/')));
    compiled.set(schema, validate);
    return validate(value) ? [] : [ajv.errorsText(validate.errors?.slice(0, 6), { dataVar: what })];
  };
}
const checkJson = validator(false);
const checkText = validator(true);

/** @type {(node: Json) => Json} */
const resolve = (node) =>
  node.$ref ? node.$ref.split("/").slice(1).reduce((/** @type {Json} */ at, /** @type {string} */ key) => at[key], description) : node;

/** @type {(operation: Json) => Json[]} */
const parametersOf = (operation) => (operation.parameters ?? []).map(resolve);

/** @type {Route[]} The most literal first, so that `/issues/comments` is not issue "comments". */
const routes = Object.entries(description.paths)
  .filter(([template]) => /^\/(repos|app|user|orgs)\b/.test(template))
  .flatMap(([template, operations]) =>
    Object.entries(operations).map(([method, operation]) => {
      const spans = (/** @type {string} */ name) =>
        parametersOf(operation).some((parameter) => parameter.name === name && parameter["x-multi-segment"]);
      const pattern = template.replace(
        /\{([^}]+)\}/g,
        (_, name) => `(?<${name.replaceAll("-", "_")}>${spans(name) ? ".+" : "[^/]+"})`,
      );
      const literal = template.replace(/\{[^}]+\}/g, "").length;
      return { method: method.toUpperCase(), pattern: new RegExp(`^${pattern}$`), literal, operation };
    }),
  )
  .sort((a, b) => b.literal - a.literal);

/** @type {(schema: Json) => string[]} */
function propertyNames(schema) {
  const { properties = {}, oneOf = [], anyOf = [], allOf = [] } = resolve(schema);
  return [...Object.keys(properties), ...[...oneOf, ...anyOf, ...allOf].flatMap(propertyNames)];
}

/** @type {(exchange: Exchange, operation: Json, inPath: Record<string, string>) => string[]} */
function requestProblems(exchange, operation, inPath) {
  const query = new URLSearchParams(exchange.query);
  // The cursor of a `Link` is the server's own.
  if (exchange.path.startsWith("/repositories/")) query.delete("after");
  const given = [
    ...Object.entries(inPath).map(([name, value]) => ["path", name, decodeURIComponent(value)]),
    ...[...query].map(([name, value]) => ["query", name, value]),
  ];
  const problems = given.flatMap(([place, name, value]) => {
    const parameter = parametersOf(operation).find((known) => known.in === place && known.name === name);
    return parameter ? checkText(parameter.schema, value, name) : [`unknown parameter ${name}`];
  });
  for (const header of ["user-agent", "x-github-api-version", ...(exchange.request ? ["content-type"] : [])]) {
    if (!exchange.headers[header]) problems.push(`no ${header} header`);
  }

  const schema = operation.requestBody?.content["application/json"]?.schema;
  if (!exchange.request) return operation.requestBody?.required ? [...problems, "no body"] : problems;
  if (!schema) return [...problems, "a body where none is taken"];
  const unknown = Object.keys(exchange.request).filter((name) => !propertyNames(schema).includes(name));
  return [...problems, ...unknown.map((name) => `unknown field ${name}`), ...checkJson(schema, exchange.request, "request")];
}

/** @type {(exchange: Exchange, operation: Json) => string[]} */
function responseProblems({ status, response, injected }, operation) {
  if (injected || status === 304) return [];
  const described = operation.responses[status];
  if (!described && !GENERAL_STATUSES.has(status)) return [`undocumented status ${status}`];
  const schema = described ? resolve(described).content?.["application/json"]?.schema : description.components.schemas["basic-error"];
  return schema ? checkJson(schema, response, `response ${status}`) : [];
}

const operations = new Set();
const problems = new Set();
/** @type {Exchange[]} */
const exchanges = process.argv.slice(2).flatMap((file) => JSON.parse(readFileSync(file, "utf8")));
// The description covers REST alone.
for (const exchange of exchanges.filter(({ path }) => !path.endsWith("/graphql"))) {
  // GitHub's links and redirects name a repository by id, which the description leaves out.
  const path = exchange.path.replace(/^\/repositories\/\d+/, "/repos/owner/repo");
  const route = routes.find(({ method, pattern }) => method === exchange.method && pattern.test(path));
  if (!route) {
    problems.add(`${exchange.method} ${exchange.path}: no such operation`);
    continue;
  }
  const { operation, pattern } = route;
  if (!exchange.injected && exchange.status < 400) operations.add(operation.operationId);
  const found = [...requestProblems(exchange, operation, pattern.exec(path)?.groups ?? {}), ...responseProblems(exchange, operation)];
  found.forEach((problem) => problems.add(`${operation.operationId}: ${problem}`));
}
console.log(JSON.stringify({ operations: [...operations].sort(), problems: [...problems] }));
