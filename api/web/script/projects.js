// What whyerr knows: its projects and sources with their counts, and each one's records.

import { viewAddress } from "./addresses.js";
import { SOURCES, recordName } from "./credit.js";
import { $, counted, element, facts, fill, list, quiet, row, smallButton } from "./dom.js";
import { recordLink } from "./record.js";
import { call } from "./server.js";

const MOST_LISTED = 300; // Projects of one source. The box narrows them.
const fetchInventory = () => call("/api/page/inventory", { background: true });
const total = (rows) => rows.reduce((sum, { count }) => sum + count, 0);

export async function listProjects() {
  const names = [...new Set((await fetchInventory()).map(({ repo }) => repo))];
  const options = names.map((name) => element("option", { value: name }));
  fill($("repos"), options);
  return names;
}

// Says so if the filter names no project, and offers those that it may mean.
export function unknownProjectView(repo, askIn) {
  const view = element("div", { class: "panel" });
  const typed = repo.toLowerCase();
  const explain = (names) => {
    if (names.some((name) => name.toLowerCase() === typed)) return;
    const near = names.filter((name) => name.toLowerCase().includes(typed.split("/").at(-1) || typed)).slice(0, 5);
    fill(
      view,
      element("p", {}, "No project here is named ", element("code", {}, repo), ", so nothing was searched."),
      row(
        near.map((name) => smallButton(`Ask in ${name}`, () => askIn(name))),
        smallButton("Ask in all projects", () => askIn("")),
        element("a", { href: viewAddress("records") }, "See the projects"),
      ),
    );
  };
  listProjects().then(explain, () => {}); // The answer says to check the name.
  return view;
}

export function recordsPage(parameters) {
  return parameters.has("repo") ? listPage(parameters) : inventoryPage();
}

async function inventoryPage() {
  const inventory = await fetchInventory();
  const sources = element("div");
  const draw = (typed) => {
    const rows = inventory.filter(({ repo }) => repo.toLowerCase().includes(typed.trim().toLowerCase()));
    const views = Object.keys(SOURCES).map((source) => sourceView(source, rows));
    const none = quiet("There is no such project. Add one with “whyerr learn” or “whyerr add”.");
    fill(sources, rows.length ? views : none);
  };
  draw("");
  const search = element("input", { type: "search", placeholder: "Find a project", "aria-label": "Find a project" });
  search.addEventListener("input", () => draw(search.value));
  return { title: "What whyerr knows", content: [element("h2", {}, "What whyerr knows"), row(search), sources] };
}

function sourceView(source, inventory) {
  const rows = inventory.filter((one) => one.source === source);
  if (!rows.length) return null;
  const items = rows.slice(0, MOST_LISTED).map(({ repo, count }) => {
    const link = element("a", { href: viewAddress("records", { repo, source }) }, repo);
    return [link, element("span", { class: "quiet" }, count.toLocaleString("en"))];
  });
  return element(
    "section",
    { class: "panel" },
    element("h3", {}, SOURCES[source]),
    quiet(
      `${counted(total(rows), "record")} in ${counted(rows.length, "project")}`,
      rows.length > MOST_LISTED && `, of which ${MOST_LISTED} are shown`,
    ),
    list("ul", { class: "projects" }, items),
  );
}

async function listPage(parameters) {
  const { records, count, page, pages } = await call(`/api/page/list?${parameters}`);
  const [repo, source] = [parameters.get("repo"), parameters.get("source")];
  const items = records.map((record) => {
    const about = facts(record.place, record.owner);
    const message = record.title && record.title !== record.message && recordName({ message: record.message });
    return element("li", {}, recordLink(record.id, recordName(record)), element("div", {}, message), quiet(about));
  });
  const turnTo = (number, label) =>
    element("a", { href: viewAddress("records", { repo, source, page: number }) }, label);
  return {
    title: repo,
    content: [
      element("h2", {}, repo),
      quiet(facts(counted(count, "record"), SOURCES[source])),
      element("ul", { class: "panel listing" }, items),
      pages > 1 &&
        row(
          page > 1 && turnTo(page - 1, "Previous"),
          element("span", {}, `Page ${page} of ${pages}`),
          page < pages && turnTo(page + 1, "Next"),
        ),
    ],
  };
}
