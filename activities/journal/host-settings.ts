import type { Home } from '../../contract/home';
import type { Settings } from '../../contract/settings';

/**
 * The host's settings at one moment. The config can change at any time, so whoever begins a transaction or a read takes
 * one snapshot and passes it down. What lives longer, such as a connection, keeps a function that takes one.
 */
export interface HostSettings extends Settings {
  /** The folder in which a conversation that has no workspace gets an empty one. */
  emptyWorkspaces: string;
  /** The folder in which runs find the files that came with their requests. */
  requestFiles: string;
  /** The folder that has the worktrees. */
  worktrees: string;
  /** Where the host makes folders for conversations. They are no part of a workspace that has the home in it. */
  ownFolders: string[];
  /** The host is shutting down, and gives out no more permits. */
  draining: boolean;
}

export function hostSettings(config: Settings, home: Home, draining = false): HostSettings {
  return {
    ...config,
    emptyWorkspaces: home.workspaces,
    requestFiles: home.requestFiles,
    worktrees: home.worktrees,
    ownFolders: [home.workspaces, home.worktrees],
    draining,
  };
}
