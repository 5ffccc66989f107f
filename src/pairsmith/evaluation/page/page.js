// Starting the page, with the reader's choices from before a reload or Back.
// A browser would put them back only after the page is drawn, and silently, so the controls have autocomplete="off".

const controls = [...document.querySelectorAll("input, select")];
const valueName = (control) => (control.type === "checkbox" ? "checked" : "value");

function remember() {
  const values = Object.fromEntries(controls.map((control) => [control.id, control[valueName(control)]]));
  history.replaceState({ values, sorting }, "");
}

// The file may have been written again meanwhile, with other tokenizers or languages.
function restore(values) {
  for (const control of controls.filter(({ id }) => id in values)) {
    const isOffered = !control.options || [...control.options].some(({ value }) => value === values[control.id]);
    if (isOffered) control[valueName(control)] = values[control.id];
  }
}

const remembered = history.state?.values ?? {};
restore(remembered);
sorting = history.state?.sorting ?? null;
setUpTable();
if (byId("sentences")) setUpSentences();
if (byId("vocabulary")) setUpVocabulary(remembered.kind);
for (const event of ["input", "change", "click", "hashchange"]) window.addEventListener(event, remember);
