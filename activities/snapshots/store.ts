/** What the steps of a turn need of git. The simulation has its own. */

export interface Snapshot {
  /** Its parent is what HEAD was, or it is that commit if nothing was uncommitted. A hidden ref keeps it. */
  commit: string;
  tree: string;
  /** What the tree does not hold: very large files, and edits inside submodules. A mark changes when its file does. */
  leftOut: Record<string, string>;
}

export type FileStatus = 'added' | 'modified' | 'deleted';

export interface ChangedFile {
  /** Relative to the workspace. */
  path: string;
  status: FileStatus;
}

export interface Changes {
  files: ChangedFile[];
  insertions: number;
  deletions: number;
}

/** A time in which one turn was the workspace's only writer. */
export interface Stretch {
  before: Snapshot;
  after: Snapshot;
}

export interface SnapshotStore {
  /** Changes when a file that git does not ignore does. In a repository it begins with the tree. Null if it cannot be had. */
  fingerprint(workspace: string): Promise<string | null>;
  /** A small text file of a snapshot, by its path from the workspace. Null if it has none. */
  read(workspace: string, snapshot: Snapshot, path: string): Promise<string | null>;
  /** Null outside a repository. */
  take(workspace: string): Promise<Snapshot | null>;
  /** What the stretches changed together. `patched` are the paths that Codex reported, which git may be ignoring. */
  compare(workspace: string, stretches: Stretch[], patched: string[]): Promise<Changes>;
}
