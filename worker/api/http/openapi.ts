import { z } from 'zod';
import { failureSchema } from '../../../contract/api';
import { SESSION_ROUTES } from '../console/session-rights';
import { route, type Route } from './route';

const PARAMETER = /:(\w+)/g;

/** The route that describes `routes`, and itself. */
export function openApiRoute(routes: Route[]): Route {
  const self: Route = route({
    name: 'describeApi',
    method: 'get',
    path: '/v1/openapi.json',
    summary: 'Read this document.',
    response: z.looseObject({ openapi: z.string() }),
    handle: () => document([...routes, self]),
  });
  return self;
}

function document(routes: Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path.replace(PARAMETER, '{$1}')] ??= {})[route.method] = operation(route);
  return {
    openapi: '3.1.0',
    info: { title: 'Turnkeep', version: '1' },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: {
        token: { type: 'http', scheme: 'bearer' },
        session: { type: 'http', scheme: 'bearer', description: "The secret of a console's session." },
      },
      responses: { Failure: { description: 'Why the request was turned down.', content: json(failureSchema) } },
    },
  };
}

function operation({ name, path, summary, query, body, takesImages, takesCode, response }: Route): object {
  const inPath = [...path.matchAll(PARAMETER)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const { properties = {}, required = [] } = query ? jsonSchema(query) : {};
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: 'query',
    required: required.includes(name),
    schema,
  }));
  const content = typeof response === 'string' ? { [response]: { schema: { type: 'string' } } } : json(response);
  return {
    operationId: name,
    summary,
    ...(takesCode && { security: [] }),
    ...(SESSION_ROUTES.has(name) && { security: [{ token: [] }, { session: [] }] }),
    parameters: [...inPath, ...inQuery],
    requestBody: body && {
      required: !body.safeParse({}).success,
      content: { ...json(body), ...(takesImages && form(body)) },
    },
    responses: { 200: { description: 'Done.', content }, default: { $ref: '#/components/responses/Failure' } },
  };
}

function json(schema: z.ZodType): object {
  return { 'application/json': { schema: jsonSchema(schema) } };
}

function form(request: z.ZodType): object {
  const parts = { type: 'array', items: { type: 'string', contentMediaType: 'application/octet-stream' } };
  const schema = {
    type: 'object',
    required: ['request'],
    properties: { request: jsonSchema(request), image: parts, file: parts },
  };
  return { 'multipart/form-data': { schema } };
}

/** As input, an object that is not strict allows further fields, which leaves later versions room to add some. */
function jsonSchema(schema: z.ZodType): z.core.JSONSchema.JSONSchema {
  return { ...z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), $schema: undefined };
}
