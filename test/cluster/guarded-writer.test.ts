import { afterEach, beforeEach, expect, it } from "vitest";
import { ApiClient } from "../../src/cluster/api-client.js";
import { GuardedWriter } from "../../src/cluster/guarded-writer.js";
import { type Call, FakeApi, fail } from "./fake-api.js";
import { rawNode } from "./raw-objects.js";

const taint = { key: "maintenance", effect: "NoSchedule" };
let api: FakeApi;
let client: ApiClient;

const remove = () => new GuardedWriter(client).edit({ name: "n", uid: "uid-n" }, { type: "remove-taint", taint });
const patches = () => api.calls.filter(({ method }) => method === "PATCH");

beforeEach(async () => {
  api = await new FakeApi().start();
  api.put(rawNode("n", { taints: [taint] }));
  client = new ApiClient({ kubeconfig: api.kubeconfig() });
});

afterEach(() => {
  client.close();
  api.stop();
});

it.each<[string, (call: Call) => unknown]>([
  ["its reply is lost", ({ response }) => response.destroy()],
  ["it times out", (call) => fail(call, 504, "timeout")],
])("sends no second patch if %s and the taint is there, since it may have been put back", async (_, answer) => {
  api.intercept = (call) => call.method === "PATCH" && Boolean(answer(call));
  expect([(await remove()).result, patches().length]).toEqual(["unknown", 1]);
});

it("does not say that nothing was written if a reply is lost and the taint has another value", async () => {
  api.intercept = ({ method, response }) => {
    if (method === "PATCH") api.put(rawNode("n", { taints: [{ ...taint, value: "again" }] }));
    return method === "PATCH" && Boolean(response.destroy());
  };
  expect((await remove()).result).toBe("unknown");
});
