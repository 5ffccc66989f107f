// The vocabulary: parsed when it is chosen, scanned whole for each search, and drawn a page at a time.

const PAGE = 240;
let vocabulary = null;
let matches = [];

// `kind` is the script to go on filtering by, if this vocabulary has it.
function chooseTokenizer(kind) {
  const series = byId("tokenizer").value;
  document.querySelectorAll("[data-series]").forEach((charts) => charts.classList.toggle("print-only", charts.dataset.series !== series));
  const data = byId(`vocabulary-${series}`);
  if (byId("browser")) byId("browser").hidden = !data;
  if (!data) return;
  vocabulary = JSON.parse(data.textContent);
  vocabulary.kinds = atob(vocabulary.kinds);
  byId("searched").textContent = byId("tokenizer").selectedOptions[0].textContent;
  const kinds = vocabulary.present.map((name) => new Option(name, name, false, name === kind));
  byId("kind").replaceChildren(new Option("All scripts", ""), ...kinds);
  search();
}

const kindOf = (id) => vocabulary.kindNames[vocabulary.kinds.charCodeAt(id)];

function search() {
  const { texts, uses, suffix } = vocabulary;
  const [query, kind, order] = ["search", "kind", "order"].map((id) => byId(id).value);
  const { text, ids } = find(vocabulary, query);
  const spellings = query ? [text, ` ${text}`, text + suffix] : [];
  const exact = ids.filter((id) => spellings.includes(texts[id]));
  const askedFor = /^\d+$/.test(query) && texts[Number(query)] ? [Number(query)] : [];
  if (order === "length") ids.sort((a, b) => texts[b].length - texts[a].length);
  if (order === "uses") ids.sort((a, b) => (uses[b] ?? 0) - (uses[a] ?? 0));
  if (order === "last") ids.reverse();
  const first = new Set([...askedFor, ...exact]);
  matches = [...first, ...ids.filter((id) => !first.has(id))].filter((id) => !kind || kindOf(id) === kind);
  byId("found").textContent = matches.length || ids.length ? counted(matches.length, "token") : "No token holds all of this.";
  byId("browser").classList.toggle("untouched", !query && !kind && order === "id");
  showCuts(query && vocabulary.rule && !exact.length && !STRAY_BYTE.test(text) ? text : "");
  byId("tokens").replaceChildren();
  showMore();
}

// For a text that is no token: the tokens that it takes alone, and after a space.
function showCuts(text) {
  byId("cuts").hidden = !text;
  if (!text) return;
  const cuts = [["As typed", text]];
  if (!/^\s/.test(text) && vocabulary.texts.includes(" ")) cuts.push(["After a space", ` ${text}`]);
  const colourOf = (id, index) => (id === vocabulary.unknown ? "unknown" : `c${index % 5}`);
  byId("cut-lines").replaceChildren(...cuts.map(([title, piece]) => {
    const ids = cut(vocabulary, piece);
    const chips = ids.map((id, index) => (id === undefined
      ? element("span", "token unknown", "no token")
      : element("span", "step", tokenChip(vocabulary.texts[id], colourOf(id, index)), element("small", "", String(id)))));
    const line = element("div", "cut", ...chips);
    line.dir = directionOf(text);
    const count = ids.filter((id) => id !== undefined).length;
    return element("div", "example", element("div", "", title, element("small", "", counted(count, "token"))), line);
  }));
}

function showMore() {
  const shown = byId("tokens").children.length;
  byId("tokens").append(...matches.slice(shown, shown + PAGE).map((id) => {
    const text = vocabulary.texts[id];
    const item = element("li", "", tokenChip(text, "c0"), element("small", "", String(id)));
    item.title = `${kindOf(id)}, ${counted(bytesOf(text).length, "byte")}, used ${counted(vocabulary.uses[id] ?? 0, "time")} in the suite`;
    return item;
  }));
  byId("rest").hidden = shown + PAGE >= matches.length;
  byId("left").textContent = `${(matches.length - shown - PAGE).toLocaleString("en")} more are not shown.`;
}

function setUpVocabulary(kind) {
  byId("tokenizer").addEventListener("change", () => chooseTokenizer(byId("kind")?.value));
  for (const id of ["search", "kind", "order"]) byId(id)?.addEventListener("input", search);
  byId("more")?.addEventListener("click", showMore);
  chooseTokenizer(kind);
}
