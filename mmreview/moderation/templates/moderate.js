// The page's three views: the moderator's name, the queue and the record.
import { byId, tell } from "./elements.js";
import { resume } from "./queue.js";
import { showLatest, showReviews } from "./record.js";
import { download } from "./server.js";
import { rename, tab } from "./session.js";

function open(view) {
  for (const one of ["naming", "queue", "record"]) byId(one).hidden = one !== view;
  for (const one of ["queue", "record"]) byId(`to-${one}`).setAttribute("aria-current", one === view);
  byId("views").hidden = !tab.moderator;
  byId("controls").hidden = view !== "queue";
  byId("who").textContent = tab.moderator ?? "";
  byId("found").replaceChildren();
  byId("id").value = "";
  document.activeElement.blur();
  scrollTo(0, 0);
  tell("");
}

function openQueue() {
  open("queue");
  resume();
}

function askName() {
  open("naming");
  byId("name").value = tab.moderator ?? "";
  byId("name").focus();
}

byId("naming").onsubmit = (event) => {
  event.preventDefault();
  rename(byId("name").value.replace(/\s+/g, " ").trim());
  openQueue();
};
byId("who").onclick = askName;
byId("to-queue").onclick = openQueue;
byId("to-record").onclick = () => {
  open("record");
  showLatest();
};

document.body.addEventListener("click", (event) => {
  if (event.target.matches("button[name=review]")) {
    open("record");
    showReviews(`reviews/${event.target.value}`);
  } else if (event.target.matches("a[download]")) {
    event.preventDefault();
    download(event.target);
  }
});

if (tab.moderator) openQueue();
else askName();
