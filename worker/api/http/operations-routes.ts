import type { Journal } from '../../../activities/journal/store/journal';
import { countsOf } from '../../../activities/journal/reading/counts';
import type { HostStatus } from '../../../contract/host-api';
import type { Schedules } from '../../temporal/schedules';
import { metricsRoute } from './metrics-route';
import type { Route } from './route';
import { scheduleRoutes } from './schedule-routes';

export function operationsRoutes(journal: Journal, schedules: Schedules, status: () => HostStatus): Route[] {
  return [...scheduleRoutes(schedules), metricsRoute(() => countsOf(journal), status)];
}
