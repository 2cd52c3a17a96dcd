export { type CodexHomeOptions, logIn, writeCodexHome } from './codex-home';
export * from './moves';
export {
  type BackendRequest,
  type ModelRequest,
  type QuotaBucket,
  type Quota,
  type QuotaWindow,
  type Script,
  ScriptedModel,
} from './scripted-model';
export { type Part, TestHost, type TestHostOptions } from './test-host';
