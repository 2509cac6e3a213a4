// Makes long C++ and Rust names fit, by dropping what tells the least first.

/** Brackets that belong to a name, and so open nothing. */
const NOT_A_BRACKET =
  /operator ?(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|->|\(anonymous namespace\)|\.\(\*?[\w.]+\)/y;

/**
 * Empties the template arguments and parameter lists: `f<int>(int, int)` becomes `f<…>(…)`.
 * @param {string} name
 */
export function abbreviate(name) {
  let short = "";
  let depth = 0;
  // Rust's `<Type as Trait>::method` begins with the part that matters.
  let at = name.startsWith("<") ? 1 : 0;
  const isQualified = at === 1;
  while (at < name.length) {
    NOT_A_BRACKET.lastIndex = at;
    const token = NOT_A_BRACKET.exec(name)?.[0] ?? name[at];
    at += token.length;
    if (token === "<" || token === "(") {
      if (depth++ === 0) short += name[at] === ")" ? token : `${token}…`;
    } else if ((token === ">" || token === ")") && depth > 0) {
      if (--depth === 0) short += token;
    } else if (depth === 0) {
      short += token;
    }
  }
  return depth > 0 ? name : (isQualified ? "<" : "") + short;
}

/**
 * Ever shorter forms of a name, from the whole of it down to the function's own.
 * @param {string} name
 */
function shorterForms(name) {
  const abbreviated = abbreviate(name);
  const forms = [name, abbreviated];
  // Only a template's name begins with the type that it returns.
  const hasType = abbreviated.includes("<…>(");
  const bare = abbreviated.replace(/<…>|\(…\)( const)?| ?\[(clone |abi:)[^\]]*\]/g, "");
  const scopes = (hasType ? bare.replace(/^([\w:*&]+(?<!operator) )+/, "") : bare).split("::");
  for (let first = 0; first < scopes.length; first++) forms.push(scopes.slice(first).join("::"));
  return forms.filter((form) => form !== "");
}

/** @type {Map<string, string[]>} */
const knownForms = new Map();

/**
 * The most telling form of a name that has at most `room` characters.
 * @param {string} name
 * @param {number} room
 */
export function fitName(name, room) {
  if (name.length <= room) return name;
  if (room < 3) return "";
  const forms = knownForms.get(name) ?? shorterForms(name);
  knownForms.set(name, forms);
  const cut = () => `${[...forms[forms.length - 1]].slice(0, room - 1).join("")}…`;
  return forms.find((form) => form.length <= room) ?? cut();
}
