// Keeps a page up to date while it is in sight. Every page also works without this.
"use strict";

const page = document.body.dataset;
const served = new WeakMap(); // an element's markup as the server last gave it
const toggled = new Map(); // by id: whether the reader has opened or closed it

function remember(root) {
  for (const element of [root, ...root.querySelectorAll("[id]")]) served.set(element, element.outerHTML);
}

// update replaces only the parts that differ, so that the focus, a selection and what is being typed stay.
function update(old, fresh) {
  const markup = fresh.outerHTML;
  if (served.get(old) === markup) return;
  const parts = [...fresh.children];
  if (parts.length === 0 || !parts.every((part) => part.id)) {
    if ([...old.querySelectorAll("textarea")].some((field) => field.value)) return;
    remember(fresh);
    for (const details of fresh.querySelectorAll("details[id]")) details.open = toggled.get(details.id) ?? details.open;
    old.replaceWith(fresh);
    return;
  }
  served.set(old, markup);
  for (const part of [...old.children]) if (!parts.some(({id}) => id === part.id)) part.remove();
  parts.forEach((part, at) => {
    const before = old.children[at];
    if (before?.id === part.id) return update(before, part);
    remember(part);
    old.insertBefore(part, before ?? null);
  });
}

async function refresh() {
  const response = await fetch(location.pathname, {headers: {"If-None-Match": page.stamp}});
  if (response.status === 401) return location.reload();
  if (response.status === 304) return;
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const now = fresh.body.dataset;
  page.stamp = now.stamp;
  const bar = document.getElementById("bar");
  update(bar, fresh.getElementById("bar"));
  if (!bar.isConnected) document.querySelector(".reply")?.remove(); // a halt or a resume has outdated it
  // A yes must be for the diff that was read, so a question is never swapped for another.
  const moved = page.asked !== "" && page.asked !== now.asked;
  document.getElementById("moved").hidden = !moved;
  for (const button of document.querySelectorAll("#answer button")) button.disabled = moved;
  if (moved) return;
  update(document.getElementById("content"), fresh.getElementById("content"));
  document.title = fresh.title;
  page.asked = now.asked;
  document.body.toggleAttribute("data-working", "working" in now);
}

async function follow() {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, "working" in page ? 1500 : 4000));
    if (document.hidden) continue;
    const failed = await refresh().then(() => false, () => true);
    document.getElementById("offline").hidden = !failed;
  }
}

remember(document.body);
document.addEventListener("click", (event) => {
  // The second half of a double click can land on the next page, where another row has moved under it.
  if (event.detail > 1 && event.target.closest("form:not(.halt) button")) event.preventDefault();
  const details = event.target.closest("summary")?.parentElement;
  if (details?.id) toggled.set(details.id, !details.open);
});
follow();
