// What the text in a search box matches.

/**
 * Plain text matches anywhere in a name, in either case, since names are full of the characters
 * that patterns give a meaning to. Text between slashes is a regular expression.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
export function matcherFor(query) {
  if (/^\/.+\/$/.test(query)) {
    try {
      const pattern = new RegExp(query.slice(1, -1));
      return (name) => pattern.test(name);
    } catch {
      // Not a pattern after all.
    }
  }
  const lowered = query.toLowerCase();
  return (name) => name.toLowerCase().includes(lowered);
}
