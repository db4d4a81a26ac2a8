// Times and durations are in milliseconds.
export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

/** Writes the two largest units, as in "45s", "3m 20s", "12m", "3h 5m" or "2d 4h". */
export function duration(length: number): string {
  const whole = Math.max(length, 0);
  const two = (large: number, largeName: string, small: number, smallName: string) => {
    const rest = Math.floor((whole % large) / small);
    return `${Math.floor(whole / large)}${largeName}${rest > 0 ? ` ${rest}${smallName}` : ""}`;
  };
  if (whole >= day) return two(day, "d", hour, "h");
  if (whole >= hour) return two(hour, "h", minute, "m");
  if (whole >= 10 * minute) return `${Math.floor(whole / minute)}m`;
  if (whole >= minute) return two(minute, "m", second, "s");
  return `${Math.floor(whole / second)}s`;
}

export function since(time: string, now: number): string {
  return duration(now - Date.parse(time));
}

/** As in "in 3h 5m", or "any moment" once the time has come. */
export function until(time: string, now: number): string {
  const left = Date.parse(time) - now;
  return left < second ? "any moment" : `in ${duration(left)}`;
}

/** Shortens a duration as Go writes it, so that "4h0m0s" is "4h". */
export function goDuration(text: string): string {
  return text.replace(/(?<=[hm])0s$/, "").replace(/(?<=h)0m$/, "");
}

const clockFormat = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const secondsFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dateFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const utcDateFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

export const clock = (time: number) => clockFormat.format(time);
export const exactClock = (time: number) => secondsFormat.format(time);
export const date = (time: number) => dateFormat.format(time);

/** Writes a day of usage, such as 2026-03-31. Those are days in UTC, wherever the visitor is. */
export const utcDate = (isoDay: string) => utcDateFormat.format(Date.parse(isoDay));

/** Writes a time in the visitor's zone, with its date unless that is today's. */
export function moment(time: string, now: number, format = clock): string {
  const then = new Date(time);
  const today = then.toDateString() === new Date(now).toDateString();
  return today ? format(then.getTime()) : `${date(then.getTime())}, ${format(then.getTime())}`;
}
