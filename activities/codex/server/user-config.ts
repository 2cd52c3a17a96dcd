/** The user's own Codex config, as Codex resolves it for one folder, and what an administrator requires. */
import { z } from 'zod';
import type { Connection } from './connection';
import type { Reviewer } from './params';

const table = z.record(z.string(), z.unknown());

const profileSchema = z.object({
  extends: z.string().optional(),
  workspace_roots: table.optional(),
  filesystem: table.optional(),
  network: table.optional(),
});
export type Profile = z.infer<typeof profileSchema>;

const configSchema = z.looseObject({
  model: z.string().optional(),
  model_catalog_json: z.string().optional(),
  model_reasoning_effort: z.string().optional(),
  developer_instructions: z.string().optional(),
  project_doc_fallback_filenames: z.array(z.string()).default([]),
  default_permissions: z.string().optional(),
  permissions: z.record(z.string(), profileSchema).default({}),
  sandbox_workspace_write: z
    .object({
      writable_roots: z.array(z.string()).default([]),
      network_access: z.boolean().optional(),
      exclude_slash_tmp: z.boolean().optional(),
      exclude_tmpdir_env_var: z.boolean().optional(),
    })
    .optional(),
  mcp_servers: z
    .record(
      z.string(),
      z.looseObject({ enabled: z.boolean().optional(), enabled_tools: z.array(z.string()).optional() }),
    )
    .default({}),
  apps: table.default({}),
  plugins: table.default({}),
});
export type UserConfig = z.infer<typeof configSchema>;

const requirementsSchema = z.object({
  allowedApprovalPolicies: z.array(z.unknown()).nullish(),
  allowedApprovalsReviewers: z.array(z.custom<Reviewer>((name) => typeof name === 'string')).nullish(),
  allowedPermissionProfiles: table.nullish(),
  featureRequirements: table.nullish(),
  defaultPermissions: z.string().nullish(),
});

export interface Requirements extends z.infer<typeof requirementsSchema> {
  /** The profiles of Codex, the user and the administrator that may be chosen. */
  usable: string[];
}

/** A repository's own config counts only if the user has trusted it. With no folder, none does. */
export async function readUserConfig(connection: Connection, cwd: string | null): Promise<UserConfig> {
  const { config } = await connection.call('config/read', z.object({ config: z.unknown() }), { cwd });
  return configSchema.parse(tidy(config));
}

/** Null on a machine that nobody manages. */
export async function readRequirements(connection: Connection, cwd: string): Promise<Requirements | null> {
  const replySchema = z.object({ requirements: requirementsSchema.nullish() });
  const { requirements } = await connection.call('configRequirements/read', replySchema, undefined);
  if (!requirements) return null;
  const entrySchema = z.object({ id: z.string(), allowed: z.boolean() });
  const profiles = await connection.list('permissionProfile/list', entrySchema, { cwd });
  return { ...requirements, usable: profiles.filter(({ allowed }) => allowed).map(({ id }) => id) };
}

/** Codex writes an unset key as null, which it would not take back, and its tables in no fixed order. */
function tidy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(tidy);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, each]) => [key, tidy(each)]));
}
