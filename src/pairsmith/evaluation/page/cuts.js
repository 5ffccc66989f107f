// Cutting one word as the model does. models/outline.py names the rules. Tokens are compared by their bytes.

// The ids of a word. A symbol that has no token is undefined.
function cut(vocabulary, word) {
  const symbols = vocabulary.byteLevel ? [...bytesOf(word)] : [...word].map(bytesOf);
  const rules = { joins: cutByJoins, "longest-first": cutLongestFirst, "best-sum": cutByBestSum, whole: leaveWhole };
  return rules[vocabulary.rule](vocabulary, word, symbols);
}

// A function that says of an id whether its token can occur in a word. Only those tokens go into the tables.
function occurrenceIn(vocabulary, word) {
  const { texts, prefix, suffix } = vocabulary;
  const bytes = bytesOf(word + suffix);
  return (id) => {
    const token = prefix && texts[id].startsWith(prefix) ? texts[id].slice(prefix.length) : texts[id];
    return STRAY_BYTE.test(token) ? bytes.includes(bytesOf(token)) : (word + suffix).includes(token);
  };
}

function idsByBytes(vocabulary, occurs) {
  const ids = new Map();
  vocabulary.texts.forEach((token, id) => occurs(id) && ids.set(bytesOf(token), id));
  return ids;
}

// Join the two neighbours whose token is made earliest, for as long as any two have a token.
function cutByJoins(vocabulary, word, symbols) {
  const occurs = occurrenceIn(vocabulary, word);
  const [ids, ranks] = [idsByBytes(vocabulary, occurs), new Map()];
  let id = 0;
  vocabulary.joinedIdSteps.forEach((step, rank) => {
    id += step;
    if (!occurs(id)) return;
    ids.set(bytesOf(vocabulary.texts[id]), id);
    ranks.set(bytesOf(vocabulary.texts[id]), rank);
  });
  const [prefix, suffix] = [bytesOf(vocabulary.prefix), bytesOf(vocabulary.suffix)];
  const parts = symbols.map((symbol, at) => (at ? prefix : "") + symbol + (at === symbols.length - 1 ? suffix : ""));
  const joined = (at) => parts[at] + parts[at + 1].slice(prefix.length);
  for (;;) {
    const pairRanks = parts.slice(1).map((_, at) => ranks.get(joined(at)) ?? Infinity);
    const best = Math.min(...pairRanks);
    if (best === Infinity) break;
    const at = pairRanks.indexOf(best);
    parts.splice(at, 2, joined(at));
  }
  const orItsBytes = (part) => (ids.has(part) || !vocabulary.byteFallback ? [part] : [...part]);
  return parts.flatMap(orItsBytes).map((part) => ids.get(part));
}

// Take the longest token that the word starts with, and go on with the rest. A dead end makes the whole word unknown.
function cutLongestFirst(vocabulary, word, symbols) {
  const unknown = [vocabulary.unknown ?? undefined];
  if (symbols.length > vocabulary.longestWord) return unknown;
  const ids = idsByBytes(vocabulary, occurrenceIn(vocabulary, word));
  const prefix = bytesOf(vocabulary.prefix);
  const idOf = (start, end) => ids.get((start ? prefix : "") + symbols.slice(start, end).join(""));
  const found = [];
  let start = 0;
  while (start < symbols.length) {
    let end = symbols.length;
    while (end > start && idOf(start, end) === undefined) end--;
    if (end === start) return unknown;
    found.push(idOf(start, end));
    start = end;
  }
  return found;
}

// A word is one token, or unknown.
function leaveWhole(vocabulary, word) {
  return [idsByBytes(vocabulary, occurrenceIn(vocabulary, word)).get(bytesOf(word)) ?? vocabulary.unknown ?? undefined];
}

// Find the tokens whose scores have the highest sum. Unknown symbols in a row are one unknown token, or their bytes.
function cutByBestSum(vocabulary, word, symbols) {
  const scores = new Float32Array(Uint8Array.from(atob(vocabulary.scores), (byte) => byte.charCodeAt(0)).buffer);
  const occurs = occurrenceIn(vocabulary, word);
  const canMatch = (id) => !Number.isNaN(scores[id]);
  const ids = idsByBytes(vocabulary, (id) => occurs(id) && canMatch(id));
  const fallbacks = idsByBytes(vocabulary, (id) => occurs(id) && !canMatch(id));
  const best = [{ sum: 0 }];
  for (let start = 0; start < symbols.length; start++) {
    for (let end = start + 1; end <= symbols.length; end++) {
      const id = ids.get(symbols.slice(start, end).join(""));
      if (id === undefined && end > start + 1) continue;
      const sum = best[start].sum + (id === undefined ? vocabulary.unknownScore : scores[id]);
      if (!best[end] || sum > best[end].sum) best[end] = { sum, start, id };
    }
  }
  const [found, unknown] = [[], vocabulary.unknown ?? undefined];
  for (let end = symbols.length; end > 0; end = best[end].start) {
    if (best[end].id !== undefined) found.unshift(best[end].id);
    else if (vocabulary.byteFallback) found.unshift(...[...symbols[end - 1]].map((byte) => fallbacks.get(byte)));
    else if (!found.length || found[0] !== unknown) found.unshift(unknown);
  }
  return found;
}
