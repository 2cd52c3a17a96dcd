import { useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Quota } from '../../../contract/console';
import type { HostStatus } from '../../../contract/host-api';
import type { Schedule } from '../../../contract/schedule';
import { clock, counted } from '../format';
import { useAction } from '../host/action';
import { get } from '../host/request';
import { signOut } from '../host/session';
import { Button } from '../parts/button';
import { OutsideLink } from '../parts/outside-link';
import { ActionProblem, Problem } from '../parts/problem';

const WINDOWS: Partial<Record<string, string>> = { 'codex/primary': 'Short window', 'codex/secondary': 'Long window' };

/** No event tells of these. */
function usePolled<T>(path: string, everyMs: number): UseQueryResult<T> {
  return useQuery({ queryKey: [path], queryFn: () => get<T>(path), staleTime: 0, refetchInterval: everyMs });
}

export function useStatus(): UseQueryResult<HostStatus> {
  return usePolled('/v1/status', 10_000);
}

export function Health(): ReactNode {
  const status = useStatus();
  const quota = usePolled<Quota>('/v1/quota', 60_000);
  const schedules = usePolled<Schedule[]>('/v1/schedules', 30_000);
  const action = useAction();
  return (
    <div className="scroller">
      <div className="column page health">
        <div className="page-head">
          <h1>Host</h1>
        </div>
        <Problem text={status.data?.configError && `The config file is not in use. ${status.data.configError}`} />
        {status.data?.problems?.map(({ reason, detail, next }) => (
          <Problem key={reason} text={`${detail} ${next}`} />
        ))}
        <Group title="Health" query={status} render={(data) => <Parts status={data} />} />
        <Group title="Quota" query={quota} render={(data) => <Windows quota={data} />} />
        <Group title="Sources" query={status} render={(data) => <Sources status={data} />} />
        <Group title="Schedules" query={schedules} render={(data) => <Schedules schedules={data} />} />
        <div className="buttons">
          <Button onClick={() => action.run(() => signOut(false))}>Sign out</Button>
          <Button onClick={() => action.run(() => signOut(true))}>Sign out every browser</Button>
        </div>
        <ActionProblem action={action} />
        <a className="fine" href="licences.txt">
          Licences of the libraries in this page
        </a>
      </div>
    </div>
  );
}

function Group<T>(props: { title: string; query: UseQueryResult<T>; render: (data: T) => ReactNode }): ReactNode {
  const { title, query, render } = props;
  return (
    <section aria-label={title}>
      <div className="section-head">
        <h2>{title}</h2>
      </div>
      <ul className="panel">
        {query.data === undefined || query.isError ? (
          <None>{query.error?.message ?? 'Reading…'}</None>
        ) : (
          render(query.data)
        )}
      </ul>
    </section>
  );
}

function None({ children }: { children: ReactNode }): ReactNode {
  return <li className="fact none">{children}</li>;
}

function Fact(props: { name: string; tone: string; end?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <li className="fact">
      <strong>
        <span className={`dot ${props.tone}`} />
        {props.name}
      </strong>
      <div>{props.children}</div>
      <span>{props.end}</span>
    </li>
  );
}

function Parts({ status: { host, codex, temporal, problems } }: { status: HostStatus }): ReactNode {
  const isTemporalAway = problems?.some(({ reason }) => reason === 'temporal');
  return (
    <>
      <Fact name="Turnkeep" tone="good" end={`Process ${host.pid ?? ''}`}>
        Running as {host.name}
      </Fact>
      <Fact name="Codex" tone={codex.pid ? 'good' : 'dim'} end={codex.pid && `Process ${codex.pid}`}>
        {codex.pid ? `Running version ${codex.version ?? 'unknown'}` : 'Not running'}
      </Fact>
      <Fact
        name="Temporal"
        tone={isTemporalAway ? 'bad' : 'good'}
        end={temporal.ui && <OutsideLink href={temporal.ui}>Open its UI</OutsideLink>}
      >
        {isTemporalAway ? 'Away' : 'Connected'} at {temporal.address}, namespace {temporal.namespace}
      </Fact>
    </>
  );
}

function Windows({ quota: { result, windows } }: { quota: Quota }): ReactNode {
  if (result === 'failed') return <None>The quota could not be read just now.</None>;
  if (windows.length === 0) return <None>This login reports no quota.</None>;
  return windows.map(({ id, usedPercent, resetsAt }) => {
    const tone = usedPercent >= 100 ? 'bad' : usedPercent >= 80 ? 'warn' : 'good';
    return (
      <Fact key={id} name={WINDOWS[id] ?? id} tone={tone} end={resetsAt && `Resets at ${clock(resetsAt)}`}>
        <span className={`meter ${tone}`}>
          <span style={{ width: `${Math.min(100, usedPercent)}%` }} />
        </span>
        {Math.round(usedPercent)}% used
      </Fact>
    );
  });
}

function Sources({ status: { sources } }: { status: HostStatus }): ReactNode {
  if (sources.length === 0)
    return (
      <None>
        No chat is connected. Add Slack, Telegram or Lark under <code>sources</code> in turnkeep.yaml.
      </None>
    );
  return sources.map(({ name, type, connected, error }) => (
    <Fact key={name} name={name} tone={connected ? 'good' : 'bad'} end={type}>
      {connected ? 'Connected' : 'Not connected'}
      {error && `: ${error}`}
    </Fact>
  ));
}

function Schedules({ schedules }: { schedules: Schedule[] }): ReactNode {
  if (schedules.length === 0)
    return (
      <None>
        Nothing is scheduled. Add a job with <code>turnkeep schedule add</code>.
      </None>
    );
  return schedules.map(({ name, text, cron, timeZone, problem, nextAt, started }) => (
    <Fact
      key={name}
      name={name}
      tone={problem ? 'bad' : nextAt ? 'good' : 'dim'}
      end={nextAt ? `Next at ${clock(nextAt)}` : 'Paused'}
    >
      <p className="clipped">{text}</p>
      <p className="fine">
        <code>{cron}</code> {timeZone} · {counted(started, 'turn')} so far
      </p>
      {problem && <p className="bad">{problem}</p>}
    </Fact>
  ));
}
