import { afterAll, afterEach, beforeAll, vi } from "vitest";
import { startMemoryRedis, type TestRedis } from "../support/redis.js";

/** A Redis for the calling file, emptied after each test, with `Date` faked. */
export function clockedRedis(now?: number): TestRedis {
  const redis = {} as TestRedis;
  beforeAll(async () => {
    Object.assign(redis, await startMemoryRedis());
    vi.useFakeTimers({ toFake: ["Date"], now: now ?? Date.now() });
  });
  afterEach(() => redis.client.flushall());
  afterAll(() => redis.stop());
  return redis;
}
