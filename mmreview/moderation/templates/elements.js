// What both the queue and the record are drawn with.
export const byId = (id) => document.getElementById(id);

// Strings become text nodes, so nothing in a review is ever markup.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const words = (tag, text, className = "") => text && element(tag, { className, dir: "auto" }, text);

function photos(addresses) {
  const figures = addresses.map((address, place) => {
    const image = element("img", { src: address, alt: `Photo ${place + 1}` });
    const link = element("a", { href: address, target: "_blank" }, image);
    image.onerror = async () => {
      const { detail } = await fetch(address).then((answer) => answer.json()).catch(() => ({}));
      link.replaceWith(element("span", { className: "unread" }, detail ?? "The photo can't be shown."));
    };
    return element("figure", {}, link, addresses.length > 1 && element("figcaption", {}, `${place + 1}`));
  });
  return element("div", { className: "photos" }, ...figures);
}

export function panels(review, heading) {
  const article = element(
    "article",
    { className: "panel" },
    words("h2", heading),
    element("p", { className: "facts" }, ...review.facts.map((fact) => words("span", fact))),
    words("p", review.rating && `Rating: ${review.rating}`, "rating"),
    words("h3", review.title),
    words("p", review.text, "text"),
    ...Object.entries(review.boxes).map(([label, text]) => element("div", {}, words("p", label, "box"), words("p", text, "text"))),
    photos(review.photos),
  );
  const names = [words("h3", review.item_title), words("p", review.item_category, "note"), words("p", review.item, "note")];
  const listed = names.some(Boolean) || review.item_photos.length > 0;
  const about = element("div", {}, words("h2", "Listing"), ...names);
  const aside = element("aside", { className: "panel" }, about, photos(review.item_photos));
  return element("div", { className: "pair" }, article, listed && aside);
}

export function tell(message, failed = false, ...more) {
  byId("notice").className = failed ? "error" : "";
  byId("notice").replaceChildren(message, ...more.filter(Boolean));
}

// Buttons rest for a moment over something new, or the second half of a double tap would decide it unseen.
const rests = new WeakMap();

export function rest(buttons, milliseconds = 500) {
  for (const button of buttons) {
    clearTimeout(rests.get(button));
    button.setAttribute("aria-disabled", "true");
    rests.set(button, setTimeout(() => button.removeAttribute("aria-disabled"), milliseconds));
  }
}

export const isReady = (button) => !button.disabled && !button.hasAttribute("aria-disabled");
