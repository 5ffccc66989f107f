"use strict";
// Names and tokens only ever become text nodes. In a token, U+DC80 to U+DCFF stand for the bytes of a partial character.

const PAGE = 240;
const STRAY_BYTE = /[\udc80-\udcff]/u;
const UNSEEN = /([\p{C}\p{Z}])/u;
const SIGNS = new Map([[" ", "␣"], ["\n", "↵"], ["\t", "⇥"], ["\r", "␍"]]);
const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// A string with one character for each byte. TextEncoder would replace the stray bytes.
function bytesOf(text) {
  const bytes = [];
  for (const character of text) {
    const point = character.codePointAt(0);
    if (point < 0x80 || point >> 7 === 0xdc80 >> 7) {
      bytes.push(point & 255);
      continue;
    }
    const following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes.push(((0xff80 >> following) & 255) | (point >> (6 * following)));
    for (let left = following - 1; left >= 0; left--) bytes.push(0x80 | ((point >> (6 * left)) & 63));
  }
  return bytes.reduce((joined, byte) => joined + String.fromCharCode(byte), "");
}

const hex = (number, width) => number.toString(16).toUpperCase().padStart(width, "0");

function tokenChip(text, className) {
  const parts = text.split(UNSEEN).map((part, index) => {
    if (index % 2 === 0) return part;
    if (STRAY_BYTE.test(part)) return element("span", "byte", hex(part.charCodeAt(0) & 255, 2));
    return element("span", "blank", SIGNS.get(part) ?? `‹${hex(part.codePointAt(0), 4)}›`);
  });
  const chip = element("span", `token ${STRAY_BYTE.test(text) ? "partial" : className}`, ...parts);
  chip.dir = directionOf(text);
  return chip;
}

function directionOf(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  const leftward = letters.filter((letter) => /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]/.test(letter));
  return 2 * leftward.length > letters.length ? "rtl" : "ltr";
}

// The table

function setUpTable() {
  const body = byId("rows").tBodies[0];
  const headings = [...byId("rows").tHead.rows[0].cells];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const ascending = heading.getAttribute("aria-sort") !== "ascending";
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const rows = [...body.rows].sort((a, b) => compareCells(a.cells[column], b.cells[column], ascending ? 1 : -1));
    body.replaceChildren();
    rows.forEach((row) => body.append(row));
  }));
  byId("row-filter").addEventListener("input", ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/);
    for (const row of body.rows) {
      const names = [row.dataset.name, ...[...row.querySelectorAll(".text")].map((cell) => cell.textContent)];
      row.hidden = !words.every((word) => names.join(" ").toLowerCase().includes(word));
    }
  });
}

// Cells with no value come last in either direction.
function compareCells(a, b, sign) {
  const [x, y] = [a.dataset.value, b.dataset.value];
  if (x === undefined) return sign * a.textContent.localeCompare(b.textContent);
  return x === "" || y === "" ? (x === "") - (y === "") : sign * (x - y);
}

// The sentences

// Tokens that share a letter, with its marks, form one run: a letter cannot be drawn in two colours.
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
  for (const token of tokens) {
    const last = runs.at(-1);
    const [start, end] = [letterStart[token.start] ?? 0, letterEnd[token.end - 1] ?? 0];
    if (last && start < last.end) {
      last.end = Math.max(last.end, end);
      last.tokens.push(token);
    } else {
      runs.push({ start, end, tokens: [token] });
    }
  }
  return runs;
}

function paintedText(text, tokens) {
  const characters = [...text];
  const slice = (start, end) => characters.slice(start, end).join("");
  const gap = (missed) => (missed.trim() ? element("span", "run lost", missed) : missed);
  const nodes = [];
  let done = 0;
  runsOf(text, tokens).forEach((run, index) => {
    const partial = run.tokens.some((token) => STRAY_BYTE.test(token.text));
    const shown = slice(run.start, run.end).replaceAll("\n", "↵\n");
    const node = element("span", `run ${partial ? "partial" : `c${index % 5}`}`, shown);
    node.style.setProperty("--tokens", run.tokens.length);
    node.title = `${counted(run.tokens.length, "token")}: ${run.tokens.map((token) => token.id).join(", ")}`;
    nodes.push(gap(slice(done, run.start)));
    if (/^ \S{1,20}$/.test(shown)) {  // a line breaks before a token's space, not after it
      node.classList.add("unbroken");
      nodes.push(element("wbr", ""));
    }
    nodes.push(node);
    done = run.end;
  });
  return [...nodes, gap(slice(done))];
}

function separateTokens(tokens) {
  return tokens.flatMap((token, index) => {
    const chip = tokenChip(token.text, `c${index % 5}`);
    chip.title = `id ${token.id}`;
    return token.text.includes("\n") ? [chip, "\n"] : [chip];
  });
}

function example(tokenizer, [text, flat]) {
  const tokens = [];
  for (let at = 0; at < flat.length; at += 3) {
    tokens.push({ id: flat[at], start: flat[at + 1], end: flat[at + 2], text: tokenizer.spellings[flat[at]] });
  }
  const key = element("i", `key s${tokenizer.series % 8}`);
  const heading = element("div", "", key, element("bdi", "", tokenizer.name), element("small", "", counted(tokens.length, "token")));
  const content = byId("apart").checked ? separateTokens(tokens) : paintedText(text, tokens);
  const sentence = element("div", byId("language").selectedOptions[0].dataset.code ? "sentence code" : "sentence", ...content);
  sentence.dir = directionOf(text);
  return element("div", "example", heading, sentence);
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

// The vocabulary: parsed when it is chosen, scanned whole for each search, and drawn a page at a time.

let vocabulary = null;
let matches = [];

function chooseTokenizer() {
  const series = byId("tokenizer").value;
  document.querySelectorAll("[data-series]").forEach((charts) => { charts.hidden = charts.dataset.series !== series; });
  const data = byId(`vocabulary-${series}`);
  if (byId("browser")) byId("browser").hidden = !data;
  if (!data) return;
  vocabulary = JSON.parse(data.textContent);
  vocabulary.kinds = atob(vocabulary.kinds);
  const kinds = vocabulary.present.map((name) => new Option(name, vocabulary.kindNames.indexOf(name)));
  byId("kind").replaceChildren(new Option("All scripts", ""), ...kinds);
  search();
}

function matcher(query) {
  if (/^(\\x[0-9a-f]{2})+$/i.test(query)) {
    const wanted = String.fromCharCode(...query.split(/\\x/i).slice(1).map((byte) => parseInt(byte, 16)));
    vocabulary.bytes ??= vocabulary.texts.map(bytesOf);
    return (id) => vocabulary.bytes[id].includes(wanted);
  }
  const lower = query.toLowerCase();
  vocabulary.lower ??= vocabulary.texts.map((text) => text.toLowerCase());
  return (id) => vocabulary.lower[id].includes(lower);
}

function search() {
  const { texts, kinds, uses } = vocabulary;
  const [query, kind, order] = ["search", "kind", "order"].map((id) => byId(id).value);
  const hit = query ? matcher(query) : () => true;
  const askedId = /^\d+$/.test(query) ? Number(query) : -1;
  const [exact, others] = [[], []];
  texts.forEach((text, id) => {
    if (!text || (kind && kinds.charCodeAt(id) !== Number(kind))) return;
    if (id === askedId || text === query || (query && text === ` ${query}`)) exact.push(id);
    else if (hit(id)) others.push(id);
  });
  if (order === "length") others.sort((a, b) => texts[b].length - texts[a].length);
  if (order === "uses") others.sort((a, b) => (uses[b] ?? 0) - (uses[a] ?? 0));
  matches = exact.concat(others);
  byId("found").textContent = counted(matches.length, "token");
  byId("tokens").replaceChildren();
  showMore();
}

function showMore() {
  const shown = byId("tokens").children.length;
  byId("tokens").append(...matches.slice(shown, shown + PAGE).map((id) => {
    const text = vocabulary.texts[id];
    const item = element("li", "", tokenChip(text, "c0"), element("small", "", String(id)));
    const kind = vocabulary.kindNames[vocabulary.kinds.charCodeAt(id)];
    item.title = `${kind}, ${counted(bytesOf(text).length, "byte")}, used ${counted(vocabulary.uses[id] ?? 0, "time")} in the suite`;
    return item;
  }));
  byId("more").hidden = shown + PAGE >= matches.length;
}

function setUpVocabulary() {
  byId("tokenizer").addEventListener("change", chooseTokenizer);
  for (const id of ["search", "kind", "order"]) byId(id)?.addEventListener("input", search);
  byId("more")?.addEventListener("click", showMore);
  chooseTokenizer();
}

setUpTable();
if (byId("sentences")) setUpSentences();
if (byId("vocabulary")) setUpVocabulary();
