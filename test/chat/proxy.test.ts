import { createServer } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { Telegram } from '../../activities/sources/chat/services/telegram/service';
import { AdapterRig } from './adapter-rig';
import { picture } from './picture';
import { CHAT_TYPES } from './servers';

const before = { ...process.env };
/** The proxy's own connections to a service. */
const onward = new Set<Socket>();
let refuses = false;
const proxy = createServer().on('connect', ({ url, headers }, client) => {
  const [host, port] = url!.split(':');
  client.on('error', () => {});
  if (refuses || host !== '127.0.0.1' || headers['proxy-authorization'] !== `Basic ${btoa('me:s3cret')}`)
    return void client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
  const socket = connect(Number(port), host, () => {
    client.write('HTTP/1.1 200 Connection Established\r\n\r\n');
    client.pipe(socket).pipe(client);
  });
  onward.add(socket.on('error', () => client.destroy()));
});

beforeAll(() => new Promise<void>((resolve) => proxy.listen(0, '127.0.0.1', resolve)));
afterAll(() => void proxy.close());
beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
  process.env.HTTP_PROXY = `http://me:s3cret@127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  refuses = false;
  onward.clear();
});
afterAll(() => void (process.env = before));

async function useEveryConnection(rig: AdapterRig) {
  const message = await rig.receive({ text: 'q', image: await picture('red') });
  await rig.service.download(message.images[0]);
  await rig.service.send(message, rig.parts('a')[0]);
  await rig.service.send(message, { ...rig.parts('a')[0], file: { name: 'a.txt', bytes: Buffer.from('a') } });
  expect(rig.server.replies()).toHaveLength(2);
}

describe.each(CHAT_TYPES)('the %s adapter', (type) => {
  test('makes every connection through the proxy', async () => {
    const rig = await AdapterRig.start(type);
    await useEveryConnection(rig);
    expect(onward.size).toBeGreaterThanOrEqual(rig.server.connections);
    await rig.close();
  });

  test('makes none through it for a host in NO_PROXY', async () => {
    process.env.no_proxy = 'example.test,127.0.0.1';
    const rig = await AdapterRig.start(type);
    await useEveryConnection(rig);
    await rig.close();
    expect(onward.size).toBe(0);
  });
});

test('a Telegram message that the proxy turned away was not taken, and one whose answer was lost may have been', async () => {
  const rig = await AdapterRig.start('telegram');
  const [message, [part]] = [await rig.receive('q'), rig.parts('a')];
  rig.server.faults.push('lose_answer');
  await expect(rig.service.send(message, part)).rejects.toMatchObject({ trouble: 'uncertain' });
  refuses = true;
  await expect(rig.service.send(message, part)).rejects.toMatchObject({ trouble: 'unavailable' });
  await rig.close();
});

test('a proxy of another kind is named as the trouble, without its password', () => {
  process.env.HTTP_PROXY = 'socks5://me:s3cret@127.0.0.1:1';
  expect(() => new Telegram({ url: 'http://127.0.0.1:1', token: '1:a', silenceMs: 1 })).toThrow(
    /^the proxy must be an http or https address: set HTTPS_PROXY or NO_PROXY$/,
  );
});
