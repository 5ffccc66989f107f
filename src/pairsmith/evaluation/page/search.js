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
