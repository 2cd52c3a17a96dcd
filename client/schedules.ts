import { checkName } from '../contract/names';
import type { NewSchedule, Schedule } from '../contract/schedule';
import { jsonBody } from './http';
import type { HostConnection } from './host-connection';
import { foldersFor } from './request';

export type ScheduleOptions = Omit<NewSchedule, 'name' | 'cwd'>;

/** Turns that start at set times. */
export class Schedules {
  readonly #connection: HostConnection;

  constructor(connection: HostConnection) {
    this.#connection = connection;
  }

  /** The time zone is by default this process's. Adding the same schedule again changes nothing. */
  async add(name: string, options: ScheduleOptions): Promise<Schedule> {
    const timeZone = options.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
    const body = jsonBody({ ...options, ...foldersFor(this.#connection, options.workspace), name, timeZone });
    return this.#connection.call({ method: 'POST', path: '/v1/schedules', body });
  }

  list(): Promise<Schedule[]> {
    return this.#connection.call({ method: 'GET', path: '/v1/schedules' });
  }

  /** A turn that the schedule has started goes on. */
  async remove(name: string): Promise<Schedule> {
    return this.#connection.call({ method: 'DELETE', path: `/v1/schedules/${checkName('schedule name', name)}` });
  }
}
