// The sentences, token by token.

const FATES = new Map([
  ["unknown", "The unknown token stands for this."],
  ["lost", "The tokens hold only a part of this."],
  ["changed", "The tokens hold another text."],
]);

// Tokens that share a letter, with its marks, form one run: a letter cannot be drawn in two colours.
// Text that no token covers is a run without tokens.
function runsOf(text, tokens) {
  const [letterStart, letterEnd] = [[], []];
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    const [start, length] = [letterStart.length, [...segment].length];
    for (let at = 0; at < length; at++) {
      letterStart.push(start);
      letterEnd.push(start + length);
    }
  }
  const runs = [];
  let done = 0;
  for (const token of tokens) {
    const [start, end] = [letterStart[token.start] ?? 0, letterEnd[token.end - 1] ?? 0];
    if (start > done) runs.push({ start: done, end: start, tokens: [] });
    if (start >= done) runs.push({ start, end, tokens: [] });
    done = Math.max(done, end);
    runs.at(-1).end = done;
    runs.at(-1).tokens.push(token);
  }
  const characters = [...text];
  if (done < characters.length) runs.push({ start: done, end: characters.length, tokens: [] });
  return runs.map((run) => ({ text: characters.slice(run.start, run.end).join(""), tokens: run.tokens }));
}

// What became of a run's text: one of FATES, or "" if its tokens hold it.
function fateOf({ text, tokens }) {
  if (tokens.some((token) => token.isUnknown)) return "unknown";
  if (!tokens.length) return text.trim() ? "lost" : "changed";
  const visible = (some, form) => some.normalize(form).replace(/\s/gu, "");
  const held = joinBytes(tokens.map((token) => token.text).join(""));
  if (visible(held, "NFD") === visible(text, "NFD")) return "";
  return held.includes("\ufffd") || visible(held, "NFKD").length < visible(text, "NFKD").length ? "lost" : "changed";
}

const fateClass = (fate) => (fate === "unknown" ? "lost unknown" : fate);

function paintedText(runs) {
  return runs.flatMap((run, index) => {
    const fate = fateOf(run);
    const partial = run.tokens.some((token) => STRAY_BYTE.test(token.text));
    const shown = run.text.replaceAll("\n", "↵\n");
    const node = element("span", `run ${fateClass(fate) || (partial ? "partial" : `c${index % 5}`)}`, shown);
    if (!run.tokens.length) {
      node.classList.add("bare");
      node.title = "No token stands for this.";
      return [node];
    }
    node.style.setProperty("--tokens", run.tokens.length);
    const ids = run.tokens.map((token) => token.id).join(", ");
    node.title = `${counted(run.tokens.length, "token")}: ${ids}. ${FATES.get(fate) ?? ""}`.trim();
    if (!/^ \S{1,20}$/.test(shown)) return [node];
    node.classList.add("unbroken");  // a line breaks before a token's space, not after it
    return [element("wbr", ""), node];
  });
}

function separateTokens(runs) {
  let count = 0;
  return runs.flatMap((run) => {
    const fate = fateOf(run);
    const chips = run.tokens.flatMap((token) => {
      const chip = tokenChip(token.text, token.isUnknown ? "unknown" : fate === "changed" ? fate : `c${count++ % 5}`);
      chip.title = `id ${token.id}`;
      return token.text.includes("\n") ? [chip, "\n"] : [chip];
    });
    return fate === "lost" ? [element("span", "run lost bare", run.text), ...chips] : chips;
  });
}

function example(tokenizer, [text, flat, decoded, shortened]) {
  const tokens = [];
  for (let at = 0; at < flat.length; at += 3) {
    const [id, start, end] = flat.slice(at, at + 3);
    tokens.push({ id, start, end, text: tokenizer.spellings[id], isUnknown: id === tokenizer.unknown });
  }
  const runs = runsOf(text, tokens);
  const unknown = tokens.filter((token) => token.isUnknown).length;
  const key = byId("keys").content.children[tokenizer.series].cloneNode(true);
  const heading = element("div", "", key, element("bdi", "", tokenizer.name), element("small", "", counted(tokens.length, "token")));
  if (unknown) heading.append(element("small", "bad", `${unknown.toLocaleString("en")} unknown`));
  if (runs.some((run) => fateOf(run) === "lost")) heading.append(element("small", "bad", "text is lost"));

  const style = byId("language").selectedOptions[0].dataset.code ? "sentence code" : "sentence";
  const sentence = element("div", style, ...(byId("apart").checked ? separateTokens(runs) : paintedText(runs)));
  sentence.dir = directionOf(text);
  const body = element("div", "", sentence);
  if (shortened) body.append(element("p", "aside", "This is only the start of the text."));
  if (decoded !== null) body.append(element("p", "aside decoded", "Decodes as: ", element("bdi", "", decoded || "nothing")));
  return element("div", "example", heading, body);
}

function setUpSentences() {
  const tokenizers = JSON.parse(byId("example-data").textContent);
  const show = () => {
    const texts = tokenizers.map((tokenizer) => new Map(tokenizer.groups).get(byId("language").value));
    const cards = texts[0].map((_, line) => tokenizers.map((tokenizer, index) => example(tokenizer, texts[index][line])));
    byId("examples").replaceChildren(...(tokenizers.length > 1 ? cards : [cards.flat()]).map((rows) => element("div", "card", ...rows)));
  };
  byId("language").addEventListener("change", show);
  byId("apart").addEventListener("change", show);
  show();
}
