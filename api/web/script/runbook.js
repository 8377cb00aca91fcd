// A runbook's warnings, steps and asides, as the server outlines them for a record's page.

import { element, list } from "./dom.js";
import { prose, richText } from "./prose.js";

const NOT_TO_RUN = ["whatNotToDo", "failedAttempts", "struckOut", "warnings", "alternatives", "notes"];

// Code that a runbook warns against gets no button to copy it. Nor does a note's, which may be what went wrong.
export const isToRun = (field) => !NOT_TO_RUN.includes(field);
export const warningBox = (...content) => element("section", { class: "warning", "aria-label": "Warnings" }, content);

export function deprecationView({ deprecated, status }) {
  return deprecated && warningBox(element("p", {}, prose(`This page is deprecated. ${status}`)));
}

export function warningsView({ deprecated, status, warnings }, quoteIn) {
  return [
    !deprecated && status && element("p", {}, prose(status)),
    warnings.length > 0 && warningBox(partsView(warnings, quoteIn)),
  ];
}

export function stepsView({ stepLists }, quoteIn) {
  const remarkView = (text) =>
    element("div", { class: "remark" }, richText(text, quoteIn("notes"), { copyable: isToRun("notes") }));
  const item = ({ number, text, remarks }) =>
    element(
      "li",
      { value: number },
      richText(text, quoteIn("solutions")),
      remarks.map(remarkView),
    );
  return stepLists.map(({ heading, steps }) => [element("h3", {}, prose(heading)), element("ol", {}, steps.map(item))]);
}

export function partsView(parts, quoteIn) {
  return parts.map(({ heading, field, texts }) => {
    const items = texts.map((text) => richText(text, quoteIn(field), { copyable: isToRun(field) }));
    return [element("h3", {}, prose(heading)), items.length > 1 ? list("ul", {}, items) : items];
  });
}
