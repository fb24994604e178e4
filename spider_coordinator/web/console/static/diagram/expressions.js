// Tells an expression from the `${` and `}` around it.

/** The expression without its braces, if the text is one expression and nothing else. */
export function expressionIn(typed) {
  const inside = /^\$\{(.*)\}$/s.exec(typed.trim())?.[1];
  let depth = 0;
  for (const [token] of inside?.matchAll(/'[^']*'|"[^"]*"|[{}]/g) ?? []) {
    depth += { "{": 1, "}": -1 }[token] ?? 0;
    if (depth < 0) return undefined;
  }
  return inside;
}

export const bare = (typed) => expressionIn(typed) ?? typed;
