export { findTemporal } from './find-program';
export { ensureSearchAttributes } from './search-attributes';
export { openTemporal, type TemporalService } from './service';
