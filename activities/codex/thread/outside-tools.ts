/** The sandbox does not bind MCP servers, apps or plugins, so a read-only run must not be offered what may write. */
import { z } from 'zod';
import type { Connection } from '../server/connection';
import type { Params } from '../server/params';
import { readUserConfig, type UserConfig } from '../server/user-config';

const toolSchema = z.object({ name: z.string(), annotations: z.object({ readOnlyHint: z.unknown() }).nullish() });
const statusSchema = z.object({
  data: z.array(z.object({ name: z.string(), tools: z.record(z.string(), toolSchema) })),
});

/** The config of a thread with no MCP server, app or plugin. */
export function noOutsideTools({ mcp_servers: servers, apps, plugins }: UserConfig): Record<string, unknown> {
  const off = (names: string[]): object => Object.fromEntries(names.map((name) => [name, { enabled: false }]));
  return {
    'features.apps': false,
    'features.plugins': false,
    // An administrator can hold those two features on.
    apps: off(['_default', ...Object.keys(apps)]),
    plugins: off(Object.keys(plugins)),
    mcp_servers: off(Object.keys(servers)),
  };
}

/** The same, but for the tools that the user's own MCP servers mark as read-only. */
export async function readOnlyOutsideTools(
  connection: Connection,
  config: UserConfig,
): Promise<Record<string, unknown>> {
  const servers = Object.entries(config.mcp_servers);
  // Without a thread, Codex can only ask a server as the user's own file has it, and a repository may redefine it.
  const own = servers.length > 0 ? (await readUserConfig(connection, null)).mcp_servers : {};
  const narrowed = servers.map(async ([name, server]) => {
    const canAsk = server.enabled !== false && JSON.stringify(server) === JSON.stringify(own[name]);
    const marked = canAsk ? await readOnlyToolsOf(connection, name) : [];
    const tools = marked.filter((tool) => server.enabled_tools?.includes(tool) ?? true);
    return [name, tools.length > 0 ? { enabled_tools: tools } : { enabled: false }] as const;
  });
  return { ...noOutsideTools(config), mcp_servers: Object.fromEntries(await Promise.all(narrowed)) };
}

/** None, if the server does not say. */
async function readOnlyToolsOf(connection: Connection, serverName: string): Promise<string[]> {
  const params: Params<'mcpServerStatus/list'> = { serverName, detail: 'toolsAndAuthOnly' };
  const reply = await connection.call('mcpServerStatus/list', statusSchema, params, 'lapse').catch(() => null);
  const tools = Object.values(reply?.data.find(({ name }) => name === serverName)?.tools ?? {});
  return tools.flatMap(({ name, annotations }) => (annotations?.readOnlyHint === true ? [name] : [])).sort();
}
