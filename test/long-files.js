/**
 * The test files that CI leaves out, since on two slow cores all of them together take longer than its 25 minutes. `npm test` runs them.
 * A test of an upgrade, or one that needs a namespace, does not belong here.
 */
module.exports = [
  // CI still has their rules, in the decisions' unit tests, the simulation and the short chaos run.
  'chat/asking',
  'chat/following',
  'chat/surviving',
  'chat/jobs',
  'host/follow-through/handoffs',
  'host/follow-through/images',
  'host/follow-through/remainder',
  'host/follow-through/repair',
  'host/jobs/checks',
  'host/jobs/limits',
  'host/stock/failures',
  'host/stock/quota',
  'host/turns/approvals',
  'host/turns/outages',
  'host/turns/queue',
  'host/turns/quota',
  // Most of their time goes into starting and ending hosts, or into large images.
  'host/client/demo-ui',
  'host/client/entry-points',
  'host/client/host-life',
  'host/client/workspaces',
  'host/damage/attachments',
  'host/damage/home-files',
  'host/damage/temporal-faults',
  'host/operations/backup',
  'host/operations/cluster',
  'host/operations/starting',
  'host/operations/staying-up',
  'host/operations/watching',
  'host/stock/doctor',
  'host/stock/moved-thread',
  'programs/images',
].map((name) => `**/test/${name}.test.ts`);
