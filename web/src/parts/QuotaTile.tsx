import { amount, amountOf, resourceName } from "../text/amounts";
import { Tile } from "./layout";
import { Meter } from "./marks";
import { meterParts, type Quota } from "./quota";

export function QuotaTile({ quota }: { quota: Quota }) {
  const { resource, flavor } = quota;
  const parts = meterParts(quota);
  const notes = (["borrowed", "lent", "idle"] as const)
    .filter((part) => parts[part] > 0)
    .map((part) => `${amount(resource, parts[part])} ${part}`);
  return (
    <Tile label={flavor} value={amount(resource, quota.used)} unit={`of ${amountOf(resource, quota.quota)}`}>
      <Meter parts={parts} of={Math.max(quota.quota, quota.used)} />
      {notes.join(" · ") || (quota.used > 0 ? "all in use" : `can borrow ${resourceName(resource)}`)}
    </Tile>
  );
}
