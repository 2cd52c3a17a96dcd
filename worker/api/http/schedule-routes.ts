import { z } from 'zod';
import { newScheduleSchema, scheduleSchema } from '../../../contract/schedule';
import type { Schedules } from '../../temporal/schedules';
import { route, type Route } from './route';

export function scheduleRoutes(schedules: Schedules): Route[] {
  return [
    route({
      name: 'addSchedule',
      method: 'post',
      path: '/v1/schedules',
      summary: 'Send a request at set times. Adding the same schedule again changes nothing.',
      body: newScheduleSchema,
      response: scheduleSchema,
      handle: ({ body }) => schedules.add(body),
    }),
    route({
      name: 'listSchedules',
      method: 'get',
      path: '/v1/schedules',
      summary: "List the host's schedules.",
      response: z.array(scheduleSchema),
      handle: () => schedules.list(),
    }),
    route({
      name: 'removeSchedule',
      method: 'delete',
      path: '/v1/schedules/:name',
      summary: 'Remove a schedule. A turn that it has started goes on.',
      response: scheduleSchema,
      handle: ({ params }) => schedules.remove(params.name ?? ''),
    }),
  ];
}
