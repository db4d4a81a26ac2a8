/** Makes a sentence of one of the manager's messages, which start in lower case and have no full stop. */
export function sentence(message: string): string {
  // A message may start with a name, whose letters must stay as they are.
  const opening =
    /^(a|an|the|it|its|you|your|this|that|there|no|none|in|if|with|without|cannot|first|estimated|excluded|reload)[ :]/;
  const text = opening.test(message) ? message.charAt(0).toUpperCase() + message.slice(1) : message;
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

/** Writes a name such as "NeverFits" as "Never fits". */
export function spaced(name: string): string {
  return name.replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (capital) => ` ${capital.toLowerCase()}`);
}

/** Shortens the user that stands for all ServiceAccounts of a namespace. */
export function userName(user: string): string {
  return user.replace(/^system:serviceaccounts:(.*)$/, "$1 (service accounts)");
}
