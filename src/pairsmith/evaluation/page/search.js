// Searching a vocabulary. A query can spell a token as plain text, as this page does, or as a tokenizer's file does.

const ESCAPED_BYTE = /\\x([0-9a-f]{2})|<0x([0-9a-f]{2})>/gi;
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f]/;

// The texts that a query can mean, the likeliest first.
function readingsOf(query, alphabet) {
  let plain = query.replaceAll("▁", " ");
  for (const [character, sign] of SIGNS) plain = plain.replaceAll(sign, character);
  plain = plain.replace(ESCAPED_BYTE, (_, first, second) => strayBytes([parseInt(first ?? second, 16)]));
  const readings = [plain, query];
  const bytes = [...query].map((symbol) => alphabet.indexOf(symbol));
  if (bytes.some((byte) => byte < 0) || /^[!-~]*$/.test(query)) return [...new Set(readings)];
  // Ġthe is surely in the byte alphabet. café and čaj could be, but would be no text there.
  const text = joinBytes(strayBytes(bytes));
  const isText = !text.includes("\ufffd") && !CONTROL.test(text);
  return [...new Set(isText ? [text, ...readings] : [...readings, strayBytes(bytes)])];
}

function bytesOfTokens(vocabulary) {
  vocabulary.bytes ??= vocabulary.texts.map(bytesOf);
  return vocabulary.bytes;
}

// The ids of the tokens that hold a text, in either case.
function idsHolding(vocabulary, text) {
  vocabulary.lower ??= vocabulary.texts.map((token) => token.toLowerCase());
  const [tokens, wanted] = STRAY_BYTE.test(text) ? [bytesOfTokens(vocabulary), bytesOf(text)] : [vocabulary.lower, text.toLowerCase()];
  const ids = [];
  tokens.forEach((token, id) => token && token.includes(wanted) && ids.push(id));
  return ids;
}

// The first reading that some token holds, with the ids of those tokens. Some vocabularies have no spaces.
function find(vocabulary, query) {
  const readings = readingsOf(query, vocabulary.alphabet);
  for (const text of new Set([...readings, readings[0].trim() || readings[0]])) {
    const ids = idsHolding(vocabulary, text);
    if (ids.length) return { text, ids };
  }
  return { text: readings[0], ids: [] };
}

// What merging needs, among the tokens that can occur in a text: each one's id and its rank, by its bytes.
function tablesFor(vocabulary, text) {
  const { texts, prefix, suffix } = vocabulary;
  const bytes = bytesOf(text + suffix);
  const [ids, ranks] = [new Map(), new Map()];
  const occurs = (id) => {
    const token = prefix && texts[id].startsWith(prefix) ? texts[id].slice(prefix.length) : texts[id];
    return STRAY_BYTE.test(token) ? bytes.includes(bytesOf(token)) : (text + suffix).includes(token);
  };
  texts.forEach((token, id) => occurs(id) && ids.set(bytesOf(token), id));
  let id = 0;
  vocabulary.mergeSteps.forEach((step, rank) => {
    id += step;
    if (!occurs(id)) return;
    ids.set(bytesOf(texts[id]), id);
    ranks.set(bytesOf(texts[id]), rank);
  });
  return { ids, ranks };
}

// The ids that the merges make of a text, as one piece. A symbol with no token is undefined.
function merged(vocabulary, text) {
  const { ids, ranks } = tablesFor(vocabulary, text);
  const [prefix, suffix] = [bytesOf(vocabulary.prefix), bytesOf(vocabulary.suffix)];
  const symbols = vocabulary.byteLevel ? [...bytesOf(text)] : [...text].map(bytesOf);
  const parts = symbols.map((symbol, at) => (at ? prefix : "") + symbol + (at === symbols.length - 1 ? suffix : ""));
  const joined = (at) => parts[at] + parts[at + 1].slice(prefix.length);
  for (;;) {
    const pairRanks = parts.slice(1).map((_, at) => ranks.get(joined(at)) ?? Infinity);
    const best = Math.min(...pairRanks);
    if (best === Infinity) break;
    const at = pairRanks.indexOf(best);
    parts.splice(at, 2, joined(at));
  }
  return parts.flatMap((part) => (ids.has(part) || !vocabulary.byteFallback ? [part] : [...part])).map((part) => ids.get(part));
}
