/** A host outlives the command that happens to start it, such as a git hook or an npm script. */
import { delimiter } from 'node:path';

/** These name one repository, one folder or one running command, whoever set them. */
const OF_ONE_COMMAND = [
  /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH)$/,
  /^GIT_((GRAFT|SHALLOW)_FILE|NO_REPLACE_OBJECTS|REPLACE_REF_BASE|(INTERNAL_SUPER_)?PREFIX|NAMESPACE|CONFIG(_PARAMETERS)?)$/,
  /^GIT_(REFLOG_ACTION|PUSH_(OPTION|CERT)\w*|(AUTHOR|COMMITTER)_DATE|CHERRY_PICK_HELP|PAGER_IN_USE|PROTOCOL)$/,
  /^(GITHEAD_\w+|GIT_TRACE2_PARENT_\w+|GIT_(LITERAL|(NO)?GLOB|ICASE)_PATHSPECS)$/,
  /^(MAKEFLAGS|MFLAGS|MAKELEVEL|MAKEOVERRIDES|PWD|OLDPWD|SHLVL|_)$/,
  // When an agent's command starts the host, these would mark the host as that command's, and a stop would end it.
  /^CODEX_(THREAD_ID|TOOL_CALL_ID|SESSION_ID|SANDBOX\w*)$/,
];
/** A user may set these too, so they go only where git or npm has evidently started the command. */
const SET_BY_GIT = /^GIT_(AUTHOR_\w+|(SEQUENCE_)?EDITOR|PAGER|EXEC_PATH|CONFIG_(COUNT|KEY_\d+|VALUE_\d+))$/;
const SET_BY_NPM = /^(npm_\w+|INIT_CWD|PROJECT_CWD|PNPM_(SCRIPT_SRC_DIR|PACKAGE_NAME)|NODE|COLOR)$/;
const ADDED_BY_NPM = /\/(node_modules\/\.bin|node-gyp-bin)$/;

/** The environment without what belongs to that one command. */
export function lastingEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const folders = env.PATH?.split(delimiter);
  const isUnderGit = env.GIT_EXEC_PATH !== undefined && !!folders?.includes(env.GIT_EXEC_PATH);
  const isUnderNpm = env.npm_execpath !== undefined;
  const passing = [...OF_ONE_COMMAND, ...(isUnderGit ? [SET_BY_GIT] : []), ...(isUnderNpm ? [SET_BY_NPM] : [])];
  const lasting = Object.fromEntries(Object.entries(env).filter(([name]) => !passing.some((it) => it.test(name))));
  const isAdded = (folder: string): boolean =>
    (isUnderGit && folder === env.GIT_EXEC_PATH) || (isUnderNpm && ADDED_BY_NPM.test(folder));
  return folders ? { ...lasting, PATH: folders.filter((folder) => !isAdded(folder)).join(delimiter) } : lasting;
}
