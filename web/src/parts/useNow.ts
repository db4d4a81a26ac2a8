import { useEffect, useState } from "react";
import { second } from "../text/times";

/** Returns the time, anew each second while the tab is visible. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => {
      if (!document.hidden) {
        setNow(Date.now());
      }
    }, second);
    return () => clearInterval(timer);
  }, []);
  return now;
}
