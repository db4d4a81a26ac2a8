import { Moon, Sun } from "lucide-react";
import { useState } from "react";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Gives the page the theme that the visitor chose. Without a choice, the style sheet follows the system. */
export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
}

function isDark(): boolean {
  const chosen = localStorage.getItem("theme");
  return chosen ? chosen === "dark" : systemIsDark.matches;
}

export function ThemeButton() {
  const [dark, setDark] = useState(isDark);
  const toggle = () => {
    // To choose the system's theme is to follow the system again.
    if (isDark() === systemIsDark.matches) {
      localStorage.setItem("theme", isDark() ? "light" : "dark");
    } else {
      localStorage.removeItem("theme");
    }
    applyTheme();
    setDark(isDark());
  };
  const label = dark ? "Use the light theme" : "Use the dark theme";
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} onClick={toggle}>
      {dark ? <Sun /> : <Moon />}
    </button>
  );
}
