// What the demo does in the browser, where nothing can arrive late or out of order.
window.mm = {
  unchanged: { __type__: "update" },

  // Tells one filling of a form from another. A file counts by where the server keeps it.
  key: (values) =>
    JSON.stringify(values.map((value) => (value?.map?.((one) => (one.image ?? one).path) ?? value ?? "").toString())),

  // Scrolls to an element whose start can't be seen, as on a phone.
  reveal(id) {
    requestAnimationFrame(() => {
      const element = document.getElementById(id);
      const { top } = element.getBoundingClientRect();
      if (top < 0 || top > innerHeight - 200) element.scrollIntoView();
    });
  },

  save(file) {
    if (file) Object.assign(document.createElement("a"), { href: file.url, download: file.orig_name }).click();
  },

  // Gradio reloads the page after a dropped connection. A form is kept for as long as its browser tab.
  forms: {},

  async recall(name, values, onlyWhole) {
    const kept = JSON.parse(sessionStorage.getItem(`mmreview ${name}`));
    if (kept?.length !== values.length) return values;
    const exists = (one) => fetch((one.image ?? one).url, { method: "HEAD" }).then(({ ok }) => ok, () => false);
    const existing = async (files) => {
      const found = await Promise.all(files.map(exists));
      return found.includes(true) ? files.filter((_, place) => found[place]) : null;
    };
    const left = await Promise.all(kept.map((value) => (Array.isArray(value) ? existing(value) : value)));
    return onlyWhole && left.some((value, place) => (value?.length ?? 0) < kept[place]?.length) ? values : left;
  },

  // A form's settings go back to the usual ones when a table leaves it. Adding photos keeps them.
  tables: {},

  settings({ name, usual, endings }, files) {
    const paths = (files ?? []).map(({ path }) => path);
    const before = mm.tables[name] ?? [];
    mm.tables[name] = paths.filter((path) => endings.some((ending) => path.toLowerCase().endsWith(ending)));
    return before.every((path) => paths.includes(path)) ? usual.map(() => mm.unchanged) : usual;
  },
};

addEventListener("pagehide", () => {
  for (const [name, values] of Object.entries(mm.forms)) sessionStorage.setItem(`mmreview ${name}`, JSON.stringify(values));
});

// Until an upload ends, the form is without its file. Gradio has an event only for the end of one that succeeds.
{
  const send = fetch;
  let uploads = 0;
  const count = (change) => {
    uploads += change;
    for (const button of document.querySelectorAll(".mm-waits")) button.disabled = uploads > 0;
  };
  window.fetch = (address, options) => {
    const sent = send(address, options);
    if (options?.body instanceof FormData) {
      count(1);
      const read = sent.then((response) => response.clone().text()).catch(() => {});
      read.then(() => requestAnimationFrame(() => requestAnimationFrame(() => count(-1))));
    }
    return sent;
  };
}

// Gradio hides a gallery's buttons while a thumbnail is selected, and only a preview could deselect it.
addEventListener("click", (event) => event.target.closest?.(".mm-gallery .thumbnail-item") && event.stopPropagation(), true);

// A text box suggests from a datalist. Gradio's own menu would turn a typed "Anna" into "Joanna".
addEventListener("focusin", ({ target }) => {
  const box = target.closest?.(".mm-suggests");
  if (box) target.setAttribute("list", `${box.id}-list`);
});
