import { outlastRestart } from '../../worker/temporal/server/outlast';

/** The server's process id at each look. The last one stays. */
const embedded = (...pids) => ({ isEmbedded: true, pid: () => (pids.length > 1 ? pids.shift() : pids[0]) });
const failsOnce = () => jest.fn().mockRejectedValueOnce(new Error('transport error')).mockResolvedValue('joined');

test.each([
  ['is replaced during it', embedded(1, null, 2)],
  ['was being replaced already', embedded(null, 2)],
])('a step of joining is taken again when the server %s', async (_, temporal) => {
  expect(await outlastRestart(temporal, failsOnce())).toBe('joined');
});

test.each([
  ['is still the same', embedded(1)],
  ["is the user's own", { isEmbedded: false, pid: () => null }],
])('its failure stands when the server %s', async (_, temporal) => {
  await expect(outlastRestart(temporal, failsOnce())).rejects.toThrow('transport error');
});
