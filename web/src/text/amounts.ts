/** Quantities by the name of their resource, as Kubernetes writes them. */
export type Resources = { [resource: string]: string | undefined };

const factors: Record<string, number> = {
  ...{ n: 1e-9, u: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 },
  ...{ Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50, Ei: 2 ** 60 },
};

/** Returns the cores, bytes or whole units of a quantity, such as "500m" or "2Gi". An absent one is 0. */
export function parseQuantity(quantity: string | undefined): number {
  const suffix = quantity?.match(/[a-z]*$/i)?.[0] ?? "";
  return Number.parseFloat(quantity ?? "0") * (factors[suffix] ?? 1);
}

export function isAccelerator(resource: string): boolean {
  return resource.includes("/") && !resource.split("/")[0]?.endsWith("kubernetes.io");
}

export function isBytes(resource: string): boolean {
  return resource === "memory" || resource.endsWith("storage") || resource.startsWith("hugepages-");
}

/** Returns each resource once: accelerators, then CPUs, then memory, then the rest. */
export function byImportance(resources: Iterable<string>): string[] {
  const rank = (resource: string) => (isAccelerator(resource) ? 0 : ["cpu", "memory"].indexOf(resource) + 1 || 3);
  return [...new Set(resources)].sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
}

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

export function number(value: number): string {
  return (Math.abs(value) < 1 ? small : plain).format(value);
}

export function percent(fraction: number): string {
  return `${Math.round(fraction * 100)}%`;
}

/** As in "1 job" and "1,200 jobs". */
export function count(value: number, noun: string): string {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

const ordinals = new Intl.PluralRules("en", { type: "ordinal" });

export function ordinal(place: number): string {
  const endings: Partial<Record<Intl.LDMLPluralRule, string>> = { one: "st", two: "nd", few: "rd" };
  return number(place) + (endings[ordinals.select(place)] ?? "th");
}

/** Writes an amount without its resource, as in "8" or "1.5 TiB". */
export function amount(resource: string, value: number): string {
  if (!isBytes(resource) || value === 0) {
    return number(value);
  }
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.min(Math.max(Math.floor(Math.log2(value) / 10), 0), units.length - 1);
  return `${number(value / 1024 ** power)} ${units[power]}`;
}

const nouns = new Map([
  ["nvidia.com/gpu", "GPU"],
  ["amd.com/gpu", "AMD GPU"],
  ["google.com/tpu", "TPU"],
  ["cpu", "CPU"],
  ["pods", "pod"],
]);

/** What people call a resource, as in "GPUs". */
export function resourceName(resource: string, value = 2): string {
  const noun = nouns.get(resource);
  return noun ? noun + (value === 1 ? "" : "s") : resource;
}

/** As in "8 GPUs" or "64 GiB memory". */
export function amountOf(resource: string, value: number): string {
  return `${amount(resource, value)} ${resourceName(resource, value)}`;
}

/** Writes each amount that is not 0, the most important first. */
export function amounts(resources: Resources = {}): string[] {
  return byImportance(Object.keys(resources))
    .filter((resource) => parseQuantity(resources[resource]) > 0)
    .map((resource) => amountOf(resource, parseQuantity(resources[resource])));
}

/** The unit in which a resource's use over time is shown, and how many base units times hours it is. */
export function hourUnit(resource: string): { name: string; size: number } {
  if (isBytes(resource)) {
    return { name: "GiB-hours", size: 2 ** 30 };
  }
  return { name: `${resourceName(resource, 1)}-hours`, size: 1 };
}
